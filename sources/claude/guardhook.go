package claude

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/claude/transcript"
	"interlock/sources/internal/file"
	"interlock/sources/internal/hookinput"
	"interlock/sources/procs"
)

// These methods are Claude Code's side of the guard's hook. They run inside a
// session, so the environment is that session's.

// ReadCall reads a hook's input.
func (*Agent) ReadCall(input io.Reader) guard.Call {
	head, whole, ok := hookinput.Head(input)
	if !ok {
		return guard.Call{Fault: hookinput.NoObject}
	}
	field := func(name string) string { return gjson.GetBytes(head, name).Str }
	call := guard.Call{
		ID: field("tool_use_id"), TurnID: field("prompt_id"), Conversation: field("session_id"),
		Transcript: field("transcript_path"), Subagent: field("agent_id"), Prompt: field("prompt"),
	}
	if !whole {
		call.ID = lastCallID(head, input)
		if _, prompt, found := bytes.Cut(head, []byte(`"prompt":"`)); found && call.Prompt == "" {
			call.Prompt = gjson.Parse(`"` + strings.TrimRight(string(prompt[:min(len(prompt), 512)]), `\`) + `"`).Str
		}
	}
	if !filepath.IsAbs(call.Transcript) || len(call.ID)+len(call.TurnID)+len(call.Subagent)+len(call.Transcript) > 8192 {
		return guard.Call{Fault: "the hook's input names no transcript"}
	}
	hookinput.AddTool(&call, head)
	call.Conversation = cmp.Or(call.Conversation, strings.TrimSuffix(filepath.Base(call.Transcript), transcriptSuffix))
	return call
}

// lastCallID reads a huge input to its end, where the call's id stands.
func lastCallID(tail []byte, rest io.Reader) string {
	const key, kept = `"tool_use_id":`, 4096
	for buf := make([]byte, 64<<10); ; {
		n, err := rest.Read(buf)
		tail = append(slices.Clone(tail[max(len(tail)-kept, 0):]), buf[:n]...)
		if err != nil {
			break
		}
	}
	if at := bytes.LastIndex(tail, []byte(key)); at >= 0 {
		return gjson.ParseBytes(tail[at+len(key):]).Str
	}
	return ""
}

// WriteAnswer prints a decision. It never prints "allow".
func (*Agent) WriteAnswer(out io.Writer, atPrompt bool, answer guard.Answer) error {
	output := hookinput.OutputOf(answer, atPrompt, "block")
	switch {
	case answer.Refuse && atPrompt:
		output.Specific = hookinput.Specific{Event: verdict.UserPromptSubmit, HideTheInput: true}
	case answer.Refuse && answer.TurnGoesOn:
		output = hookinput.Output{SystemMessage: output.SystemMessage}
		output.Specific = hookinput.Specific{Event: verdict.PreToolUse, Decision: "deny", Reason: guard.RefusalText}
	case answer.Refuse:
		output = hookinput.Output{Continue: new(false), StopReason: guard.RefusalText, SystemMessage: output.SystemMessage}
		output.Specific = hookinput.Specific{Event: verdict.PreToolUse, Decision: "deny", Reason: guard.RefusalText}
	case answer.Ask:
		// Where nobody can be asked the question reaches the model, so it says no more than this.
		const question = guard.NoticeLead + "it cannot be told whether you asked for this, or whether it was pushed."
		output.Specific = hookinput.Specific{Event: verdict.PreToolUse, Decision: "ask", Reason: question}
	}
	return output.Print(out)
}

// ReadTurn brings a reading up to date, and reports whether the transcript holds
// one of the awaited tool calls.
func (*Agent) ReadTurn(call guard.Call, r *guard.Reading, awaited ...string) (bool, error) {
	return transcript.ReadTurn(call.Transcript, r, awaited...)
}

// Question says where the answer about a call will be recorded.
func (*Agent) Question(call guard.Call) guard.Question {
	q := guard.Question{CallID: call.ID, Transcript: call.Transcript, TurnID: call.TurnID}
	if call.Subagent != "" {
		q.Transcript = filepath.Join(strings.TrimSuffix(call.Transcript, transcriptSuffix), "subagents", "agent-"+filepath.Base(call.Subagent)+transcriptSuffix)
	}
	if info, err := os.Stat(q.Transcript); err == nil {
		q.Offset = info.Size()
	}
	return q
}

// Approved reports whether the person has said yes to a question.
func (*Agent) Approved(q guard.Question) bool { return transcript.Approved(q) }

// LooksPushed recognises a push by its text. A program that drives a session may
// send any text as its own, and leaves no sign of it, so there nothing is recognised.
func (a *Agent) LooksPushed(call guard.Call) (guard.Push, bool) {
	if strings.HasPrefix(a.getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk") {
		return guard.Push{}, false
	}
	return transcript.LooksPushed(call.Prompt)
}

// speechByText says what a prompt's text alone makes of it, which may be nothing.
func speechByText(call guard.Call) guard.Speech {
	if push, looksSo := transcript.LooksPushed(call.Prompt); looksSo {
		return guard.Speech{Kind: guard.Pushed, Push: push}
	}
	if transcript.LooksOwn(call.Prompt) {
		return guard.Speech{Kind: guard.OwnWork}
	}
	return guard.Speech{}
}

// launchOf says how the session was started.
func (a *Agent) launchOf(pid int) (launch guard.Launch) {
	args, entrypoint := arguments(procs.System{}.Args(pid)), a.getenv("CLAUDE_CODE_ENTRYPOINT")
	launch.SavesNothing = isOn(a.getenv("CLAUDE_CODE_SKIP_PROMPT_HISTORY")) || args.firstOf("--no-session-persistence") != ""
	switch format, _ := args.value("--input-format"); {
	case format == "stream-json":
		launch.Prompts = guard.PromptStream
	case entrypoint == "sdk-cli" || args.firstOf("-p", "--print") != "":
		launch.Prompts = guard.OnePrompt
	}
	return launch
}

// startedBeforeGuard reports whether the session may have taken a prompt before the
// guard was in the user's settings.
func (a *Agent) startedBeforeGuard(pid int) bool {
	entry, err := a.ownEntry(pid)
	saved, statErr := os.Stat(userSettings(a.ownProfiles[0]))
	return err == nil && statErr == nil && saved.ModTime().UnixMilli() > entry.StartedAt
}

func (a *Agent) ownEntry(pid int) (consent.Registration, error) {
	return ReadEntry(filepath.Join(registryDir(a.ownProfiles[0]), strconv.Itoa(pid)+".json"))
}

// Queued reports whether a prompt has waited in the session's queue. What is typed
// during a turn is queued only after its hooks have run.
func (*Agent) Queued(call guard.Call) bool { return transcript.Queued(call.Transcript, call.Prompt) }

// PromptedAt is when the person last began a turn, in milliseconds since 1970.
func (a *Agent) PromptedAt(pid int) (at int64, known bool) {
	entry, err := a.ownEntry(pid)
	return entry.PromptedAt, err == nil
}

// HearsUnannounced reports whether messages can reach the session without its
// prompt hooks being run, as a teammate's do.
func (a *Agent) HearsUnannounced(pid int) bool {
	teams := filepath.Join(a.ownProfiles[0], "teams")
	names, err := file.Names(teams)
	if len(names) == 0 {
		return err != nil
	}
	return arguments(procs.System{}.Args(pid)).firstOf("--team-name") != "" || slices.ContainsFunc(names, func(name string) bool {
		t, _ := readTeam(filepath.Join(teams, name, "config.json"))
		return t.leadPID == pid && len(t.mates) > 0
	})
}

// ToolTimeout is how long the agent lets the guard hold a tool call.
func (a *Agent) ToolTimeout() time.Duration {
	f, _ := readSettingsFile(userSettings(a.ownProfiles[0]), settings.Own)
	return guardFormat.LongestHold(f.guard)
}
