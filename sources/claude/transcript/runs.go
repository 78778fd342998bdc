package transcript

// This file reads the many shapes in which the run of a hook is recorded.

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"interlock/model/text"
	"interlock/model/verdict"
)

func milliseconds(n float64) time.Duration {
	return time.Duration(max(min(n, 1e9), 0)) * time.Millisecond
}

func (p *parser) attachment(a *attachment) {
	_, subject, _ := strings.Cut(a.HookName, ":")
	run := verdict.Run{
		Topic: verdict.Topic{Event: name(a.HookEvent), Subject: name(subject)}, Firing: name(a.ToolUseID),
		At: p.at, Duration: milliseconds(a.DurationMS), Async: a.Type == "async_hook_response",
	}
	switch a.Type {
	case "hook_system_message", "hook_additional_context", "hook_stopped_continuation", "hook_permission_decision":
		return // what a run asked for, and no run
	case "hook_blocking_error":
		stderr, exited2 := strings.CutPrefix(a.Blocking.Error, "["+a.Blocking.Command+"]: ")
		p.addRun(verdict.Label(a.Blocking.Command), refusal(run, a.Blocking.Command, stderr, exited2))
		return
	case "hook_success", "hook_non_blocking_error", "async_hook_response":
		if a.ExitCode == nil || a.HookEvent == "" {
			p.ledger.Fail(fmt.Sprintf("a %s record has no exit status or no event", a.Type))
			break
		}
		a.readEnding(&run)
	case "hook_cancelled":
		// After a tool, a time-out is recorded without any particulars.
		run.Ending = verdict.Cancelled
		if *cmp.Or(a.TimedOut, new(a.Command == "")) {
			run.Ending = verdict.TimedOut
		}
	default:
		p.ledger.Fail(fmt.Sprintf("it holds a hook record of the unknown type %q", name(a.Type)))
	}
	p.addRun(verdict.Label(a.Command), run)
	// A refusal or a cancellation may cut the other hooks short. Stop has its summary.
	if run.Ending == verdict.Exited && run.Exit != 2 && !run.Async && run.Event != verdict.Stop {
		p.ledger.Fire(verdict.Firing{Topic: run.Topic, ID: run.Firing, Began: run.At.Add(-run.Duration), At: run.At})
	}
}

// readEnding completes a run that has come to its end.
func (a *attachment) readEnding(run *verdict.Run) {
	failed := a.Type == "hook_non_blocking_error"
	run.Ending, run.Exit, run.Line = verdict.Exited, *a.ExitCode, verdict.Parse(a.Stdout, a.Stderr)
	// For a request, the exit code is the HTTP status, and a failure names no command.
	run.Request = (failed && a.Command == "") || (a.Type == "hook_success" && run.Exit >= 200)
	if run.Request {
		run.Exit, run.NoStatus = 0, true
	}
	if failed {
		run.Exit = cmp.Or(run.Exit, 1) // as for output that Claude Code rejects
	}
	if _, url, named := strings.Cut(a.Stderr, " from http"); run.Request && named && failed {
		a.Command = "http" + strings.TrimSpace(url)
	}
	if run.Exit != 0 {
		stderr := strings.TrimPrefix(a.Stderr, "["+a.Command+"]: ")
		run.Fail(a.Command, strings.TrimPrefix(stderr, "Failed with non-blocking status code: "))
	} else if !run.Async {
		run.Succeed(a.Stdout)
	}
}

// refusal completes the run of a hook that has stopped something. said is its stderr
// if it exited 2, and else the reason in the JSON that it printed.
func refusal(run verdict.Run, command, said string, exited2 bool) verdict.Run {
	run.Ending = verdict.Exited
	said, _, _ = strings.Cut(said, "\nThis hook comes from the ") // The agent adds that for a plugin's.
	if !exited2 {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(said), "\n")
		run.Denied, run.Complaint = true, strings.Clone(text.Cut(firstLine, verdict.ReasonLimit))
		return run
	}
	// With onFailure, any failure blocks, and its exit status is not recorded.
	lead, stderr, _ := strings.Cut(said, "\n")
	failedClosed := strings.HasSuffix(lead, `blocking because onFailure is "block"`)
	if failedClosed {
		said = stderr
	}
	run.Exit, run.Line = 2, verdict.Parse("", said)
	run.Fail(command, said)
	if failedClosed {
		run.Accident, run.NoStatus = true, true
	}
	return run
}

// stopSummary is the one place where a silent success shows: a hook that has a
// duration here and no record of its own.
func (p *parser) stopSummary(r *record) {
	f := verdict.Firing{Topic: verdict.Topic{Event: verdict.Stop}, ID: name(r.ToolUseID), Began: p.at, At: p.at, Over: true}
	if r.HookInfos == nil {
		p.ledger.Fail("a stop_hook_summary record lists no hooks")
	}
	if r.HookInfos == nil || r.Sidechain {
		return
	}
	for _, info := range r.HookInfos[:min(len(r.HookInfos), verdict.MaxHooks)] {
		key := verdict.Key{Event: verdict.Stop, Label: verdict.Label(info.Command)}
		p.noteText(key.Label)
		f.Listed = append(f.Listed, key.Label)
		if info.DurationMS != nil && !p.ledger.Ran(key, f.ID) && !p.justBlocked(key, milliseconds(*info.DurationMS)) {
			p.addRun(key.Label, verdict.Run{
				Topic: f.Topic, Firing: f.ID, At: p.at, Duration: milliseconds(*info.DurationMS), Ending: verdict.Exited,
			})
		}
	}
	p.ledger.Fire(f)
}

// justBlocked reports whether the hook's latest record is a refusal in the very
// firing that is being summed up. A refusal carries no firing's id.
func (p *parser) justBlocked(key verdict.Key, took time.Duration) bool {
	runs := p.ledger.Series[key].Runs
	return len(runs) > 0 && (runs[len(runs)-1].Exit == 2 || runs[len(runs)-1].Denied) && runs[len(runs)-1].At.After(p.at.Add(-took))
}

// blocked keeps a refusal that is reported as prose. After the lead comes either
// "[command]: " and the hook's stderr, or only the reason that a hook gave as JSON.
func (p *parser) blocked(topic verdict.Topic, firing, prose, lead string) {
	if isGuardsRefusal(prose, lead) {
		return
	}
	_, said, _ := strings.Cut(prose, lead)
	command, stderr, exited2 := strings.Cut(strings.TrimPrefix(said, "["), "]: ")
	if exited2 && strings.HasPrefix(said, "[") {
		said = stderr
	} else {
		command, exited2 = "", false
	}
	if !exited2 && topic.Event == verdict.Stop {
		return // A record that names the hook follows.
	}
	p.addRun(verdict.Label(command), refusal(verdict.Run{Topic: topic, Firing: firing, At: p.at}, command, said, exited2))
}

const (
	preCompact        = "PreCompact"
	localOutput       = "<local-command-stdout>"
	compactionBlocked = "<local-command-stderr>Compaction blocked by PreCompact hook: "
)

// compactResult begins one hook's result within the output of /compact.
var compactResult = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\n(P(?:re|ost)Compact) \[(.*?)\] (completed successfully|failed)(?:: |$|\b)`)
})

// compacted keeps the runs that /compact lists in its own output.
func (p *parser) compacted(output string) {
	output = strings.NewReplacer("\x1b[2m", "", "\x1b[22m", "", "</local-command-stdout>", "").Replace(output)
	if !strings.HasPrefix(output, localOutput+"Compacted") {
		return
	}
	matches := compactResult().FindAllStringSubmatchIndex(output, verdict.MaxHooks)
	for i, at := range matches {
		end := len(output)
		if i+1 < len(matches) {
			end = matches[i+1][0]
		}
		command, said := output[at[4]:at[5]], output[at[1]:end]
		run := verdict.Run{Topic: verdict.Topic{Event: name(output[at[2]:at[3]]), Subject: "manual"}, At: p.at, Ending: verdict.Exited}
		if run.Event == preCompact { // It ran at the start, which may be minutes ago.
			run.At = cmp.Or(p.commandAt, p.at)
		}
		run.Line = verdict.Parse(said, "")
		switch failed := output[at[6]:at[7]] == "failed"; {
		case failed && said == "Hook cancelled":
			run.Ending = verdict.TimedOut
		case failed:
			run.Exit, run.NoStatus = 1, true
			run.Fail(command, said)
		default:
			run.Partial = true
		}
		p.addRun(verdict.Label(command), run)
	}
}
