package hookrun

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"interlock/model/crash"
)

// feed writes to a pipe what has been read of the input, and then the rest of it.
type feed struct {
	source, pipe *os.File
	// pending is what has been read and not yet written.
	pending []byte
	// finished is set once nothing is left to write, or nobody to read it.
	finished bool
	// Closing stop makes stopped readable, which ends a wait for the source.
	stop, stopped *os.File
	done          chan struct{}
}

func startFeed(alreadyRead []byte, source *os.File) (outlet *os.File, _ *feed, err error) {
	f := &feed{source: source, pending: alreadyRead, done: make(chan struct{})}
	f.stopped, f.stop, err = os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	outlet, f.pipe, err = os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	crash.Go(f.copy)
	return outlet, f, nil
}

func (f *feed) copy() {
	defer close(f.done)
	var buffer []byte
	for !f.finished {
		n, err := f.pipe.Write(f.pending)
		f.pending = f.pending[n:]
		if errors.Is(err, os.ErrDeadlineExceeded) || (err == nil && !f.awaitSource()) {
			return
		}
		if err == nil {
			if buffer == nil {
				buffer = make([]byte, 32<<10)
			}
			n, err = f.source.Read(buffer)
			f.pending = buffer[:n]
		}
		f.finished = err != nil
	}
	f.pipe.Close()
}

// awaitSource reports whether the source can be read, and is false once the feed is stopped.
func (f *feed) awaitSource() bool {
	waited := []unix.PollFd{{Fd: int32(f.source.Fd()), Events: unix.POLLIN}, {Fd: int32(f.stopped.Fd()), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(waited, -1); !errors.Is(err, unix.EINTR) {
			return err != nil || waited[0].Revents != 0
		}
	}
}

// handOver leaves what is not yet written to a process that outlasts us, if a child of
// the hook still holds the pipe. tail holds the pending part in memory, and so lets us
// go at once without a file on the disk.
func (f *feed) handOver() {
	_ = f.pipe.SetWriteDeadline(time.Now())
	f.stop.Close()
	<-f.done
	if f.finished || !hasReader(f.pipe) {
		return
	}
	pending, inlet, err := os.Pipe()
	if err != nil {
		return
	}
	defer inlet.Close()
	rest := exec.Command("/bin/sh", "-c", fmt.Sprintf("command -p tail -c %d <&3; command -p cat", len(f.pending)+1))
	rest.Stdin, rest.Stdout, rest.ExtraFiles, rest.Env = f.source, f.pipe, []*os.File{pending}, []string{}
	err = rest.Start()
	pending.Close()
	if err == nil {
		_, _ = inlet.Write(f.pending)
	}
}

func hasReader(pipe *os.File) bool {
	state := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLOUT}}
	_, _ = unix.Poll(state, 0)
	return state[0].Revents&(unix.POLLERR|unix.POLLHUP) == 0
}
