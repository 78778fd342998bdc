// Package xscreensaver is the sensor for xscreensaver, which sets no hint and runs
// whether it has locked or not. It keeps its state in a property of the root window.
package xscreensaver

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"interlock/model/crash"
	"interlock/model/gate"
	"interlock/sources/internal/display"
	"interlock/sources/logind"
	"interlock/sources/procs"
	"interlock/sources/sensor"
)

type saver struct {
	keeper sensor.Keeper
	client *display.Client
	// inUse is set while there is any sign that this desktop has an xscreensaver.
	inUse  atomic.Bool
	status atomic.Uint32 // the property's atom
	// rereading is set while a reading that an event has asked for is yet to begin.
	rereading atomic.Bool

	// Only the open question uses these.
	x       *display.X
	version uint32 // the atom that marks the daemon's window
	window  uint32 // that window, as last found
	cleared bool   // the last word was that nothing is locked
	// unblankedAt is when the property was first seen clear again.
	unblankedAt time.Time
}

// Sensor makes the sensor. session waits at most until logind has been asked once.
func Sensor(keeper sensor.Keeper, getenv func(string) string, session func(context.Context) logind.Desktop) sensor.Sensor {
	return &saver{keeper: keeper, client: display.NewClient(getenv, session)}
}

func (*saver) Describe() []gate.Sensor {
	return []gate.Sensor{{
		ID: gate.SourceXScreenSaver, Kind: gate.LockSensor, Optional: true,
		About: "xscreensaver's own word, from the X server. The screen counts as locked from the moment that it blanks until the desktop is back.",
	}}
}

func (s *saver) Close() { s.client.Close() }

func (s *saver) Read(ctx context.Context, request sensor.Request) {
	timedOut := s.client.Ask(ctx, func(isNewSession bool) {
		s.rereading.Store(false)
		if err := s.ask(isNewSession); err != nil {
			s.reportFailure(display.Code(err), request.Thorough)
		}
	})
	if timedOut {
		s.reportFailure(gate.Timeout, request.Thorough)
	}
}

func (s *saver) say(says gate.Says, failure gate.Failure) {
	s.keeper.Emit(gate.Opinion{Source: gate.SourceXScreenSaver, Says: says, Failure: failure})
}

// reportFailure blocks only where there may be an xscreensaver to hear from.
func (s *saver) reportFailure(failure gate.Failure, thorough bool) {
	if thorough && !s.inUse.Load() {
		running, _ := procs.System{}.Named([]string{"xscreensaver"})
		s.inUse.Store(len(running) > 0)
	}
	switch {
	case s.inUse.Load():
		s.say(gate.Doubts, failure)
	case failure == gate.PermissionDenied: // A keeper without the cookie is at no fault here.
		s.say(gate.Abstains, gate.Unavailable)
	default:
		s.say(gate.Abstains, failure)
	}
}

// reportAbsence takes back any earlier word, which was about another server or session.
func (s *saver) reportAbsence() {
	s.inUse.Store(false)
	if !s.cleared {
		s.cleared = true
		s.say(gate.SaysUnlocked, "")
	}
	s.say(gate.Abstains, gate.Unavailable)
}

func (s *saver) ask(isNewSession bool) error {
	if isNewSession {
		s.disconnect()
		s.inUse.Store(false)
	}
	switch {
	case s.client.Session.ID == "":
		s.say(gate.Abstains, gate.Unavailable)
		return nil
	case s.x == nil && display.IsWayland(s.client.Getenv, s.client.Session):
		s.reportAbsence()
		return nil
	}
	if err := s.connect(); err != nil {
		return err
	}
	state, err := s.x.Property(s.x.Root, s.status.Load())
	switch {
	case err != nil:
		return err
	case state.Bits == 0:
		s.reportAbsence()
		return nil
	}
	s.inUse.Store(true)
	switch {
	case !state.HasFirst:
		return gate.Malformed
	case state.First == 0 && s.isFadingIn():
		s.say(gate.SaysLocked, "")
		return nil
	case state.First == 0:
		s.cleared = true
		s.say(gate.SaysUnlocked, "")
		return nil
	}
	// The property outlasts a daemon that was killed. The gate remembers a lock that we saw.
	s.cleared, s.unblankedAt = false, time.Time{}
	runs, err := s.daemonRuns()
	if runs {
		s.say(gate.SaysLocked, "")
	} else if err == nil {
		s.say(gate.Abstains, gate.Disconnected)
	}
	return err
}

// isFadingIn reports whether the desktop is still hidden after an unlock. The property
// is cleared first, and the process that draws ends when the desktop has faded in.
func (s *saver) isFadingIn() bool {
	const longestFade = 15 * time.Second
	if s.unblankedAt.IsZero() {
		s.unblankedAt = time.Now()
	}
	if s.cleared || time.Since(s.unblankedAt) > longestFade {
		return false
	}
	drawing, _ := procs.System{}.Named([]string{"xscreensaver-gfx"})
	return len(drawing) > 0
}

func (s *saver) disconnect() {
	if s.x != nil {
		s.x.Close()
	}
	s.x, s.window = nil, 0
}

func (s *saver) connect() error {
	if s.x != nil && s.x.Err() == nil {
		return nil
	}
	s.disconnect()
	x, err := display.DialX(s.client.Life, s.client.Getenv, s.client.Session, s.changed)
	if err != nil {
		return err
	}
	status, statusErr := x.Atom("_SCREENSAVER_STATUS")
	version, versionErr := x.Atom("_SCREENSAVER_VERSION")
	s.status.Store(status)
	if err := cmp.Or(statusErr, versionErr, x.WatchRoot()); err != nil {
		x.Close()
		return err
	}
	s.x, s.version = x, version
	return nil
}

// changed reads at once, and not at the keeper's pace.
func (s *saver) changed(atom uint32) {
	if atom == s.status.Load() && s.client.Life.Err() == nil && s.rereading.CompareAndSwap(false, true) {
		crash.Go(func() { s.Read(s.client.Life, sensor.Request{}) })
	}
}

// daemonRuns looks for its window, as xscreensaver-command does.
func (s *saver) daemonRuns() (bool, error) {
	if s.window != 0 {
		if found, err := s.isDaemons(s.window); found || err != nil {
			return found, err
		}
	}
	windows, err := s.x.TopWindows()
	for _, window := range windows {
		if found, err := s.isDaemons(window); found || err != nil {
			s.window = window
			return found, err
		}
	}
	return false, err
}

func (s *saver) isDaemons(window uint32) (bool, error) {
	mark, err := s.x.Property(window, s.version)
	if errors.Is(err, display.ErrRefused) {
		return false, nil // The window has gone.
	}
	return mark.Bits != 0, err
}
