package keeper

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"interlock/model"
	"interlock/model/gate"
	"interlock/statefiles"
)

// The protocol is one JSON object a line: a request, then a reply, or for
// opFollow a stream of them.
const (
	protocolVersion = 1
	longestLine     = 1 << 20
	// patience is how long an answer may take before the gate counts as closed.
	patience = time.Second

	role = "keeper"
)

type op string

const (
	opStatus   op = "status"
	opFollow   op = "follow"
	opBegin    op = "begin"
	opCommit   op = "commit" // with no moves, a check
	opPaused   op = "paused"
	opReleased op = "released"
	opYield    op = "yield"
)

type request struct {
	Version   int         `json:"v"`
	Op        op          `json:"op"`
	Ticket    string      `json:"ticket,omitempty"`
	Moves     []gate.Move `json:"moves,omitempty"`
	Block     gate.Block  `json:"block,omitempty"`
	Unwritten bool        `json:"unwritten,omitempty"`
	// Deadline, on the machine's uptime, is when the client gives up. A keeper
	// that wakes up later must not grant anything.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Recorder makes a follower a recorder. It sends the request again when its
	// state changes.
	Recorder *model.Recorder `json:"recorder,omitempty"`
}

// reply with nothing set is a heartbeat.
type reply struct {
	Capture *model.Capture `json:"capture,omitempty"`
	// Ended tells a recorder that this generation is over, ahead of the details.
	Ended uint64 `json:"ended,omitempty"`
	// Ticket is a live ticket: a new one, or the one that was asked about.
	Ticket string `json:"ticket,omitempty"`
	Had    bool   `json:"had,omitempty"`
	Error  string `json:"error,omitempty"`
}

var errHungUp = errors.New("the other end hung up")

// link is one connection.
type link struct {
	*net.UnixConn
	lines *bufio.Scanner
}

func newLink(conn *net.UnixConn) link {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, longestLine)
	return link{conn, lines}
}

func send[T request | reply](l link, message T) error {
	_ = l.SetWriteDeadline(time.Now().Add(patience))
	return json.NewEncoder(l).Encode(message)
}

// sendAtOnce writes a line if there is room, without waiting for any other writer. That
// can garble a message only for a peer that has long stopped reading, and takes it for a close.
func (l link) sendAtOnce(line []byte) {
	if raw, err := l.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = syscall.Write(int(fd), line) })
	}
}

// receive waits for ever if within is 0.
func receive[T request | reply](l link, within time.Duration) (message T, err error) {
	var deadline time.Time
	if within > 0 {
		deadline = time.Now().Add(within)
	}
	_ = l.SetReadDeadline(deadline)
	if !l.lines.Scan() {
		return message, cmp.Or(l.lines.Err(), errHungUp)
	}
	return message, json.Unmarshal(l.lines.Bytes(), &message)
}

func socketPath(stateDir string) string { return filepath.Join(stateDir, "run", "keeper.sock") }

// atSocket calls use with the socket's address. A path too long for an address
// is reached through a descriptor of its folder.
func atSocket(stateDir string, use func(address string) error) error {
	const longest = 100
	path := socketPath(stateDir)
	if len(path) <= longest {
		return use(path)
	}
	dir, name := filepath.Split(path)
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", f.Fd(), name))
}

func listen(stateDir string) (listener *net.UnixListener, err error) {
	err = atSocket(stateDir, func(address string) error {
		os.Remove(address) // the role is ours, so this is a dead keeper's
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		if err != nil {
			return fmt.Errorf("the lock watcher's socket cannot be made: %w", err)
		}
		listener.SetUnlinkOnClose(false)
		_ = os.Chmod(address, 0o600) // its folder is private already, and peers are checked
		statefiles.LeaveToOwner(socketPath(stateDir))
		return nil
	})
	return listener, err
}

// spareAddress is an abstract socket, which no removal of files can take away. Only
// Linux has those.
func spareAddress(stateDir string) (address *net.UnixAddr, ok bool) {
	return &net.UnixAddr{Name: "@interlock-" + model.Digest(stateDir, strconv.Itoa(os.Geteuid()))}, runtime.GOOS == "linux"
}

func dial(stateDir string) (l link, err error) {
	err = atSocket(stateDir, func(address string) error {
		conn, err := net.DialTimeout("unix", address, patience)
		if err == nil {
			l = newLink(conn.(*net.UnixConn))
		}
		return err
	})
	address, hasSpare := spareAddress(stateDir)
	if !errors.Is(err, fs.ErrNotExist) || !hasSpare {
		return l, err
	}
	conn, spareErr := net.DialUnix("unix", nil, address)
	if spareErr != nil {
		return l, err
	}
	if !sameUser(conn) { // Anybody may take an abstract name.
		conn.Close()
		return l, err
	}
	return newLink(conn), nil
}

// sameUser asks the kernel who is at the other end.
func sameUser(conn *net.UnixConn) (same bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { same = peerUID(int(fd)) == os.Geteuid() })
	}
	return same
}
