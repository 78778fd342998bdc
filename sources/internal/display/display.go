// Package display finds the desktop's X server or Wayland compositor, and speaks
// the little of each protocol that the sensors need. Every message is bounded in
// size, every question in time, and every error is a gate.Failure.
package display

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"interlock/model/crash"
	"interlock/model/gate"
)

const (
	// Patience is how long a sensor waits for an answer.
	Patience = 500 * time.Millisecond
	// giveUpAfter is how long a question stays open before its connection is dropped.
	giveUpAfter = 30 * time.Second
)

// overSSH reports whether our own DISPLAY and WAYLAND_DISPLAY are the far end's.
func overSSH(getenv func(string) string) bool { return getenv("SSH_CONNECTION") != "" }

// Asker runs one question at a time, on a goroutine of its own. A server that has
// frozen costs one wait, and later questions fail at once until it has answered.
type Asker struct {
	mu      sync.Mutex
	pending chan struct{}
	since   time.Time
}

// Ask reports whether the question ended in time. If not, it may still end later.
func (a *Asker) Ask(ctx context.Context, question func()) (answered bool) {
	for {
		done, since, ours := a.begin(question)
		select {
		case <-done:
			if ours {
				return true
			}
		case <-time.After(Patience - time.Since(since)):
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// begin starts the question unless another is open, and returns the one that is open now.
func (a *Asker) begin(question func()) (done chan struct{}, since time.Time, ours bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pending != nil {
		return a.pending, a.since, false
	}
	a.pending, a.since = make(chan struct{}), time.Now()
	crash.Go(func() {
		question()
		a.mu.Lock()
		defer a.mu.Unlock()
		close(a.pending)
		a.pending = nil
	})
	return a.pending, a.since, true
}

// link is a connection that one goroutine reads, and that ends with a reason.
type link struct {
	conn net.Conn
	// life ends with a gate.Failure as its cause.
	life context.Context
	end  context.CancelCauseFunc
}

// dial connects to a socket, for as long as ctx lasts at most.
func dial(ctx context.Context, path string) (*link, error) {
	conn, err := net.Dial("unix", path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, gate.PermissionDenied
	}
	if os.IsTimeout(err) { // It has stopped accepting.
		return nil, gate.Timeout
	}
	if err != nil {
		return nil, gate.Unavailable
	}
	l := &link{conn: conn}
	l.life, l.end = context.WithCancelCause(ctx)
	context.AfterFunc(l.life, func() { conn.Close() })
	return l, nil
}

// Close ends the connection.
func (l *link) Close() { l.end(gate.Disconnected) }

// Err is nil while the connection lasts.
func (l *link) Err() error {
	if l.life.Err() == nil {
		return nil
	}
	return Code(context.Cause(l.life))
}

// fail ends the connection, and returns the first reason that it was given.
func (l *link) fail(why gate.Failure) error {
	l.end(why)
	return l.Err()
}

// limit ends the connection unless lift is called in time.
func (l *link) limit() (lift func() bool) {
	return time.AfterFunc(giveUpAfter, func() { l.end(gate.Timeout) }).Stop
}

func (l *link) send(message []byte) error {
	if _, err := l.conn.Write(message); err != nil {
		return l.fail(gate.Disconnected)
	}
	return nil
}

// Code is the failure code of an error from this package.
func Code(err error) gate.Failure {
	if code, ok := errors.AsType[gate.Failure](err); ok || err == nil {
		return code
	}
	return gate.Disconnected
}

// padded rounds a length up to whole words, as both protocols do.
func padded(n int) int { return (n + 3) &^ 3 }

func pad(data []byte) []byte { return append(data, make([]byte, padded(len(data))-len(data))...) }
