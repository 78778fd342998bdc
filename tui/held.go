package tui

// This file shows the calls that the guard holds, and has the keys that answer them or allow a push.

import (
	"fmt"
	"slices"

	"interlock/model"
	"interlock/model/guard"
	"interlock/theme"
)

// heldWords is what a held call would do, as far as that is known.
func heldWords(call guard.HeldCall) string {
	switch words := callWords(call.Tool, call.Command); {
	case call.ID == "":
		return "(a call that cannot be shown)"
	case call.Command == "":
		return words + " (its input is not shown)"
	default:
		return words
	}
}

func (r sessionRow) heldCell() span {
	calls := r.s.HeldCalls()
	first := calls[0]
	first.Command = r.inProject(first.Command)
	if len(calls) > 1 {
		return span{fmt.Sprint(len(calls), " calls: ", heldWords(first)), theme.Strong}
	}
	return span{heldWords(first), theme.Strong}
}

// explainHeld names the keys before the commands, which may fill the pane.
func (r sessionRow) explainHeld(e *explanation) {
	s, calls := r.s, r.s.HeldCalls()
	if len(calls) == 0 {
		return
	}
	why, which, them := "", "This call waits.", "it"
	if s.HaltReason != "" {
		why = ", because " + model.LimitWords(s.HaltReason)
	}
	if len(calls) > 1 {
		which, them = fmt.Sprint(len(calls), " calls wait."), "them"
	}
	words := s.Name + " is halted" + why + ". " + which
	e.say(theme.Warn, words)
	switch {
	case len(answerable(s)) == 0:
		e.say(theme.Warn, "It cannot be stepped or denied, because "+model.WhyUndescribed+".")
	case r.lockedDown():
		e.suggest("Press b to deny " + them + ".")
	default:
		e.suggest("Press b to deny " + them + ", o to let " + them + " run, or h to resume.")
	}
	for _, call := range calls {
		e.quote(heldWords(call))
	}
}

func answerable(s *model.Session) []guard.HeldCall {
	return slices.DeleteFunc(slices.Clone(s.HeldCalls()), func(call guard.HeldCall) bool { return call.ID == "" })
}

// heldKeys act on the row under the cursor alone, which may be nil, since only its calls are shown.
func heldKeys(r *row) []binding {
	var calls []guard.HeldCall
	if r != nil && r.session != nil {
		calls = answerable(r.session)
	}
	answer := func(verb model.Verb) send {
		wanted := actionOn(verb, []*row{r})
		wanted.action.Calls = calls
		return wanted
	}
	step := binding{
		Binding: keys("o", "let the held call run, and keep the halt (shows it, and asks)", "o"), hint: "let it run", leads: true, acts: true,
		press: func() intent {
			title := "Let this call of " + r.name + " run?"
			if len(calls) > 1 {
				title = "Let these calls of " + r.name + " run?"
			}
			return ask{send: answer(model.Step), title: title, effect: "The halt stays, so the next call waits too.", held: calls, heldBy: []*row{r}}
		},
	}.disabledIf(len(calls) > 0 && r.host.lockedDown(), "No call can be let go during a lockdown. Press U to end it.")
	deny := binding{
		Binding: keys("b", "deny the held call, and keep the halt", "b"), hint: "deny it", leads: true, acts: true,
		press: func() intent { return answer(model.Deny) },
	}
	const none = "No call that can be answered waits in this session."
	return []binding{step.disabledIf(len(calls) == 0, none), deny.disabledIf(len(calls) == 0, none)}
}

// heldOf gives all the held calls of the rows.
func heldOf(rows []*row) (calls []guard.HeldCall) {
	for _, r := range rows {
		calls = append(calls, r.session.HeldCalls()...)
	}
	return calls
}

// isOutdated reports whether a yes would no longer do what the question shows: a step's call has
// gone, or a resume would let one go that has come since.
func (q *ask) isOutdated(s scene) bool {
	var waiting []guard.HeldCall
	for _, r := range q.heldBy {
		for _, session := range s.hostNamed(r.host.link.Name).snap.Sessions {
			if session.ID == r.session.ID {
				waiting = append(waiting, session.HeldCalls()...)
			}
		}
	}
	lacks := func(list, calls []guard.HeldCall) bool {
		return slices.ContainsFunc(calls, func(call guard.HeldCall) bool {
			return !slices.ContainsFunc(list, func(other guard.HeldCall) bool { return other.ID == call.ID && other.Since.Equal(call.Since) })
		})
	}
	if q.action.Verb == model.Step {
		return lacks(waiting, q.held)
	}
	return lacks(q.held, waiting)
}

// shownCalls are the held calls of a question that have at least a line each in the room.
func (q *ask) shownCalls(room size) []guard.HeldCall {
	return q.held[:min(len(q.held), max(room.height-q.proseHeight(room.width)-1, 1))]
}

func (q *ask) proseHeight(width int) int {
	return len(wrapAll([]line{say(theme.Plain, q.title), say(theme.Plain, q.effect)}, width-2))
}

// questionLines shares the room among the held calls, and counts those that get none.
func (p painter) questionLines(q *ask, room size) []line {
	lines, shown := []line{say(theme.Warn, q.title)}, q.shownCalls(room)
	left := room.height - q.proseHeight(room.width) - min(len(q.held)-len(shown), 1)
	for i, call := range shown {
		quoted := p.commandLines(heldWords(call), size{room.width, left / (len(shown) - i)})
		lines, left = append(lines, quoted...), left-len(quoted)
	}
	if more := len(q.held) - len(shown); more > 0 {
		fate := map[bool]string{true: "will still wait", false: "would run too"}[q.action.Verb == model.Step]
		lines = append(lines, say(theme.Warn, fmt.Sprintf("%s %d more, with no room here, %s.", p.Ellipsis, more, fate)))
	}
	return append(lines, say(theme.Plain, q.effect))
}

// allowKey is for the row under the cursor, which may be nil.
func allowKey(r *row) binding {
	b := binding{Binding: keys("A", "allow pushes like the one that was refused, and no others (asks first)", "A"), hint: "allow", acts: true}
	if r == nil || r.session == nil || !canAllow(r.session) {
		return b.disabledIf(true, "This session has had no push refused that could be allowed.")
	}
	b.pointless = r.session.Needs != model.NeedRefused
	b.press = func() intent {
		wanted := actionOn(model.Allow, []*row{r})
		wanted.action.Allow, wanted.action.For, _ = r.session.LastPush.Narrowest()
		term := "until you disarm it or it ends."
		if wanted.action.For > 0 {
			term = "for " + model.Minutes(wanted.action.For) + ", since the sender gave no name."
		}
		return ask{
			send: wanted, title: "Allow " + r.name + " " + wanted.action.Allow.Words() + "?",
			effect: "It will take those " + term + " The refused push is not replayed: it must be sent again.",
		}
	}
	return b.disabledIf(r.host.lockedDown(), "Nothing can be allowed during a lockdown. Press U to end it.")
}

func canAllow(s *model.Session) bool {
	if !s.Lives || s.LastPush == nil || !s.LastPush.Refused || s.Allowed.Cover(*s.LastPush) {
		return false
	}
	_, _, found := s.LastPush.Narrowest()
	return found
}

func (r sessionRow) explainAllowed(e *explanation) {
	for _, a := range r.s.Allowed.List() {
		switch words := "It is allowed " + a.Words(); {
		case a.Always:
			e.note("Allowed", a.Words()+", by guard.always_allow")
		case a.Until.IsZero():
			e.say(theme.Plain, words+", until it is disarmed.")
		default:
			e.say(theme.Plain, words+", for "+model.Minutes(a.Until.Sub(r.now))+" more.")
		}
	}
}
