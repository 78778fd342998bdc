package transcript

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/history"
)

// These are how the guard's own runs are known. They are no news among the hooks.
const (
	// GuardMark is in the command of both of its hooks.
	GuardMark = " guard hook claude "
	// RefusalText is all that the model is told of a refusal.
	RefusalText = guard.RefusalText
	// NoticeLead begins whatever it tells the person.
	NoticeLead = guard.NoticeLead
)

// maxMonitors bounds the monitors whose names are kept.
const maxMonitors = 32

// inbound notes who has spoken in a line, and what that shows of pushes and their routes.
func (p *parser) inbound(r *record, line []byte) {
	switch {
	case r.Sidechain:
	case r.Type == "assistant" && holdsAny(line, `"Monitor"`):
		for _, call := range gjson.GetBytes(line, `message.content.#(name=="Monitor")#`).Array() {
			started := verdict.Monitor{CallID: name(call.Get("id").Str), Name: strings.Clone(text.Cut(call.Get("input.description").Str, 64))}
			p.noteText(started.Name)
			kept := p.ledger.Monitors[max(len(p.ledger.Monitors)+1-maxMonitors, 0):]
			p.ledger.Monitors = append(slices.Clip(kept), started)
		}
	case r.needsText() && r.Type != "assistant":
		record := gjson.ParseBytes(line)
		r.speech = speechOf(record)
		if r.speech.Kind == guard.Pushed {
			p.noteText(r.speech.Push.From)
			p.ledger.LastPush = r.speech.Push
		}
		notice := textOf(record.Get("message.content")) + textOf(record.Get("attachment.prompt"))
		if ended := finishedCall(notice); ended != "" && r.speech.Kind != guard.Typed {
			r.finished = endOfTask(notice)
			p.ledger.Monitors = slices.DeleteFunc(slices.Clone(p.ledger.Monitors), func(m verdict.Monitor) bool { return m.CallID == ended })
		}
	}
}

// isGuardAtWork reports whether a hook record is one of the guard doing its job.
// A guard that fails is shown like any other hook.
func (a *attachment) isGuardAtWork() bool {
	stoppedByEsc := a.Type == "hook_cancelled" && (a.TimedOut == nil || !*a.TimedOut)
	return strings.Contains(a.Command, GuardMark) && (a.Type == "hook_success" || stoppedByEsc)
}

// isGuardsRefusal reports whether the prose of a refusal is the guard's own.
func isGuardsRefusal(prose, lead string) bool {
	_, reason, _ := strings.Cut(prose, lead)
	return history.HookOrGuard(reason) == activity.ByGuard
}
