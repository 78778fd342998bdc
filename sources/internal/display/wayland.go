package display

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"sync"

	"interlock/model/crash"
	"interlock/model/gate"
	"interlock/sources/logind"
)

// The objects that every connection has. The compositor destroys a callback when it
// is done, so one id serves for each in turn.
const (
	wlDisplay uint32 = iota + 1
	wlRegistry
	wlCallback
)

const (
	wlHeader = 8
	// wlLongest is libwayland's own limit on a message.
	wlLongest = 4096
	// mostGlobals bounds what a compositor can make us remember.
	mostGlobals = 1024
)

// Wayland is a connection to a compositor. It takes one request at a time.
type Wayland struct {
	*link
	done chan struct{}

	mu       sync.Mutex
	globals  map[string]global
	lastID   uint32
	handlers map[uint32]func(opcode uint16)
}

type global struct{ name, version uint32 }

// DialWayland connects to the session's compositor, and learns what it offers.
func DialWayland(ctx context.Context, getenv func(string) string, session logind.Desktop) (*Wayland, error) {
	err := error(gate.Unavailable)
	for _, path := range WaylandSockets(getenv, session) {
		w, failure := greetWayland(ctx, path)
		if failure == nil {
			return w, nil
		}
		if !errors.Is(failure, gate.Unavailable) {
			err = failure
		}
	}
	return nil, err
}

func greetWayland(ctx context.Context, path string) (*Wayland, error) {
	const getRegistry = 1
	l, err := dial(ctx, path)
	if err != nil {
		return nil, err
	}
	w := &Wayland{link: l, done: make(chan struct{}, 1), globals: map[string]global{}, lastID: wlCallback, handlers: map[uint32]func(uint16){}}
	crash.Go(func() { l.end(w.read(bufio.NewReader(l.conn))) })
	_ = w.Request(wlDisplay, getRegistry, wlRegistry) // Sync gives the reason if this fails.
	return w, w.Sync()
}

// read passes on what the compositor sends, and returns why that has ended.
func (w *Wayland) read(in io.Reader) gate.Failure {
	buf := make([]byte, wlLongest)
	for {
		if _, err := io.ReadFull(in, buf[:wlHeader]); err != nil {
			return gate.Disconnected
		}
		object, word := binary.NativeEndian.Uint32(buf), binary.NativeEndian.Uint32(buf[4:])
		size, opcode := int(word>>16), uint16(word)
		if size < wlHeader || size > wlLongest || size%4 != 0 || !w.isObject(object) {
			return gate.Malformed
		}
		args := buf[wlHeader:size]
		if _, err := io.ReadFull(in, args); err != nil {
			return gate.Disconnected
		}
		if !w.dispatch(object, opcode, args) {
			return gate.Malformed
		}
	}
}

func (w *Wayland) isObject(id uint32) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return id >= wlDisplay && id <= w.lastID
}

func (w *Wayland) dispatch(object uint32, opcode uint16, args []byte) (makesSense bool) {
	const deleteID, announce = 1, 0
	switch object {
	case wlDisplay:
		return opcode == deleteID // Its only other event is a fatal error.
	case wlRegistry:
		return opcode != announce || w.addGlobal(args)
	case wlCallback:
		select {
		case w.done <- struct{}{}:
			return true
		default:
			return false
		}
	}
	w.mu.Lock()
	handle := w.handlers[object]
	w.mu.Unlock()
	if handle != nil {
		handle(opcode)
	}
	return true
}

// addGlobal takes a number, an interface and a version. It keeps the first of each interface.
func (w *Wayland) addGlobal(args []byte) (makesSense bool) {
	if len(args) < 12 {
		return false
	}
	length := binary.NativeEndian.Uint32(args[4:])
	if length > wlLongest || len(args) != 12+padded(int(length)) {
		return false
	}
	face := strings.TrimSuffix(string(args[8:8+length]), "\x00")
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, known := w.globals[face]; !known {
		w.globals[face] = global{binary.NativeEndian.Uint32(args), binary.NativeEndian.Uint32(args[len(args)-4:])}
	}
	return len(w.globals) <= mostGlobals
}

// Request sends one whose arguments are all numbers or objects.
func (w *Wayland) Request(object uint32, opcode uint16, args ...uint32) error {
	size := uint32(wlHeader + 4*len(args))
	words := append([]uint32{object, size<<16 | uint32(opcode)}, args...)
	message, _ := binary.Append(nil, binary.NativeEndian, words) // Numbers cannot fail.
	return w.send(message)
}

// Sync returns when the compositor has dealt with all of our requests, and we with
// all of its events so far.
func (w *Wayland) Sync() error {
	const sync = 0
	defer w.limit()()
	if err := w.Request(wlDisplay, sync, wlCallback); err != nil {
		return err
	}
	select {
	case <-w.done:
		return nil
	case <-w.life.Done():
		return w.Err()
	}
}

// Offers is the version of an interface that the compositor has, or 0.
func (w *Wayland) Offers(face string) uint32 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.globals[face].version
}

// NewObject gives the id for the next request to create. handle, which may be nil,
// gets its events, on the connection's own goroutine.
func (w *Wayland) NewObject(handle func(opcode uint16)) uint32 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastID++
	w.handlers[w.lastID] = handle
	return w.lastID
}

// Bind makes an object of an interface that is offered. A failure shows at the next Sync.
func (w *Wayland) Bind(face string, version uint32) (id uint32) {
	const bind = 0
	w.mu.Lock()
	args := []uint32{w.globals[face].name, uint32(len(face) + 1)}
	w.mu.Unlock()
	for text := pad([]byte(face + "\x00")); len(text) > 0; text = text[4:] {
		args = append(args, binary.NativeEndian.Uint32(text))
	}
	id = w.NewObject(nil)
	_ = w.Request(wlRegistry, bind, append(args, version, id)...)
	return id
}
