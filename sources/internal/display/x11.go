package display

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"time"

	"interlock/model/crash"
	"interlock/model/gate"
	"interlock/sources/logind"
)

// xOrder is the byte order that we ask an X server to use.
var xOrder = binary.LittleEndian

const (
	xPacket = 32
	// xLongest is the most words that a reply may have beyond its first packet.
	xLongest = 1 << 16
)

// The requests of the core protocol that we make.
const (
	changeWindowAttributes = 2
	queryTree              = 15
	internAtom             = 16
	getProperty            = 20
	queryExtension         = 98
)

// ErrRefused is an X server's error in answer to one request, as for a window that has gone.
var ErrRefused = errors.New("the X server refused the request")

// X is a connection to an X server. It takes one request at a time.
type X struct {
	*link
	// Root is the root window of the first screen.
	Root     uint32
	sequence uint16
	replies  chan []byte
}

// DialX connects to the session's X server. After WatchRoot, changed gets each
// property that changes. It may be nil.
func DialX(ctx context.Context, getenv func(string) string, session logind.Desktop, changed func(atom uint32)) (*X, error) {
	err := error(gate.Unavailable)
	for _, name := range XDisplays(getenv, session) {
		number, _, _ := strings.Cut(name[1:], ".")
		for _, cookie := range append(cookies(getenv, number), "") {
			x, failure := greetX(ctx, number, cookie, changed)
			if failure == nil {
				return x, nil
			}
			if !errors.Is(failure, gate.Unavailable) {
				err = failure
			}
			if !errors.Is(failure, gate.PermissionDenied) {
				break
			}
		}
	}
	return nil, err
}

func greetX(ctx context.Context, number, cookie string, changed func(uint32)) (*X, error) {
	l, err := dial(ctx, xSockets+number)
	if errors.Is(err, gate.Unavailable) { // A private /tmp hides only the file.
		l, err = dial(ctx, "@"+xSockets+number)
	}
	if err != nil {
		return nil, err
	}
	defer l.limit()()
	scheme := ""
	if cookie != "" {
		scheme = cookieScheme
	}
	greeting := []byte{'l', 0, 11, 0, 0, 0}
	greeting = xOrder.AppendUint16(xOrder.AppendUint16(greeting, uint16(len(scheme))), uint16(len(cookie)))
	if err := l.send(pad(append(pad(append(pad(greeting), scheme...)), cookie...))); err != nil {
		return nil, err
	}
	x, in := &X{link: l, replies: make(chan []byte, 1)}, bufio.NewReader(l.conn)
	if why := x.readSetup(in); why != "" {
		return nil, l.fail(why)
	}
	crash.Go(func() { l.end(x.read(in, changed)) })
	return x, nil
}

func (x *X) readSetup(in io.Reader) gate.Failure {
	const accepted, asksForMore, major, fixedPart, formatSize = 1, 2, 11, 32, 8
	head := make([]byte, 8)
	if _, err := io.ReadFull(in, head); err != nil {
		return gate.Disconnected
	}
	switch {
	case head[0] == asksForMore:
		return gate.PermissionDenied
	case head[0] > accepted || xOrder.Uint16(head[2:]) != major:
		return gate.Malformed
	case head[0] != accepted:
		return gate.PermissionDenied
	}
	setup := make([]byte, 4*int(xOrder.Uint16(head[6:])))
	if _, err := io.ReadFull(in, setup); err != nil || len(setup) < fixedPart {
		return gate.Malformed
	}
	vendorLength, screens, formats := int(xOrder.Uint16(setup[16:])), setup[20], int(setup[21])
	firstScreen := fixedPart + padded(vendorLength) + formatSize*formats
	if screens == 0 || len(setup) < firstScreen+4 {
		return gate.Malformed
	}
	x.Root = xOrder.Uint32(setup[firstScreen:])
	return ""
}

// read passes on what the server sends, and returns why that has ended.
func (x *X) read(in io.Reader, changed func(uint32)) gate.Failure {
	const refusal, reply, propertyNotify, sentByClient = 0, 1, 28, 0x80
	for {
		packet := make([]byte, xPacket)
		if _, err := io.ReadFull(in, packet); err != nil {
			return gate.Disconnected
		}
		kind := packet[0] &^ sentByClient
		if kind == propertyNotify && changed != nil {
			changed(xOrder.Uint32(packet[8:]))
		}
		if kind != refusal && kind != reply {
			continue
		}
		if kind == reply {
			words := xOrder.Uint32(packet[4:])
			if words > xLongest {
				return gate.Malformed
			}
			packet = append(packet, make([]byte, 4*words)...)
			if _, err := io.ReadFull(in, packet[xPacket:]); err != nil {
				return gate.Disconnected
			}
		}
		select {
		case x.replies <- packet:
		default:
			return gate.Malformed // Nobody asked.
		}
	}
}

func (x *X) request(opcode, detail byte, body []byte) error {
	body = pad(body)
	x.sequence++
	return x.send(append(xOrder.AppendUint16([]byte{opcode, detail}, uint16(1+len(body)/4)), body...))
}

func (x *X) call(opcode, detail byte, body []byte) ([]byte, error) {
	defer x.limit()()
	if err := x.request(opcode, detail, body); err != nil {
		return nil, err
	}
	select {
	case <-x.life.Done():
		return nil, x.Err()
	case reply := <-x.replies:
		switch {
		case xOrder.Uint16(reply[2:]) != x.sequence:
			return nil, x.fail(gate.Malformed)
		case reply[0] == 0:
			return nil, errors.Join(ErrRefused, gate.Malformed)
		}
		return reply, nil
	}
}

func xWords(words ...uint32) []byte {
	body, _ := binary.Append(nil, xOrder, words) // Numbers cannot fail.
	return body
}

func xName(name string) []byte { return append(xWords(uint32(len(name))), name...) }

// Atom is the number for a name, which it makes if need be.
func (x *X) Atom(name string) (uint32, error) {
	reply, err := x.call(internAtom, 0, xName(name))
	if err != nil {
		return 0, err
	}
	return xOrder.Uint32(reply[8:]), nil
}

// WatchRoot subscribes to the changes of the root window's properties.
func (x *X) WatchRoot() error {
	const eventMask, propertyChange = 1 << 11, 1 << 22
	return x.request(changeWindowAttributes, 0, xWords(x.Root, eventMask, propertyChange))
}

// Property is the start of a window's property.
type Property struct {
	// Bits is the size of each item, or 0 if there is no such property.
	Bits int
	// First is the first item, if HasFirst says that there is one of 32 bits.
	First    uint32
	HasFirst bool
}

// Property reads one.
func (x *X) Property(window, atom uint32) (Property, error) {
	const anyType, offset, words = 0, 0, 1
	reply, err := x.call(getProperty, 0, xWords(window, atom, anyType, offset, words))
	if err != nil {
		return Property{}, err
	}
	p := Property{Bits: int(reply[1])}
	if p.Bits == 32 && len(reply) >= xPacket+4 {
		p.First, p.HasFirst = xOrder.Uint32(reply[xPacket:]), true
	}
	return p, nil
}

// TopWindows lists the root window's children.
func (x *X) TopWindows() (windows []uint32, err error) {
	reply, err := x.call(queryTree, 0, xWords(x.Root))
	for at := xPacket; at < len(reply); at += 4 {
		windows = append(windows, xOrder.Uint32(reply[at:]))
	}
	return windows, err
}

// Extension is the opcode of an extension. The error is gate.Unavailable if the server lacks it.
func (x *X) Extension(name string) (opcode byte, err error) {
	reply, err := x.call(queryExtension, 0, xName(name))
	if err != nil {
		return 0, err
	}
	if present := reply[8]; present == 0 {
		return 0, gate.Unavailable
	}
	return reply[9], nil
}

// IdleTime is the time since the last input. opcode is that of MIT-SCREEN-SAVER.
func (x *X) IdleTime(opcode byte) (time.Duration, error) {
	const queryInfo = 1
	reply, err := x.call(opcode, queryInfo, xWords(x.Root))
	if err != nil {
		return 0, err
	}
	return time.Duration(xOrder.Uint32(reply[16:])) * time.Millisecond, nil
}
