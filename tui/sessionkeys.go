package tui

import (
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/text"
)

func (v *sessionsView) keys(s scene) []binding {
	chosen := where(v.chosen(), func(r *row) bool { return r.session != nil })
	rows := where(chosen, func(r *row) bool { return !r.session.Starting })
	armable := where(rows, func(r *row) bool { return r.session.Lives && (!r.session.Armed || r.session.ArmedEarlier) })
	disarmable := where(rows, func(r *row) bool {
		return r.session.PadArmed || r.session.IsAllowed() || (r.session.Lives && r.session.Consent != consent.Disarmed)
	})
	needsSession := func(b binding) binding {
		return b.disabledIf(len(rows) == 0, "That session has not started yet.").disabledIf(len(chosen) == 0, "No session is selected.")
	}
	// The footer has room for the first few, so those that permit something come last.
	return slices.Concat(heldKeys(v.selected()), []binding{visitKey(s, v.selected())}, v.guardKeys(s, rows),
		processKeys(where(rows, func(r *row) bool { return r.session.Lives })), v.cleanUpKeys(s, rows), []binding{
			timelineKey(v.selected()),
			needsSession(binding{
				Binding: keys("d", "disarm: withdraw your consent to pushed instructions", "d"), hint: "disarm", pointless: len(disarmable) == 0, acts: true,
				press: func() intent { return actionOn(model.Disarm, rows) },
			}),
			{
				Binding: keys("D", "disarm every session, on every host", "D"), acts: true,
				press: func() intent { return send{action: model.Action{Verb: model.Disarm, All: true}} },
			},
			allowKey(v.selected()),
			needsSession(binding{
				Binding: keys("a", "arm: accept pushed instructions (asks first)", "a"), hint: "arm", pointless: len(armable) == 0, acts: true,
				press: func() intent { return askArm(rows) },
			}),
			needsSession(binding{
				Binding: keys("u", "undo your arm or disarm, so that the project's settings decide (asks first)", "u"), acts: true,
				press: func() intent {
					return ask{send: actionOn(model.Reset, rows), title: "Undo your arm or disarm of " + names(rows, "session") + "?", effect: autoArmEffect(rows)}
				},
			}),
		})
}

// where gives the rows for which keep is true.
func where(rows []*row, keep func(*row) bool) []*row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !keep(r) })
}

func askArm(rows []*row) ask {
	effect := "They will accept pushed instructions until you disarm them or they end."
	if len(rows) == 1 {
		effect = "It will accept pushed instructions in " + rows[0].host.tilde(rows[0].session.Cwd) + " until you disarm it or it ends."
	}
	if unasked := where(rows, func(r *row) bool { return r.session.SkipsApprovals }); len(unasked) > 0 {
		effect += " In " + names(unasked, "session") + " they will run tools without asking you."
	}
	return ask{send: actionOn(model.Arm, rows), title: "Arm " + names(rows, "session") + "?", effect: effect}
}

func autoArmEffect(rows []*row) string {
	if slices.ContainsFunc(rows, func(r *row) bool { return r.session.AutoArm || r.session.Cwd == "" || len(r.problems) > 0 }) {
		return "If its project is set to arm new sessions, this arms it."
	}
	return "Its project is not set to arm new sessions, so this arms nothing."
}

func (v *sessionsView) cleanUpKeys(s scene, sessions []*row) []binding {
	unreadable := func(r *row) bool { return r.session.Consent == consent.Unreadable }
	rows := where(sessions, func(r *row) bool { return r.session.Stale || unreadable(r) || r.session.Needs == model.NeedDied })
	withLeftovers := where(sessions, func(r *row) bool { return r.session.Leftovers > 0 })
	onFold := len(sessions) == 0 && v.selected() != nil && v.selected().folds
	askAll := func() intent {
		reap := send{action: model.Action{Verb: model.Reap}}
		if s.overall.Stale == 0 { // Only a dry run can tell whether there is anything else.
			return &preview{send: reap, title: "Clean up after ended sessions" + s.onEveryHost() + "?"}
		}
		return ask{
			send: reap, title: "Clean up " + text.Count(s.overall.Stale, "stale file") + s.onEveryHost() + "?",
			effect: "Other records, rows and halts of ended sessions go too, and old temporary files. Unreadable files, and files in force, are kept. No process is ended.",
		}
	}
	return []binding{
		binding{
			Binding: keys("r", "clean up after an ended session: its leftover processes (asks first), its row, or a stale or unreadable arm file", "r"), hint: "clean up", leads: true, acts: true,
			press: func() intent {
				reap := actionOn(model.Reap, rows)
				switch {
				case onFold:
					return askAll()
				case len(withLeftovers) > 0:
					return &preview{send: actionOn(model.ReapProcesses, withLeftovers), title: "End the leftover processes?"}
				case !slices.ContainsFunc(rows, unreadable):
					return reap
				}
				reap.action.Force = true
				return ask{send: reap, title: "Remove the arm file of " + names(rows, "session") + "?", effect: "An unreadable file may be a disarm. " + autoArmEffect(rows)}
			},
		}.disabledIf(!onFold && len(rows)+len(withLeftovers) == 0, "Only leftover processes, or a stale or unreadable arm file, can be cleaned up."),
		{Binding: keys("R", "clean up all stale files (asks first)", "R"), acts: true, press: askAll},
	}
}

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

// haltKey resumes only if all of the rows are halted or frozen, so that for a mixed choice it moves toward safety.
func haltKey(rows []*row) binding {
	b := binding{
		Binding: keys("h", "halt at the next tool call, or resume (asks first)", "h"), hint: "halt", acts: true,
		press: func() intent { return actionOn(model.Halt, rows) },
	}.disabledIf(len(rows) == 0, "No live session is selected.")
	mayRun := func(r *row) bool { return !r.session.HaltedByName && (r.session.Frozen == 0 || r.session.Halt != "") }
	if len(rows) == 0 || slices.ContainsFunc(rows, mayRun) {
		return b
	}
	b.hint, b.leads = "resume", true
	b.press = func() intent {
		effect := "No call waits just now. Later ones run unseen, and frozen commands are thawed."
		if len(heldOf(rows)) > 0 {
			effect = "What waits is judged again and goes on, as do later calls. Frozen commands are thawed."
		}
		return ask{send: actionOn(model.Unhalt, rows), title: "Resume " + names(rows, "session") + "?", effect: effect, held: heldOf(rows), heldBy: rows}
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
				send: send{action: model.Action{Verb: model.InstallGuard}, host: h}, title: "Install the guard" + s.onHost(h) + "?",
				effect: "This adds hooks to " + strings.Join(lacking, " and ") + ". " + model.GuardEffect(h.snap.Guards[0].AllowsUnarmed, h.snap.Sessions),
			}
		},
	}.disabledIf(len(lacking) == 0, "The guard is installed already.").
		disabledIf(len(h.snap.Guards) == 0, "No agent that can run the guard is set up on "+h.label()+", or its interlock is too old.")
}
