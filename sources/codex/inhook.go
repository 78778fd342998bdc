package codex

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/codex/internal/rollout"
	"interlock/sources/codex/internal/settings"
	"interlock/sources/internal/hookinput"
	"interlock/sources/internal/startup"
	"interlock/sources/procs"
)

// These methods are Codex's side of the guard's hook and of the wrapper. They run inside
// a hook, whose environment is that of Codex's process and names no thread.

// RanHook reports whether a hook's input is Codex's.
func (*Agent) RanHook(input []byte) bool {
	transcript := gjson.GetBytes(input, "transcript_path")
	return strings.HasPrefix(filepath.Base(transcript.Str), "rollout-") || gjson.GetBytes(input, "turn_id").Exists() ||
		(transcript.Raw == "null" && isThreadID(gjson.GetBytes(input, "session_id").Str))
}

// ReadCall reads a hook's input.
func (*Agent) ReadCall(input io.Reader) guard.Call {
	call, field := hookinput.Read(input)
	call.ID, call.TurnID, call.Subagent = field("tool_use_id"), field("turn_id"), field("agent_id")
	if !isThreadID(call.Conversation) {
		call.Conversation = ""
	}
	if call.Fault == "" && (call.Conversation == "" || call.Dir == "") {
		call.Fault = "the hook's input names no thread"
	}
	return call
}

// HookSession is the thread that runs the hook. For a thread that has no lock, it is
// the whole process. found is false if Codex is not among the hook's ancestors.
func (a *Agent) HookSession(call guard.Call) (session consent.Registration, found bool) {
	profile := a.ownProfiles[0]
	holder, found := procs.System{}.Ancestor(func(p consent.Process) bool { return p.HasName(programs) })
	if !found {
		holder = procs.System{}.HookRunner()
	}
	session = consent.Registration{PID: holder.PID, ProcStart: holder.Start, Profile: profile}
	l, exists := readLock(profile, call.Conversation)
	if !exists {
		removed := removedLocks(profile, holder)
		if at := slices.IndexFunc(removed, func(l lock) bool { return l.id == call.Conversation }); at >= 0 {
			l, exists = removed[at], true
		}
	}
	if exists {
		l.holder = holder
		session = l.entry(profile)
	}
	session.Cwd, session.Transcript = call.Dir, call.Transcript
	return session, found
}

// ThreadLives reports whether a thread of the hook's own profile still has its lock.
func (a *Agent) ThreadLives(id string) bool {
	_, exists := readLock(a.ownProfiles[0], id)
	return exists
}

// TurnOrigin says how the call's turn began. A program that drives Codex by itself
// names no origin, and stands for the person.
func (*Agent) TurnOrigin(call guard.Call, pid int) guard.TurnOrigin {
	origin := guard.TurnOrigin{Kind: guard.UnknownOrigin, Root: call.TurnID}
	if latest, err := rollout.NewFiles().ReadFromAnchor(call.Transcript); err == nil && latest.Turn.ID == call.TurnID && call.TurnID != "" {
		origin = latest.Turn.TurnOrigin
	}
	if origin.Kind == guard.UnknownOrigin && (launch{Process: startup.Process{Args: procs.System{}.Args(pid)}}).hasOneCaller() {
		origin.Kind = guard.Typed
	}
	return origin
}

// WriteAnswer prints a decision. It never asks, and never says "continue": false, since
// Codex takes either for a failed hook.
func (*Agent) WriteAnswer(out io.Writer, atPrompt bool, answer guard.Answer) error {
	return hookinput.OutputOf(answer, atPrompt, "block").Print(out)
}

// ToolTimeout is how long Codex lets the guard hold a tool call.
func (a *Agent) ToolTimeout() time.Duration {
	f, _ := settings.ReadHooks(a.DefaultGuardFile())
	return guardFormat.LongestHold(f.Declared())
}

// Manners says that Codex kills a hook outright.
func (*Agent) Manners() verdict.Manners { return verdict.Manners{KillsOutright: true} }

// EffectOf says what Codex makes of a hook's exit status and output.
func (*Agent) EffectOf(run verdict.Output) verdict.Effect {
	stdout := strings.TrimSpace(run.Stdout)
	canRefuse := text.IsOneOf("PreToolUse PermissionRequest PostToolUse UserPromptSubmit Stop SubagentStop", run.Event)
	answer := gjson.Parse(stdout)
	decision, permission := answer.Get("decision").Str, answer.Get("hookSpecificOutput.permissionDecision").Str
	effect := verdict.Effect{Known: true}
	switch {
	case run.Exit == 2 && !canRefuse:
		effect.Ignored = "though " + run.Event + " cannot be blocked"
	case run.Exit == 2 && strings.TrimSpace(run.Stderr) == "":
		effect.Ignored = "which blocks nothing in Codex without a reason on stderr"
	case run.Exit == 2:
		effect.Refuses = true
	case run.Exit != 0 || stdout == "" || len(run.Stdout) >= verdict.Examined:
	case !gjson.Valid(stdout) || !answer.IsObject():
		if strings.ContainsAny(stdout[:1], "[{") || run.Event == verdict.Stop {
			effect.Ignored = "Codex takes its stdout for broken JSON, and ignores it; print a report or other text on stderr"
		}
	case decision == "deny" || decision == "ask" || permission == "ask":
		effect.Ignored = `Codex knows no such decision, and goes on; to refuse, print "decision": "block"`
	case run.Event == verdict.PreToolUse && answer.Get("continue").Type == gjson.False:
		effect.Ignored = `Codex ignores the whole answer for its "continue": false, and runs the tool`
	default:
		effect.Refuses = canRefuse && (decision == "block" || permission == "deny" || answer.Get("hookSpecificOutput.decision.behavior").Str == "deny")
	}
	return effect
}
