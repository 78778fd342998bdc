// Package screensaver asks the screen savers on the session bus for a second
// opinion, since several of them never set logind's hint.
package screensaver

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"interlock/model/crash"

	"github.com/godbus/dbus/v5"

	"interlock/model/gate"
	"interlock/sources/internal/bus"
	"interlock/sources/internal/file"
	"interlock/sources/sensor"
)

func names() []string {
	return []string{
		"org.freedesktop.ScreenSaver", "org.gnome.ScreenSaver", "org.cinnamon.ScreenSaver",
		"org.mate.ScreenSaver", "org.xfce.ScreenSaver",
	}
}

// SessionBus is the address of the user's bus. An ssh login may lack the
// variables, and then it is where systemd puts it.
func SessionBus(getenv func(string) string) string {
	return cmp.Or(getenv("DBUS_SESSION_BUS_ADDRESS"), "unix:path="+dbus.EscapeBusAddressValue(file.RuntimeDir(getenv)+"/bus"))
}

// Source turns what the screen savers say into opinions.
type Source struct {
	conn  bus.Conn
	turns bus.Turns
	emit  func(gate.Event)
	again func()

	// mu is held while emitting, which keeps the events in order.
	mu sync.Mutex
	// owners has a name once it is known who owns it, or that nobody does.
	owners map[string]string
	// signals counts them by name: a reply is void if one overtook it.
	signals map[string]int
}

// New makes a Source. again is called when a Refresh would learn something new.
func New(getenv func(string) string, emit func(gate.Event), again func()) *Source {
	s := &Source{turns: make(bus.Turns, 1), emit: emit, again: again, owners: map[string]string{}, signals: map[string]int{}}
	s.conn = bus.Conn{Address: SessionBus(getenv), OnSignal: s.onSignal, OnLoss: again}
	for _, name := range names() {
		s.conn.Matches = append(s.conn.Matches, bus.OwnerMatch(name), "type='signal',interface='"+name+"',member='ActiveChanged'")
	}
	return s
}

// Close leaves the bus.
func (s *Source) Close() { s.conn.Close() }

// Describe makes a Source a sensor.Sensor. Each screen saver that is found
// reports under its own name too.
func (*Source) Describe() []gate.Sensor {
	return []gate.Sensor{{
		ID: gate.SourceScreensaver, Kind: gate.LockSensor, About: "The session bus, on which screen savers are asked for a second opinion.",
	}}
}

// Read is Refresh.
func (s *Source) Read(ctx context.Context, _ sensor.Request) { s.Refresh(ctx) }

// Refresh emits an opinion for each name, and then one for the bus itself.
func (s *Source) Refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, bus.Patience)
	defer cancel()
	if !s.turns.Take(ctx) {
		s.emit(gate.Opinion{Source: gate.SourceScreensaver, Failure: gate.Timeout})
		return
	}
	defer s.turns.Give()
	fresh, err := s.conn.Connect(ctx)
	if fresh {
		s.mu.Lock()
		clear(s.owners)
		s.mu.Unlock()
	}
	if err == nil {
		_, err = s.conn.Ask(ctx, "GetId") // its reply follows every signal so far
	}
	if err != nil {
		// With no bus there is no screen saver. With a silent one there may be.
		missing := gate.Opinion{Failure: bus.Code(err)}
		if missing.Failure == gate.Unavailable {
			missing.Says = gate.Abstains
		}
		for _, name := range names() {
			s.emit(gate.Opinion{Source: name, Says: gate.Abstains, Failure: gate.Disconnected})
		}
		missing.Source = gate.SourceScreensaver
		s.emit(missing)
		return
	}
	var asking crash.Group
	for _, name := range names() {
		s.mu.Lock()
		if owner, known := s.owners[name]; known && owner == "" {
			s.emit(gate.Opinion{Source: name, Says: gate.Abstains, Failure: gate.Disconnected})
		} else {
			asking.Go(func() {
				for !s.ask(ctx, name) && ctx.Err() == nil {
					continue
				}
			})
		}
		s.mu.Unlock()
	}
	asking.Wait()
	s.emit(gate.Opinion{Source: gate.SourceScreensaver, Says: gate.Abstains})
}

// ask reports false if a signal overtook the answer.
func (s *Source) ask(ctx context.Context, name string) bool {
	s.mu.Lock()
	owner, seen := s.owners[name], s.signals[name]
	s.mu.Unlock()
	var err error
	if owner == "" {
		owner, err = s.conn.Ask(ctx, "GetNameOwner", name)
	}
	var active bool
	if err == nil {
		active, err = bus.Call[bool](ctx, &s.conn, owner, dbus.ObjectPath("/"+strings.ReplaceAll(name, ".", "/")), name+".GetActive")
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.signals[name] != seen && ctx.Err() == nil {
		return false
	}
	opinion := gate.Opinion{Source: name, Failure: bus.Code(err)}
	switch {
	case err == nil && active:
		opinion.Says = gate.SaysLocked
	case err == nil && s.signals[name] == seen:
		opinion.Says = gate.SaysUnlocked
	case errors.Is(err, gate.Unavailable):
		opinion.Says, opinion.Failure, owner = gate.Abstains, gate.Disconnected, ""
	case errors.Is(err, bus.ErrUnimplemented) && name == names()[0]:
		opinion.Says = gate.Abstains // GNOME owns this name for other purposes
	}
	if s.signals[name] == seen && (owner != "" || opinion.Says == gate.Abstains) {
		s.owners[name] = owner
	}
	s.emit(opinion)
	return true
}

func (s *Source) onSignal(signal *dbus.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name, owner, ok := bus.OwnerChange(signal); ok {
		s.owners[name] = owner
		s.signals[name]++
		s.again()
		return
	}
	name, ok := strings.CutSuffix(signal.Name, ".ActiveChanged")
	if owner, known := s.owners[name]; !ok || (known && owner != signal.Sender) {
		return
	} else if known && (len(signal.Body) != 1 || signal.Body[0] != any(false)) {
		s.emit(gate.Opinion{Source: name, Says: gate.SaysLocked})
	}
	s.signals[name]++
	s.again()
}
