// Package remote shows and drives other machines through the system's ssh. The
// other side is this same program, speaking JSON lines on its standard streams.
package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"sync"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
)

const (
	version = 1
	// hello, with the version, is the first line that is ours. A login greeting
	// may come before it.
	hello           = "interlock-remote "
	longestGreeting = 64 << 10
	longestLine     = 32 << 20
	// mostObjects bounds the memory that a line can decode into.
	mostObjects = 100_000

	heartbeat = 2 * time.Second
	// silence is how long the other side may say nothing.
	silence = 3*heartbeat + time.Second
)

// message with nothing set is a heartbeat.
type message struct {
	Snapshot *model.Snapshot `json:"snapshot,omitempty"`
	// HookDetails complete the Snapshot, whose own JSON leaves them out.
	HookDetails []hookDetails `json:"hook_details,omitempty"`
	// Commands do so too, for the sessions that wait for an approval or have had a turn.
	Commands []pendingCommand `json:"commands,omitempty"`
	// ID pairs an Action with its Result.
	ID     int           `json:"id,omitempty"`
	Action *model.Action `json:"action,omitempty"`
	Result *model.Result `json:"result,omitempty"`
}

// hookDetails belong to the hook at that index of the Snapshot.
type hookDetails struct {
	Index int `json:"index"`
	model.HookDetails
}

// pendingCommand belongs to the session at that index of the Snapshot.
type pendingCommand struct {
	Index   int              `json:"index"`
	Command string           `json:"command"`
	Turn    activity.Details `json:"turn,omitzero"`
	// Held has the command of each of its held calls.
	Held []string `json:"held,omitempty"`
}

// forConsole is a snapshot with the details of the hooks that have something to tell,
// and the commands of the sessions. Their number is bounded, so that they never
// make a message too large.
func forConsole(s model.Snapshot) message {
	const most, mostCommands = 100, 500
	m := message{Snapshot: &s}
	for i := range s.Hooks {
		if h := &s.Hooks[i]; h.Verdict.Severity() > verdict.Unsure && len(m.HookDetails) < most {
			m.HookDetails = append(m.HookDetails, hookDetails{i, h.Details})
		}
	}
	for i := range s.Sessions {
		row := &s.Sessions[i]
		pending := pendingCommand{Index: i, Command: row.Command, Turn: row.Turn.Details}
		for _, call := range row.HeldCalls() {
			pending.Held = append(pending.Held, call.Command)
		}
		// Those that wait for an approval have room of their own, and no held call is offered unseen.
		if row.Held != nil || (row.Command != "" && len(m.Commands) < mostCommands+most) || (row.Turn.State != "" && len(m.Commands) < mostCommands) {
			m.Commands = append(m.Commands, pending)
		}
	}
	return m
}

// writer keeps whole lines apart.
type writer struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *writer) send(m message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return json.NewEncoder(w.out).Encode(m)
}

type reader struct{ lines *bufio.Scanner }

func newReader(in io.Reader) reader {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, longestLine)
	return reader{lines}
}

// What can be wrong with the stream itself.
var (
	errVersion   = errors.New("its interlock speaks another version")
	errMalformed = errors.New("it sent something that is not interlock's")
	errTooLarge  = errors.New("it sent more than 32 MiB or 100,000 objects at once")
)

func (r reader) line() ([]byte, error) {
	switch {
	case r.lines.Scan():
		return r.lines.Bytes(), nil
	case errors.Is(r.lines.Err(), bufio.ErrTooLong):
		return nil, errTooLarge
	}
	return nil, io.EOF
}

func (r reader) awaitHello() error {
	for skipped := 0; skipped < longestGreeting; {
		line, err := r.line()
		if err != nil {
			return err
		}
		if number, ok := bytes.CutPrefix(line, []byte(hello)); ok {
			if string(number) != strconv.Itoa(version) {
				return fmt.Errorf("%w (%s, not %d)", errVersion, text.Cut(string(number), 8), version)
			}
			return nil
		}
		skipped += len(line) + 1
	}
	return errMalformed
}

func (r reader) next() (m message, err error) {
	line, err := r.line()
	switch {
	case err != nil:
		return m, err
	case bytes.Count(line, []byte("{")) > mostObjects || bytes.Count(line, []byte(",")) > 30*mostObjects ||
		bytes.Count(line, []byte("null")) > mostObjects:
		return m, errTooLarge
	case json.Unmarshal(line, &m) != nil:
		return message{}, errMalformed
	}
	return m, nil
}

// answer is next for the client, which trusts nothing that it reads.
func (r reader) answer() (message, error) {
	m, err := r.next()
	m.Action = nil
	if m.Snapshot != nil {
		if m.Snapshot.Schema != model.Schema {
			return message{}, fmt.Errorf("%w (schema %d, not %d)", errVersion, m.Snapshot.Schema, model.Schema)
		}
		m.Snapshot.Hosts = nil
		completeOlderRows(m.Snapshot.Sessions)
		for _, details := range m.HookDetails {
			if details.Index >= 0 && details.Index < len(m.Snapshot.Hooks) {
				m.Snapshot.Hooks[details.Index].Details = details.HookDetails
			}
		}
		for _, pending := range m.Commands {
			if pending.Index >= 0 && pending.Index < len(m.Snapshot.Sessions) {
				row := &m.Snapshot.Sessions[pending.Index]
				row.Command, row.Turn.Details = pending.Command, pending.Turn
				for at, command := range pending.Held[:min(len(pending.Held), len(row.HeldCalls()))] {
					row.HeldCalls()[at].Command = command
				}
			}
		}
	}
	clean(reflect.ValueOf(&m))
	return m, err
}

// completeOlderRows says why a session needs the user where its host does not, and gives
// unknown routes to a live one that has none.
func completeOlderRows(sessions []model.Session) {
	const why = "its host runs an older interlock, which does not look"
	for i := range sessions {
		s := &sessions[i]
		if s.Halt == guard.Halted && s.Status == "busy" && s.Held == nil { // It can only be waiting in the guard.
			s.Held, s.Needs = &[]guard.HeldCall{{}}, cmp.Or(s.Needs, model.NeedHeld)
		}
		need := s.Need()
		s.Needs, s.NeedsSince = need.Reason, need.Since
		if s.Lives && !s.Starting && s.Inbound == nil {
			s.Inbound = &guard.Routes{{Route: guard.Pad, State: guard.Unknown, Reason: why}, {Route: guard.Peers, State: guard.Unknown, Reason: why}}
		}
	}
}

// clean passes every string through text.Clean and fills in null lists. It goes
// by reflection so that a field added later cannot be forgotten.
func clean(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text.Clean(v.String()))
	case reflect.Pointer:
		if !v.IsNil() {
			clean(v.Elem())
		}
	case reflect.Slice:
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		}
		for i := range v.Len() {
			clean(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			switch field := v.Field(i); {
			case !field.CanSet():
			case field.Kind() == reflect.String && v.Type().Field(i).Name == "Command":
				field.SetString(text.Cut(field.String(), activity.LongestCommand))
			default:
				clean(field)
			}
		}
	case reflect.Map, reflect.Interface:
		v.SetZero() // a Snapshot has neither, and they would go uncleaned
	default:
	}
}
