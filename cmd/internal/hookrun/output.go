package hookrun

import (
	"errors"
	"os"
	"os/exec"
	"time"

	"interlock/model/crash"
	"interlock/model/verdict"
)

// linger is how long output is awaited after the hook's end, from a child of
// its that holds the pipe open.
const linger = 50 * time.Millisecond

// lastWrite is how long a write may block once we have been told to end.
const lastWrite = time.Second

// tap passes one of the hook's streams on, and keeps the end of it.
type tap struct {
	inlet, pipe, to *os.File
	tail            []byte
	// held is set if the pipe was still open when the hook had ended.
	held bool
	done chan struct{}
	// told is closed when we are told to end.
	told <-chan struct{}
}

// output is stdout and then stderr. Where they are one file it is one tap, which
// keeps their order.
type output []*tap

func tapOutput(told <-chan struct{}) (out output, err error) {
	streams := []*os.File{os.Stdout, os.Stderr}
	a, _ := os.Stdout.Stat()
	if b, _ := os.Stderr.Stat(); os.SameFile(a, b) {
		streams = streams[:1]
	}
	for _, to := range streams {
		t := &tap{to: to, done: make(chan struct{}), told: told}
		t.pipe, t.inlet, err = os.Pipe()
		if err != nil {
			return nil, err
		}
		out = append(out, t)
	}
	return out, nil
}

func (out output) run() {
	for _, t := range out {
		t.inlet.Close()
		crash.Go(t.copy)
	}
}

func (t *tap) copy() {
	defer close(t.done)
	buf := make([]byte, 64<<10) // all that a pipe holds
	for {
		n, err := t.pipe.Read(buf)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// A slow reader may have kept us from what the hook itself wrote.
			_ = t.pipe.SetReadDeadline(time.Now().Add(linger))
			n, _ = t.pipe.Read(buf)
			t.held = true
		}
		t.tail = append(t.tail, buf[:n]...)
		t.tail = t.tail[:copy(t.tail, t.tail[max(len(t.tail)-verdict.Examined, 0):])]
		if n > 0 {
			if err := writeUntil(t.told, t.to, buf[:n]); err != nil {
				t.held = false
				t.pipe.Close() // so the hook finds its reader gone, as it would without us
				return
			}
		}
		if err != nil {
			return
		}
	}
}

// writeUntil leaves a write that still blocks to a goroutine, since it cannot be interrupted.
func writeUntil(told <-chan struct{}, to *os.File, data []byte) error {
	written := make(chan error, 1)
	crash.Go(func() {
		_, err := to.Write(data)
		written <- err
	})
	select {
	case err := <-written:
		return err
	case <-told:
	}
	select {
	case err := <-written:
		return err
	case <-time.After(lastWrite):
		return os.ErrDeadlineExceeded
	}
}

func (out output) finish() {
	for _, t := range out {
		_ = t.pipe.SetReadDeadline(time.Now().Add(linger))
	}
	for _, t := range out {
		<-t.done
	}
}

// tails are the ends of stdout and stderr. Where those are one file, both are its end.
func (out output) tails() (stdout, stderr string) {
	if len(out) == 0 {
		return "", ""
	}
	return string(out[0].tail), string(out[len(out)-1].tail)
}

func (out output) verdict() verdict.Line {
	stdout, stderr := out.tails()
	if len(out) == 1 {
		stderr = ""
	}
	return verdict.Parse(stdout, stderr)
}

// add writes a line of its own to one of the streams.
func (out output) add(to *os.File, line string) {
	for _, t := range out {
		if (t.to == to || len(out) == 1) && len(t.tail) > 0 && t.tail[len(t.tail)-1] != '\n' {
			line = "\n" + line
		}
	}
	var told <-chan struct{}
	if len(out) > 0 {
		told = out[0].told
	}
	_ = writeUntil(told, to, []byte(line))
}

// handOver leaves the pipes that the hook's children still hold to cat, or they
// would die of SIGPIPE when we exit.
func (out output) handOver() {
	for _, t := range out {
		if t.held {
			cat := exec.Command("/bin/sh", "-c", "exec cat")
			cat.Stdin, cat.Stdout, cat.Env = t.pipe, t.to, []string{}
			_ = cat.Start()
		}
	}
}
