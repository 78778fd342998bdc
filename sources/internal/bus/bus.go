// Package bus is a D-Bus connection that reconnects, never hangs, never starts
// a service, and reduces every error to a failure code.
package bus

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"interlock/model/crash"
	"interlock/model/gate"
)

// The bus's own name, and how long any question may take.
const (
	Daemon   = "org.freedesktop.DBus"
	Patience = 500 * time.Millisecond
)

// SystemAddress is where the system bus is.
func SystemAddress(getenv func(string) string) string {
	return cmp.Or(getenv("DBUS_SYSTEM_BUS_ADDRESS"), "unix:path=/var/run/dbus/system_bus_socket")
}

// ErrUnimplemented says that a service is there and lacks the method.
var ErrUnimplemented = errors.New("not implemented")

// Conn is one connection. Set its fields before its first use.
type Conn struct {
	Address string
	// Matches are subscribed to on each connection.
	Matches []string
	// OnSignal runs in the connection's reader. So every signal has been handled
	// before the reply that followed it arrives; godbus's own handlers queue.
	OnSignal func(*dbus.Signal)
	// OnLoss runs when the bus goes away.
	OnLoss func()

	mu   sync.Mutex
	conn *dbus.Conn
}

type handler struct{ deliver func(*dbus.Signal) }

func (h handler) DeliverSignal(_, _ string, signal *dbus.Signal) {
	defer crash.Guard()
	if h.deliver != nil {
		h.deliver(signal)
	}
}

func (c *Conn) current() *dbus.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn
}

// Connect makes sure of a connection, and reports whether it is a new one.
func (c *Conn) Connect(ctx context.Context) (fresh bool, err error) {
	if conn := c.current(); conn != nil && conn.Connected() {
		return false, nil
	}
	if !strings.HasPrefix(c.Address, "unix:") {
		return false, gate.Unavailable
	}
	conn, err := dbus.Dial(c.Address, dbus.WithSignalHandler(handler{c.OnSignal}))
	if errors.Is(err, fs.ErrPermission) {
		return false, gate.PermissionDenied
	} else if err != nil {
		return false, gate.Unavailable
	}
	// Closing is the only way to interrupt a handshake with a frozen bus.
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	err = conn.Auth(nil)
	if err == nil {
		err = conn.Hello()
	}
	for _, match := range c.Matches {
		if err == nil {
			err = conn.BusObject().Call(Daemon+".AddMatch", 0, match).Err
		}
	}
	if !keep() {
		return false, gate.Timeout
	}
	if err != nil {
		conn.Close()
		return false, classify(err)
	}
	c.mu.Lock()
	c.conn = conn
	c.mu.Unlock()
	context.AfterFunc(conn.Context(), func() {
		defer crash.Guard()
		if c.current() == conn && c.OnLoss != nil {
			c.OnLoss()
		}
	})
	return true, nil
}

// Close ends the connection, without calling OnLoss.
func (c *Conn) Close() {
	c.mu.Lock()
	conn := c.conn
	c.conn = nil
	c.mu.Unlock()
	if conn != nil {
		conn.Close()
	}
}

// Call asks a question whose answer is one value of type T.
func Call[T any](ctx context.Context, c *Conn, dest string, path dbus.ObjectPath, method string, args ...any) (answer T, err error) {
	conn := c.current()
	if conn == nil {
		return answer, gate.Disconnected
	}
	// A write blocks once a frozen bus has let its socket fill up.
	stuck := time.AfterFunc(4*Patience, func() { conn.Close() })
	call := conn.Object(dest, path).CallWithContext(ctx, method, dbus.FlagNoAutoStart, args...)
	stuck.Stop()
	if call.Err != nil {
		return answer, classify(call.Err)
	}
	if len(call.Body) == 1 {
		// No conversion: godbus's Store would make a bool or a string of other things.
		if answer, ok := call.Body[0].(T); ok {
			return answer, nil
		}
	}
	return answer, gate.Malformed
}

// Ask calls a method of the bus itself that returns a string.
func (c *Conn) Ask(ctx context.Context, method string, args ...any) (string, error) {
	return Call[string](ctx, c, Daemon, "/org/freedesktop/DBus", Daemon+"."+method, args...)
}

// OwnerChange decodes NameOwnerChanged, if signal is the bus's own.
func OwnerChange(signal *dbus.Signal) (name, owner string, ok bool) {
	var old string
	ok = signal.Sender == Daemon && signal.Name == Daemon+".NameOwnerChanged" && dbus.Store(signal.Body, &name, &old, &owner) == nil
	return name, owner, ok
}

// OwnerMatch is the rule that subscribes to one name's changes of owner.
func OwnerMatch(name string) string {
	return "type='signal',sender='" + Daemon + "',member='NameOwnerChanged',arg0='" + name + "'"
}

func classify(err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return gate.Timeout
	}
	reply, ok := errors.AsType[dbus.Error](err)
	if !ok {
		return gate.Disconnected
	}
	switch reply.Name[strings.LastIndexByte(reply.Name, '.')+1:] {
	case "ServiceUnknown", "NameHasNoOwner":
		return gate.Unavailable
	case "NoSuchSession", "UnknownObject", "NoSuchObject":
		return gate.WrongSession
	case "AccessDenied", "AuthFailed", "InteractiveAuthorizationRequired":
		return gate.PermissionDenied
	case "NoReply", "Timeout", "TimedOut":
		return gate.Timeout
	case "UnknownMethod", "UnknownInterface", "NotSupported":
		return ErrUnimplemented
	}
	return gate.Malformed
}

// Code is the failure code of an error from this package.
func Code(err error) gate.Failure {
	if code, ok := errors.AsType[gate.Failure](err); ok || err == nil {
		return code
	}
	return gate.Malformed
}

// Turns lets one question be asked at a time.
type Turns chan struct{}

// Take waits for a turn, and reports whether it came before ctx ended.
func (t Turns) Take(ctx context.Context) bool {
	select {
	case t <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Give ends a turn.
func (t Turns) Give() { <-t }
