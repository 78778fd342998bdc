package hookrun

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"
)

const (
	// The input is examined up to inputLimit bytes, and awaited for inputPatience.
	inputLimit    = 4 << 20
	inputPatience = time.Second
)

// input is the hook's standard input, of which the start has been read to learn
// whose run this is.
type input struct {
	file     *os.File
	read     bytes.Buffer
	deadline time.Time

	session, event, subject, firing, dir string

	// feed is set while the input is passed on through a pipe.
	feed *feed
}

func peek(f *os.File) *input {
	in := &input{file: f, deadline: time.Now().Add(inputPatience)}
	if term.IsTerminal(f.Fd()) {
		return in
	}
	fields := map[string]*string{
		"session_id": &in.session, "hook_event_name": &in.event, "tool_use_id": &in.firing, "cwd": &in.dir,
		"tool_name": &in.subject, "source": &in.subject, "notification_type": &in.subject,
	}
	// Key by key, so that what stands before a huge or broken value still counts.
	dec := json.NewDecoder(io.LimitReader(in, inputLimit))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return in
	}
	for dec.More() {
		var value json.RawMessage
		key, err := dec.Token()
		if err != nil || dec.Decode(&value) != nil {
			break
		}
		name, _ := key.(string)
		if fields[name] != nil {
			_ = json.Unmarshal(value, fields[name])
		}
	}
	return in
}

// Read keeps what it reads for the hook, and gives up at the deadline.
func (in *input) Read(p []byte) (int, error) {
	for {
		wait := max(time.Until(in.deadline).Milliseconds(), 0)
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(in.file.Fd()), Events: unix.POLLIN}}, int(wait))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if ready <= 0 {
			return 0, os.ErrDeadlineExceeded
		}
		first := in.read.Len() == 0
		n, err := in.file.Read(p)
		in.read.Write(p[:n])
		if first {
			n = copy(p, bytes.TrimPrefix(p[:n], []byte("\xef\xbb\xbf")))
		}
		return n, err
	}
}

// replay gives the whole input again, as a file for the caller to close.
func (in *input) replay() (*os.File, error) {
	if in.read.Len() == 0 {
		return in.file, nil
	}
	outlet, f, err := startFeed(in.read.Bytes(), in.file)
	in.feed = f
	return outlet, err
}
