package gemini

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/gemini/internal/chat"
	"interlock/sources/gemini/internal/settings"
	"interlock/sources/internal/hookinput"
	"interlock/sources/procs"
)

// These methods are Gemini CLI's side of the guard's hook and of the wrapper. They run
// inside a hook.

// RanHook reports whether a hook's input is Gemini CLI's, which alone has a timestamp.
func (a *Agent) RanHook(input []byte) bool {
	id := a.getenv("GEMINI_SESSION_ID")
	return gjson.GetBytes(input, "timestamp").Exists() || (id != "" && id == gjson.GetBytes(input, "session_id").Str)
}

// ReadCall reads a hook's input.
func (*Agent) ReadCall(input io.Reader) guard.Call {
	call, field := hookinput.Read(input)
	call.AsksPerson, call.BeforeTool = field("notification_type") == "ToolPermission", call.Event == chat.BeforeTool
	return call
}

// HookSession is the process that runs the hook. found is false if its arguments do not
// show it to be Gemini CLI.
func (a *Agent) HookSession(call guard.Call) (session consent.Registration, found bool) {
	var l launch
	worker, found := procs.System{}.Ancestor(func(p consent.Process) bool {
		if p.HasName(runtimes) && !l.isGemini {
			l = readLaunch(p.PID)
		}
		return l.isGemini
	})
	if !found {
		worker = procs.System{}.HookRunner()
	}
	session = a.entry(worker, l)
	session.SessionID, session.Cwd = call.Conversation, cmp.Or(call.Dir, session.Cwd)
	return session, found
}

// NeedsTies says that only a hook can tell which conversation a process is in.
func (*Agent) NeedsTies() {}

// WasCancelled reports whether the person has stopped the turn since a time. That does
// not end a hook, and the session takes no prompt until the hook has ended.
func (a *Agent) WasCancelled(call guard.Call, since time.Time) bool {
	record, err := a.chats.Read(call.Transcript)
	return err == nil && record.CancelledAt.After(since)
}

// WriteAnswer prints a decision. It never prints "allow".
func (*Agent) WriteAnswer(out io.Writer, _ bool, answer guard.Answer) error {
	return hookinput.OutputOf(answer, false, "deny").Print(out)
}

// ToolTimeout is how long Gemini CLI lets the guard hold a tool call.
func (a *Agent) ToolTimeout() time.Duration {
	s, _ := settings.Read(a.DefaultGuardFile())
	return guardFormat.LongestHold(s.Declared())
}

// Manners says that Gemini CLI reads stderr when stdout is empty.
func (*Agent) Manners() verdict.Manners { return verdict.Manners{ReadsStderr: true} }

// EffectOf says what Gemini CLI makes of a hook's exit status and output.
func (*Agent) EffectOf(run verdict.Output) verdict.Effect {
	said := cmp.Or(strings.TrimSpace(run.Stdout), strings.TrimSpace(run.Stderr))
	canRefuse := text.IsOneOf("BeforeTool AfterTool BeforeAgent AfterAgent BeforeModel AfterModel", run.Event)
	answer, effect := gjson.Parse(said), verdict.Effect{Known: true}
	switch isJSON := gjson.Valid(said) && answer.IsObject(); {
	case run.Exit == 2 && !canRefuse:
		effect.Ignored = "though " + run.Event + " cannot be blocked"
	case isJSON && text.IsOneOf("deny block", answer.Get("decision").Str):
		effect.Refuses = canRefuse
	case isJSON && answer.Get("hookSpecificOutput.permissionDecision").Str == "deny":
		effect.Ignored = `Gemini CLI knows no "permissionDecision", and goes on; to refuse, print "decision": "deny"`
	case run.Exit == 2 && (isJSON || said == ""):
		effect.Ignored = "which blocks nothing in Gemini CLI without a reason in plain text"
	case isJSON || said == "":
	case run.Exit > 1:
		effect.Refuses = canRefuse
	case run.Exit == 0 && strings.Contains(said, `"decision"`) && len(run.Stdout) < verdict.Examined:
		effect.Ignored = "Gemini CLI ignores its decision, because more than JSON stands on stdout; print other text on stderr"
	}
	return effect
}
