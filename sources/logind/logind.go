// Package logind watches the user's graphical session on the system bus. It
// starts no process, and changes nothing but to delay sleep for a recorder.
package logind

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/internal/bus"
)

const (
	service     = "org.freedesktop.login1"
	managerPath = "/org/freedesktop/login1"
	manager     = service + ".Manager"
	sessionFace = service + ".Session"
	properties  = bus.Daemon + ".Properties"

	longestRetry = 2 * time.Second
	// searchEvery is the safety net under the signals that announce a new session.
	searchEvery = 20 * time.Second
)

// Desktop is what other sources need to know about the target session.
type Desktop struct {
	ID, Type, Display string
}

// Source turns logind's signals and properties into events.
type Source struct {
	conn  bus.Conn
	turns bus.Turns
	emit  func(gate.Event)
	again func()
	// asked is closed when the first Refresh has ended.
	asked     chan struct{}
	markAsked func()

	// Only whoever has the turn uses these.
	retryAt, retryIn time.Duration
	lastFailure      error

	// mu is held while emitting, which keeps the events in order.
	mu       sync.Mutex
	busID    string
	owner    string
	target   session
	sleeping bool
	searchAt time.Duration
	// signals counts those that concern us: a reply is void if one overtook it.
	signals int
	// early are the sessions that got a Lock while we were looking for ours.
	early map[dbus.ObjectPath]bool
}

// New makes a Source. again is called when a Refresh would learn something new.
func New(getenv func(string) string, emit func(gate.Event), again func()) *Source {
	s := &Source{turns: make(bus.Turns, 1), emit: emit, again: again, asked: make(chan struct{})}
	s.markAsked = sync.OnceFunc(func() { close(s.asked) })
	s.conn = bus.Conn{
		Address:  bus.SystemAddress(getenv),
		Matches:  []string{"type='signal',sender='" + service + "'", bus.OwnerMatch(service)},
		OnSignal: s.onSignal,
		OnLoss: func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.lose()
		},
	}
	return s
}

// Close leaves the bus.
func (s *Source) Close() { s.conn.Close() }

// Desktop is the target session, or the zero value.
func (s *Source) Desktop() Desktop {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.target.Desktop
}

// AwaitDesktop is Desktop, once logind has been asked or ctx has ended.
func (s *Source) AwaitDesktop(ctx context.Context) Desktop {
	select {
	case <-s.asked:
	case <-ctx.Done():
	}
	return s.Desktop()
}

func (s *Source) origin() gate.Origin {
	return gate.Origin{Logind: s.busID + s.owner, Session: s.target.ID}
}

// lose forgets a logind that has gone. The caller holds mu.
func (s *Source) lose() {
	s.owner, s.target, s.searchAt = "", session{}, 0
	s.signals++
	s.emit(gate.LogindFailed{Failure: gate.Disconnected})
	s.again()
}

var (
	errOvertaken = errors.New("a signal overtook the reply")
	errNoBus     = errors.New("the system bus cannot be reached")
)

// Refresh emits a reading of the session with the configured id, or else the
// user's desktop, or a failure. Every signal sent before it has been emitted too.
func (s *Source) Refresh(ctx context.Context, configured string) {
	defer s.markAsked()
	ctx, cancel := context.WithTimeout(ctx, bus.Patience)
	defer cancel()
	err := error(gate.Timeout)
	if s.turns.Take(ctx) {
		defer s.turns.Give()
		for err = errOvertaken; errors.Is(err, errOvertaken); {
			err = s.read(ctx, configured)
		}
	}
	if err == nil {
		return
	}
	failed := gate.LogindFailed{Failure: bus.Code(err)}
	switch {
	case errors.Is(err, errNoBus):
		failed.Cause = gate.CauseNoBus
	case failed.Failure == gate.Unavailable:
		failed.Cause = gate.CauseNoLogind
	case failed.Failure == gate.WrongSession && configured == "":
		failed.Cause = gate.CauseNoDesktop
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if failed.Failure == gate.Unavailable && s.busID != "" {
		failed = gate.LogindFailed{Failure: gate.Disconnected} // there was a logind
	}
	s.emit(failed)
	s.emit(gate.IdleReport{Source: gate.SourceIdleHint, Failure: gate.Unavailable})
}

func (s *Source) read(ctx context.Context, configured string) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	if err := s.meet(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	asked, seen, owner, target := clock.Uptime(), s.signals, s.owner, s.target
	search := target.configured != configured || (asked >= s.searchAt && (!target.active || target.closing))
	if search {
		s.early, s.searchAt = map[dbus.ObjectPath]bool{}, asked+searchEvery
	}
	s.mu.Unlock()

	var now session
	err := error(gate.WrongSession)
	if search {
		now, err = s.find(ctx, owner, configured)
	} else if target.path != "" {
		now, err = s.describe(ctx, owner, target.path)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if gone := errors.Is(err, gate.WrongSession); gone || err == nil {
		now.configured = configured
		if s.owner == owner {
			s.target = now
		}
	}
	if (err != nil && !errors.Is(err, gate.WrongSession)) || (!search && now.path != target.path) {
		s.searchAt = 0
	}
	if err != nil {
		return err
	}
	if now.path != target.path && s.early[now.path] {
		s.emit(gate.Signal{Origin: s.origin(), Kind: gate.LockRequested})
	}
	if s.signals != seen {
		return errOvertaken
	}
	s.emit(gate.Reading{Origin: s.origin(), At: asked, Locked: now.locked, Active: now.active, Closing: now.closing, Sleeping: s.sleeping})
	hint := gate.IdleReport{Source: gate.SourceIdleHint, At: asked, For: gate.Forever, Known: now.idle}
	if now.Type == "tty" { // logind goes by the terminal's access time, which a desktop never touches.
		hint = gate.IdleReport{Source: gate.SourceIdleHint, Failure: gate.Unavailable}
	}
	s.emit(hint)
	return nil
}

// connect backs off while the bus is away.
func (s *Source) connect(ctx context.Context) error {
	if clock.Uptime() < s.retryAt {
		return s.lastFailure
	}
	fresh, err := s.conn.Connect(ctx)
	if errors.Is(err, gate.Unavailable) {
		err = errors.Join(err, errNoBus)
	}
	if err != nil {
		s.retryIn = min(max(2*s.retryIn, 50*time.Millisecond), longestRetry)
		s.retryAt, s.lastFailure = clock.Uptime()+s.retryIn, err
		return err
	}
	s.retryIn = 0
	if fresh {
		s.mu.Lock()
		s.owner, s.target, s.searchAt = "", session{}, 0
		s.mu.Unlock()
	}
	return nil
}

// meet learns who logind is, and whether a sleep began before we listened.
func (s *Source) meet(ctx context.Context) error {
	s.mu.Lock()
	known, seen := s.owner != "", s.signals
	s.mu.Unlock()
	if known {
		return nil
	}
	id, err := s.conn.Ask(ctx, "GetId")
	if err != nil {
		return err
	}
	owner, err := s.conn.Ask(ctx, "GetNameOwner", service)
	if err != nil {
		return err
	}
	value, err := bus.Call[dbus.Variant](ctx, &s.conn, owner, managerPath, properties+".Get", manager, "PreparingForSleep")
	sleeping, ok := value.Value().(bool)
	if err != nil || !ok {
		return cmp.Or(err, error(gate.Malformed))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signals != seen {
		return errOvertaken
	}
	s.busID, s.owner, s.sleeping = id, owner, sleeping
	return nil
}
