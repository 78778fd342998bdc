// Package control calls Codex's daemon on its control socket: JSON-RPC in WebSocket
// frames. It speaks the little of that protocol itself, because the libraries for it
// bring in net/http, which would slow the start of every hook.
package control

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"interlock/sources/internal/file"
)

const (
	// patience is for a whole connection.
	patience       = 600 * time.Millisecond
	longestMessage = 4 << 20

	textFrame, closeFrame      = 0x1, 0x8
	finalBit, maskBit          = 0x80, 0x80
	twoByteSize, eightByteSize = 126, 127
)

// ErrRefused is the error of a call that the daemon has answered with one.
var ErrRefused = errors.New("it refuses the question")

// Conn is a connection that lasts for a few calls. One that stayed would count as a
// client, and could keep threads loaded.
type Conn struct {
	conn   net.Conn
	reader *bufio.Reader
	calls  int
}

// Dial connects to the daemon of a profile.
func Dial(profile string) (*Conn, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(profile, "app-server-control", "app-server-control.sock"))
	if err != nil {
		return nil, fmt.Errorf("its socket cannot be found: %w", file.Cause(err))
	}
	if !isOurs(path) {
		return nil, errors.New("its socket is another user's")
	}
	conn, err := net.DialTimeout("unix", path, patience)
	if err != nil {
		return nil, errors.New("its socket takes no connection")
	}
	c := &Conn{conn: conn, reader: bufio.NewReader(conn)}
	if err := c.open(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func isOurs(path string) bool {
	var st syscall.Stat_t
	return syscall.Stat(path, &st) == nil && int(st.Uid) == os.Getuid()
}

func (c *Conn) open() error {
	_ = c.conn.SetDeadline(time.Now().Add(patience))
	key := make([]byte, 16)
	_, _ = rand.Read(key)
	fmt.Fprintf(c.conn, "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"+
		"Sec-WebSocket-Key: %s\r\n\r\n", base64.StdEncoding.EncodeToString(key))
	status, err := c.reader.ReadSlice('\n')
	if err == nil && !strings.HasPrefix(string(status), "HTTP/1.1 101") {
		return errors.New("it does not speak the protocol that interlock knows")
	}
	for header := status; err == nil && len(header) > len("\r\n"); {
		header, err = c.reader.ReadSlice('\n')
	}
	if err != nil {
		return explain(err)
	}
	if _, err := c.Call("initialize", `{"clientInfo": {"name": "interlock", "version": "1"}, "capabilities": {"experimentalApi": true}}`); err != nil {
		return err
	}
	return c.send(textFrame, `{"method": "initialized"}`)
}

// Close ends the connection.
func (c *Conn) Close() {
	_ = c.send(closeFrame, "")
	c.conn.Close()
}

// Call gives the result of one method. params is a JSON object.
func (c *Conn) Call(method, params string) (gjson.Result, error) {
	c.calls++
	err := c.send(textFrame, fmt.Sprintf(`{"id": %d, "method": %q, "params": %s}`, c.calls, method, params))
	for err == nil {
		var text []byte
		text, err = c.receive()
		message := gjson.ParseBytes(text)
		switch {
		case message.Get("method").Exists() || message.Get("id").Int() != int64(c.calls):
		case message.Get("error").Exists():
			return gjson.Result{}, ErrRefused
		default:
			return message.Get("result"), nil
		}
	}
	return gjson.Result{}, explain(err)
}

func explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("it does not answer")
	}
	return errors.New("it has broken off the connection")
}

// send masks with zeros. The mask guards against proxies, of which there are none here.
func (c *Conn) send(kind byte, text string) error {
	frame := []byte{finalBit | kind, maskBit | byte(len(text))}
	if len(text) >= twoByteSize {
		frame = binary.BigEndian.AppendUint16([]byte{finalBit | kind, maskBit | twoByteSize}, uint16(len(text)))
	}
	_, err := c.conn.Write(append(append(frame, 0, 0, 0, 0), text...))
	return err
}

// receive gives the next message, and passes over control frames.
func (c *Conn) receive() (message []byte, err error) {
	for {
		var head [10]byte
		if _, err := io.ReadFull(c.reader, head[:2]); err != nil {
			return nil, err
		}
		first, size := head[0], uint64(head[1]&^maskBit)
		if length := map[uint64]int{twoByteSize: 2, eightByteSize: 8}[size]; length > 0 {
			_, err = io.ReadFull(c.reader, head[len(head)-length:])
			size = binary.BigEndian.Uint64(head[2:])
		}
		if err != nil || size > uint64(longestMessage-len(message)) {
			return nil, errors.Join(err, io.ErrUnexpectedEOF)
		}
		payload := make([]byte, size)
		if _, err := io.ReadFull(c.reader, payload); err != nil {
			return nil, err
		}
		if first&0xf >= closeFrame {
			continue
		}
		message = append(message, payload...)
		if first&finalBit != 0 {
			return message, nil
		}
	}
}
