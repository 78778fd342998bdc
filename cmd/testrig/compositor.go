package testrig

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
)

// Compositor stands in for the Wayland compositors that cannot run in tests. It
// speaks the real wire protocol, with these of its interfaces:
//
//	hyprland_lock_notifier_v1   get_lock_notification(id); events locked, unlocked
//	ext_idle_notifier_v1 (2)    get_input_idle_notification(id, timeout, seat); events idled, resumed
type Compositor struct {
	listener net.Listener

	mu          sync.Mutex
	conns       []net.Conn
	subscribers []subscriber
	state       map[string]bool
	frozen      bool
}

// The states of a Compositor, by the interface that tells of each.
const (
	CompositorLocked = "hyprland_lock_notifier_v1"
	CompositorIdle   = "ext_idle_notifier_v1"
)

type subscriber struct {
	conn   net.Conn
	face   string
	object uint32
}

// Compositor starts one on the socket wayland-1.
func (h *Home) Compositor() *Compositor {
	h.T.Helper()
	Must(h.T, os.MkdirAll(h.Path("run"), 0o700))
	listener, err := net.Listen("unix", h.Path("run/wayland-1"))
	Must(h.T, err)
	c := &Compositor{listener: listener, state: map[string]bool{}}
	h.T.Cleanup(c.Quit)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			c.mu.Lock()
			c.conns = append(c.conns, conn)
			c.mu.Unlock()
			go c.serve(conn)
		}
	}()
	return c
}

// Quit closes the socket and every connection.
func (c *Compositor) Quit() {
	c.listener.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
}

// Freeze leaves every later request unanswered.
func (c *Compositor) Freeze() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozen = true
}

// Set changes a state, and tells the subscribers.
func (c *Compositor) Set(face string, on bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state[face] = on
	for _, s := range c.subscribers {
		switch {
		case s.face != face:
		case on:
			sendEvent(s.conn, s.object, 0)
		default:
			sendEvent(s.conn, s.object, 1)
		}
	}
}

func sendEvent(conn net.Conn, object, opcode uint32, args ...uint32) {
	_ = binary.Write(conn, binary.NativeEndian, append([]uint32{object, uint32(8+4*len(args))<<16 | opcode}, args...))
}

func (c *Compositor) serve(conn net.Conn) {
	defer conn.Close()
	faces := map[uint32]string{1: "wl_display"}
	for {
		var header [2]uint32
		if binary.Read(conn, binary.NativeEndian, &header) != nil {
			return
		}
		args := make([]uint32, header[1]>>16/4-2)
		if binary.Read(conn, binary.NativeEndian, args) != nil || !c.answer(conn, faces, faces[header[0]], header[1]&0xffff, args) {
			return
		}
	}
}

// answer reports whether the request is one that the protocol has.
func (c *Compositor) answer(conn net.Conn, faces map[uint32]string, face string, opcode uint32, args []uint32) bool {
	globals := []string{"wl_seat", CompositorLocked, CompositorIdle}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.frozen:
	case face == "wl_display" && opcode == 0 && len(args) == 1:
		sendEvent(conn, args[0], 0, 0)
		sendEvent(conn, 1, 1, args[0])
	case face == "wl_display" && opcode == 1 && len(args) == 1:
		faces[args[0]] = "wl_registry"
		for name, global := range globals {
			version := uint32(1)
			if global == CompositorIdle {
				version = 2
			}
			sendEvent(conn, args[0], 0, slices.Concat([]uint32{uint32(name)}, wireString(global), []uint32{version})...)
		}
	case face == "wl_registry" && opcode == 0 && int(args[0]) < len(globals) && slices.Equal(args[1:len(args)-2], wireString(globals[args[0]])):
		faces[args[len(args)-1]] = globals[args[0]]
	case face == CompositorLocked && opcode == 1 && len(args) == 1,
		face == CompositorIdle && opcode == 2 && len(args) == 3 && faces[args[2]] == "wl_seat":
		c.subscribers = append(c.subscribers, subscriber{conn, face, args[0]})
		if c.state[face] {
			sendEvent(conn, args[0], 0)
		}
	default:
		return false
	}
	return true
}

func wireString(text string) []uint32 {
	words := make([]uint32, len(text)/4+1)
	_ = binary.Read(strings.NewReader(text+"\x00\x00\x00\x00"), binary.NativeEndian, words)
	return append([]uint32{uint32(len(text) + 1)}, words...)
}

// Babble listens on a socket, and answers every client with the same bytes.
func (h *Home) Babble(path, nonsense string) (stop func()) {
	h.T.Helper()
	listener, err := net.Listen("unix", h.Path(path))
	Must(h.T, err)
	stop = func() { listener.Close() }
	h.T.Cleanup(stop)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.WriteString(conn, nonsense)
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
	return stop
}
