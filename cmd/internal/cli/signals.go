package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"interlock/model/crash"
)

// untilSignal is the context of a command that runs until it is told to end. From
// here on, output that nobody reads cannot keep the command from ending.
func (a *app) untilSignal() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := context.WithCancel(context.Background())
	heard := make(chan os.Signal, 1)
	signal.Notify(heard, signals...)
	crash.Go(func() {
		select {
		case <-heard:
			stop()
		case <-ctx.Done():
		}
	})
	a.signals = heard
	a.out, a.errOut = &interruptible{out: a.out, ended: ctx.Done()}, &interruptible{out: a.errOut, ended: ctx.Done()}
	return ctx, func() {
		signal.Stop(heard)
		stop()
	}
}

// lastWriteTimeout is how long a write may block once the command is to end.
const lastWriteTimeout = time.Second

var errNobodyReads = errors.New("nothing reads the output")

// interruptible is a writer that stops waiting for its reader when the command is to
// end. A write to a full pipe cannot itself be interrupted, so it is left behind on a
// goroutine. Making the pipe non-blocking would change it for all who share it.
type interruptible struct {
	out   io.Writer
	ended <-chan struct{}
	stuck atomic.Bool
}

func (w *interruptible) Write(p []byte) (int, error) {
	if w.stuck.Load() {
		return 0, errNobodyReads
	}
	type result struct {
		n   int
		err error
	}
	done, data := make(chan result, 1), bytes.Clone(p)
	crash.Go(func() {
		n, err := w.out.Write(data)
		done <- result{n, err}
	})
	select {
	case r := <-done:
		return r.n, r.err
	case <-w.ended:
	}
	select {
	case r := <-done:
		return r.n, r.err
	case <-time.After(lastWriteTimeout):
		w.stuck.Store(true)
		return 0, errNobodyReads
	}
}
