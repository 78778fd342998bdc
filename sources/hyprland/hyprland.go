// Package hyprland is the sensor for Hyprland's lock notifier, through which the
// compositor itself says whether it is locked, whatever the locker.
package hyprland

import (
	"context"
	"sync"
	"sync/atomic"

	"interlock/model/gate"
	"interlock/sources/internal/display"
	"interlock/sources/logind"
	"interlock/sources/sensor"
)

const notifier = "hyprland_lock_notifier_v1"

type watcher struct {
	keeper sensor.Keeper
	client *display.Client
	// inUse is set once this session's compositor has offered the notifier.
	inUse atomic.Bool

	// mu is held while emitting, which keeps the events in order.
	mu     sync.Mutex
	locked bool

	// Only the open question uses these.
	compositor *display.Wayland
	cleared    bool // the last word was that there is no notifier
}

// Sensor makes the sensor. session waits at most until logind has been asked once.
func Sensor(keeper sensor.Keeper, getenv func(string) string, session func(context.Context) logind.Desktop) sensor.Sensor {
	return &watcher{keeper: keeper, client: display.NewClient(getenv, session)}
}

func (*watcher) Describe() []gate.Sensor {
	return []gate.Sensor{{ID: gate.SourceHyprland, Kind: gate.LockSensor, Optional: true, About: "Hyprland's own word on whether it is locked."}}
}

func (w *watcher) Close() { w.client.Close() }

func (w *watcher) Read(ctx context.Context, _ sensor.Request) {
	timedOut := w.client.Ask(ctx, func(isNewSession bool) {
		failure := display.Code(w.ask(isNewSession))
		switch {
		case failure == gate.Unavailable && !w.inUse.Load():
			w.say(gate.Abstains, failure)
		case failure != "": // A compositor that has not said what it offers may be Hyprland.
			w.say(gate.Doubts, failure)
		}
	})
	if timedOut {
		w.say(gate.Doubts, gate.Timeout)
	}
}

func (w *watcher) say(says gate.Says, failure gate.Failure) {
	w.keeper.Emit(gate.Opinion{Source: gate.SourceHyprland, Says: says, Failure: failure})
}

func (w *watcher) ask(isNewSession bool) error {
	if isNewSession {
		if w.compositor != nil {
			w.compositor.Close()
		}
		w.inUse.Store(false)
	}
	if w.client.Session.Type == "x11" && len(display.WaylandSockets(w.client.Getenv, w.client.Session)) == 0 && !w.inUse.Load() {
		return w.absent()
	}
	if w.compositor == nil || w.compositor.Err() != nil {
		if err := w.connect(); err != nil {
			return err
		}
	}
	if !w.inUse.Load() {
		return w.absent()
	}
	if err := w.compositor.Sync(); err != nil {
		return err
	}
	w.cleared = false
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sayState()
	return nil
}

// absent takes back any earlier word, which was about another compositor.
func (w *watcher) absent() error {
	if !w.cleared {
		w.cleared = true
		w.say(gate.SaysUnlocked, "")
	}
	return gate.Unavailable
}

func (w *watcher) connect() error {
	const getLockNotification = 1
	compositor, err := display.DialWayland(w.client.Life, w.client.Getenv, w.client.Session)
	if err != nil {
		return err
	}
	w.compositor = compositor
	w.inUse.Store(compositor.Offers(notifier) > 0)
	if !w.inUse.Load() {
		return nil
	}
	w.mu.Lock()
	w.locked = false // A compositor that is locked says so at once.
	w.mu.Unlock()
	return compositor.Request(compositor.Bind(notifier, 1), getLockNotification, compositor.NewObject(w.onEvent))
}

func (w *watcher) onEvent(opcode uint16) {
	const unlocked = 1
	w.mu.Lock()
	defer w.mu.Unlock()
	w.locked = opcode != unlocked
	w.sayState()
}

// sayState is called with mu held.
func (w *watcher) sayState() {
	if w.locked {
		w.say(gate.SaysLocked, "")
	} else {
		w.say(gate.SaysUnlocked, "")
	}
}
