package tui

import (
	"interlock/model"
	"interlock/model/gate"
)

const mayRecord = "An attached recorder starts again unless something else blocks it."

// captureKeys work in every view, and so do those of the lockdown.
func captureKeys(s scene, shown view) []binding {
	c := captureOf(s, shown)
	on := func(verb model.Verb, options model.CaptureOptions) send {
		return send{action: model.Action{Verb: verb, Capture: options}, host: c.host}
	}
	there, privacy := s.onHost(c.host), model.CaptureOptions{Privacy: true}
	paused := c.g.Blocked(gate.Manual) || c.g.Blocked(gate.IdlePause) || c.g.LockCause == gate.CauseLockerFailed
	return []binding{
		binding{
			Binding: keys("U", "end the lockdown (asks first)", "U"), acts: true, hint: "end lockdown", leads: true,
			press: func() intent {
				return ask{
					send: send{action: model.Action{Verb: model.ReleaseLockdown}}, title: "End the lockdown" + s.onEveryHost() + "?",
					effect: "Sessions go on unless you have halted them yourself. Disarmed ones stay disarmed, " +
						"but a project that is set to arm new sessions does so again. " + mayRecord,
				}
			},
		}.disabledIf(!s.anyLockdown(), "There is no lockdown."),
		binding{
			Binding: keys("L", "say that the screen is unlocked, when no unlock was seen (asks first)", "L"), acts: true, hint: "not locked", leads: true,
			press: func() intent {
				return ask{
					send: on(model.Resume, model.CaptureOptions{AckLock: true}), title: "Take the screen" + there + " to be unlocked?",
					effect: "Do this only if you know that it is not locked. " + mayRecord,
				}
			},
		}.disabledIf(!c.g.Latched, "Capture is not waiting for an unlock."),
		{
			Binding: keys("p", "pause capture, or resume it (asks first)", "p"), acts: true,
			hint:      map[bool]string{false: "pause capture", true: "resume capture"}[paused],
			pointless: !paused && len(c.g.Recorders) == 0 && shown.table().area != model.AreaCapture,
			press: func() intent {
				if !paused {
					return on(model.Pause, model.CaptureOptions{})
				}
				return ask{send: on(model.Resume, model.CaptureOptions{}), title: "Resume capture" + there + "?", effect: mayRecord}
			},
		},
		{
			Binding: keys("P", "set a privacy hold, a pause that p does not end; or end it (asks first)", "P"), acts: true,
			press: func() intent {
				if !c.g.Blocked(gate.Privacy) {
					return on(model.Pause, privacy)
				}
				return ask{send: on(model.Resume, privacy), title: "End the privacy hold" + there + "?", effect: mayRecord}
			},
		},
		{
			Binding: keys("!", "lockdown, when pressed twice: disarm and halt all, pause capture, clear tokens", "!"), acts: true,
			press: func() intent {
				return ask{
					send: send{action: model.Action{Verb: model.Lockdown}}, title: "Lock down" + s.onEveryHost() + "? Press ! again.", yes: "!",
					effect: "This disarms every session, halts those that have the guard, pauses capture and clears active tokens, until you end it.",
				}
			},
		},
	}
}
