package logind

import (
	"slices"

	"github.com/godbus/dbus/v5"

	"interlock/model/gate"
	"interlock/sources/internal/bus"
)

func (s *Source) onSignal(signal *dbus.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name, _, ok := bus.OwnerChange(signal); ok && name == service {
		s.lose()
		return
	}
	switch {
	case s.owner == "":
		s.signals++ // it may be logind's, so what is being asked is asked again
	case signal.Sender != s.owner: // anyone may address a signal to us
	case signal.Name == manager+".PrepareForSleep":
		s.sleeping = !slices.Contains(signal.Body[:min(len(signal.Body), 1)], any(false))
		s.announce(gate.WillSleep)
	case signal.Name == manager+".SessionRemoved" && len(signal.Body) == 2 && signal.Body[1] == any(s.target.path):
		s.searchAt = 0
		s.announce(gate.Deactivated)
	case signal.Path == s.target.path:
		s.onSessionSignal(signal)
	default:
		if signal.Name == sessionFace+".Lock" && s.early != nil {
			s.early[signal.Path] = true
		}
		s.searchAt = 0
		if !s.target.active || s.target.closing {
			s.again() // perhaps a login
		}
	}
}

func (s *Source) announce(kind gate.SignalKind) {
	s.signals++
	s.emit(gate.Signal{Origin: s.origin(), Kind: kind})
	s.again()
}

func (s *Source) onSessionSignal(signal *dbus.Signal) {
	switch signal.Name {
	case sessionFace + ".Lock":
		s.announce(gate.LockRequested)
	case sessionFace + ".Unlock":
		s.announce(gate.UnlockRequested)
	case properties + ".PropertiesChanged":
		var face string
		var changed map[string]dbus.Variant
		var invalidated []string
		err := dbus.Store(signal.Body, &face, &changed, &invalidated)
		if hint, ok := changed["LockedHint"]; ok && hint.Value() == any(false) {
			s.announce(gate.HintCleared)
		} else if ok && hint.Value() == any(true) {
			s.announce(gate.HintSet)
		} else if ok || err != nil || slices.Contains(invalidated, "LockedHint") {
			s.signals++
			s.emit(gate.LogindFailed{Failure: gate.Malformed})
		}
		if active, ok := changed["Active"]; ok && active.Value() != any(true) {
			s.searchAt = 0
			s.announce(gate.Deactivated)
		}
		s.again()
	}
}
