// Package keyboard stands between the terminal and the console, so that only what a
// person types presses a key. Text that arrives in a burst becomes a bracketed paste, a
// reply of the terminal is passed on whole however it was split, and a paste that never
// ends is given up. It touches nothing but the terminal's input.
package keyboard

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"interlock/model/crash"
)

// Reader is the terminal's input, for Bubble Tea.
//
// Bubble Tea waits for the terminal's descriptor to be readable before each Read. So a
// Read does not return while it holds back bytes that are due later, and nothing is taken
// from the terminal between two Reads. That also leaves an editor or a shell its keys.
type Reader struct {
	terminal *os.File
	fd       int
	gone     func()
	// interrupted makes a Read return early.
	interrupted atomic.Bool
	// stop is a pipe whose closing ends the watcher.
	stop     *os.File
	watching crash.Group

	// mu is held throughout a Read.
	mu      sync.Mutex
	decoder decoder
	backlog backlog
}

// Open wraps a terminal. It calls gone, perhaps more than once, if the terminal goes away.
func Open(terminal *os.File, gone func()) (*Reader, error) {
	stopped, stop, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &Reader{terminal: terminal, fd: int(terminal.Fd()), gone: gone, stop: stop, decoder: newDecoder(time.Now())}
	stoppedFD := int(stopped.Fd())
	if max(r.fd, stoppedFD) >= unix.FD_SETSIZE {
		return nil, errors.Join(errors.New("too many files are open to wait for the keyboard"), stopped.Close(), stop.Close())
	}
	r.watching.Go(func() {
		defer stopped.Close()
		r.watch(stoppedFD)
	})
	return r, nil
}

// Read gives the next keys, replies and pastes. It gives nothing, and no error, if all
// that has come is the start of a sequence.
func (r *Reader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.decode(); err != nil {
		r.gone()
		return 0, io.EOF
	}
	n := copy(p, r.decoder.out)
	r.decoder.out = r.decoder.out[n:]
	return n, nil
}

// decode feeds the decoder until it holds nothing that is due later.
func (r *Reader) decode() error {
	const longestWait = 50 * time.Millisecond // between two looks at interrupted
	for wait := time.Duration(0); !r.interrupted.Load(); {
		began := time.Now()
		ready, err := awaitInput(wait, r.fd)
		switch {
		case err != nil:
			return err
		case ready[0]:
			if err := r.readArrival(); err != nil {
				return err
			}
		default:
			r.decoder.expire(began.Add(wait))
		}
		due, holding := r.decoder.deadline()
		if !holding {
			break
		}
		wait = min(max(time.Until(due), 0), longestWait)
	}
	return nil
}

// readArrival feeds the decoder the oldest bytes that arrived together.
func (r *Reader) readArrival() error {
	if err := r.backlog.measure(r.fd); err != nil {
		return err
	}
	next := r.backlog.take()
	buf := make([]byte, next.size)
	n, err := r.terminal.Read(buf)
	if err != nil {
		return err
	}
	// If this process was held up, the clock shows a silence that may not have been
	// there. So a paste ends only on a silence that decode has waited through.
	if r.decoder.mode != typing {
		r.decoder.lastInput = next.at
	}
	r.decoder.feed(buf[:n], next.at)
	return nil
}

// Lend gives the terminal itself, for a program that has it until the next Read.
func (r *Reader) Lend() *os.File {
	r.interrupted.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interrupted.Store(false)
	r.decoder = decoder{}
	return r.terminal
}

// Close ends the reading, and leaves the terminal open.
func (r *Reader) Close() error {
	r.interrupted.Store(true)
	err := r.stop.Close()
	r.watching.Wait()
	return err
}

// Fd is the terminal's descriptor, on which Bubble Tea sets raw mode and waits.
func (r *Reader) Fd() uintptr { return uintptr(r.fd) }

// Name is the terminal's name. On macOS it decides how Bubble Tea waits.
func (r *Reader) Name() string { return r.terminal.Name() }

// Write writes to the terminal.
func (r *Reader) Write(p []byte) (int, error) { return r.terminal.Write(p) }
