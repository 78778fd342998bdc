package tui

import (
	"slices"
	"strings"

	"interlock/model"
)

func (v *sessionsView) guardKeys(s scene, sessions []*row) []binding {
	h := s.local()
	if r := v.selected(); r != nil {
		h = r.host
	}
	return []binding{
		haltKey(where(sessions, func(r *row) bool { return r.session.Lives })),
		{
			Binding: keys("H", "halt every session, on every host", "H"), acts: true,
			press: func() intent { return send{action: model.Action{Verb: model.Halt, All: true}} },
		},
		installKey(s, h),
	}
}

// haltKey resumes only if all of the rows are halted, so that for a mixed choice it moves toward safety.
func haltKey(rows []*row) binding {
	b := binding{
		Binding: keys("h", "halt at the next tool call, or resume (asks first)", "h"), hint: "halt", acts: true,
		press: func() intent { return actionOn(model.Halt, rows) },
	}.disabledIf(len(rows) == 0, "No live session is selected.")
	if len(rows) == 0 || slices.ContainsFunc(rows, func(r *row) bool { return !r.session.HaltedByName }) {
		return b
	}
	b.hint = "resume"
	b.press = func() intent {
		return ask{
			send: actionOn(model.Unhalt, rows), title: "Resume " + names(rows, "session") + "?",
			effect: "A tool call that waits is judged again and goes on. Frozen commands are thawed.",
		}
	}
	return b.disabledIf(rows[0].host.lockedDown(), "No session can be resumed during a lockdown. Press U to end it.")
}

func installKey(s scene, h *host) binding {
	var lacking []string // the settings files in which the guard is missing or broken
	for _, g := range h.snap.Guards {
		if !g.Installed || g.Fault != "" {
			lacking = append(lacking, h.tilde(g.File))
		}
	}
	return binding{
		Binding: keys("I", "install the guard, the hook that enforces a disarm and a halt (asks first)", "I"), acts: true,
		press: func() intent {
			return ask{
				send: send{model.Action{Verb: model.InstallGuard}, h}, title: "Install the guard" + s.onHost(h) + "?",
				effect: "This adds hooks to " + strings.Join(lacking, " and ") + ". " + model.GuardEffect(h.snap.Guards[0].AllowsUnarmed, h.snap.Sessions),
			}
		},
	}.disabledIf(len(lacking) == 0, "The guard is installed already.").
		disabledIf(len(h.snap.Guards) == 0, "No agent that can run the guard is set up on "+h.label()+", or its interlock is too old.")
}
