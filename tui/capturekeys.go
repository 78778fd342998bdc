package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/gate"
)

const mayRecord = "An attached recorder starts again unless something else blocks it."

func captureKeys() []binding {
	return []binding{
		{
			Binding: keys("p", "pause capture, or resume it (asks first)", "p"), acts: true, hint: "pause",
			rename: func(c *console) string { return unless(!c.paused(), "resume") },
			run: func(c *console) tea.Cmd {
				if !c.paused() {
					return c.send(model.Action{Verb: model.Pause})
				}
				c.ask(model.Action{Verb: model.Resume}, "Resume capture"+c.there()+"?", mayRecord)
				return nil
			},
		},
		{
			Binding: keys("P", "set a privacy hold, or end it (asks first)", "P"), acts: true,
			run: func(c *console) tea.Cmd {
				privacy := model.CaptureOptions{Privacy: true}
				if !c.gate().Blocked(gate.Privacy) {
					return c.send(model.Action{Verb: model.Pause, Capture: privacy})
				}
				c.ask(model.Action{Verb: model.Resume, Capture: privacy}, "End the privacy hold"+c.there()+"?", mayRecord)
				return nil
			},
		},
		{
			Binding: keys("L", "release a stuck lock latch (asks first)", "L"), acts: true, hint: "unlatch",
			why: func(c *console) string { return unless(c.gate().Latched, "No lock latch is stuck.") },
			run: do(func(c *console) {
				c.ask(model.Action{Verb: model.Resume, Capture: model.CaptureOptions{AckLock: true}},
					"Release the lock latch"+c.there()+"?", "Do this only if you know that the screen is not locked. "+mayRecord)
			}),
		},
		{
			Binding: keys("!", "lockdown, when pressed twice: disarm and halt all, hold capture, clear tokens", "!"), acts: true,
			run: do(func(c *console) {
				c.ask(model.Action{Verb: model.Lockdown}, "Lock down"+c.everywhere()+"? Press ! again.",
					"This disarms every session, halts those that have the guard, holds capture and clears active tokens, until you release it.")
				c.question.yes = "!"
			}),
		},
		{
			Binding: keys("U", "release the lockdown (asks first)", "U"), acts: true, hint: "release",
			why: func(c *console) string {
				return unless(slices.ContainsFunc(c.hosts, func(h *host) bool { return h.snap.Capture.Blocked(gate.Lockdown) }), "There is no lockdown.")
			},
			run: do(func(c *console) {
				c.ask(model.Action{Verb: model.ReleaseLockdown}, "Release the lockdown"+c.everywhere()+"?",
					"Sessions go on unless halted by name. Disarmed ones stay disarmed, but auto_arm arms new ones again. "+mayRecord)
			}),
		},
	}
}

// there names the gate's host, if there is more than one.
func (c *console) there() string { return unless(len(c.hosts) == 1, " on "+c.gateHost().label()) }

// gate is the one that the capture keys act on.
func (c *console) gate() *model.Capture { return &c.gateHost().snap.Capture }

func (c *console) paused() bool {
	return c.gate().Blocked(gate.Manual) || c.gate().Blocked(gate.IdlePause) || c.gate().LockCause == gate.CauseLockerFailed
}
