package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/cmd/testrig/told"
	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/guard"
)

// recordedTurn is a stand-in for one agent, with the lines by which its transcript records a turn.
// In those, PROMPT, REPLY, COMMAND and ERROR stand for texts.
type recordedTurn struct {
	name, path string
	// setStatus is for an agent that keeps its status outside the transcript.
	setStatus                                   func(string)
	prompt, call, result, delegate, reply, fail []string
	// novel is a turn as a newer version might record it.
	novel []string
}

func (r recordedTurn) add(t *testing.T, texts *strings.Replacer, groups ...[]string) {
	t.Helper()
	for _, line := range slices.Concat(groups...) {
		testrig.Must(t, standin.Record(r.path, texts.Replace(line)))
	}
}

var asWritten = strings.NewReplacer()

func recordedByClaude(h *testrig.Home) recordedTurn {
	c := &chat{Home: h, agent: h.Agent("claude", "claude")}
	return recordedTurn{
		name: "claude", path: c.path(),
		setStatus: func(status string) {
			c.agent.Status = status
			testrig.Must(h.T, c.agent.Register())
		},
		prompt:   []string{`"type":"user","origin":{"kind":"human"},"message":{"content":"PROMPT"}`},
		call:     []string{`"type":"assistant","message":{"content":[{"type":"text","text":"REPLY"},{"type":"tool_use","id":"c","name":"Bash","input":{"command":"COMMAND"}}]}`},
		result:   []string{`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c","content":"REPLY"}]}`},
		delegate: []string{`"type":"assistant","message":{"content":[{"type":"tool_use","id":"d","name":"SendMessage","input":{"message":"PROMPT"}}]}`},
		reply:    []string{`"type":"assistant","message":{"stop_reason":"end_turn","content":[{"type":"text","text":"REPLY"}]}`},
		fail:     []string{`"type":"assistant","isApiErrorMessage":true,"apiErrorStatus":401,"message":{"content":[{"type":"text","text":"ERROR"}]}`},
		novel:    []string{`"kind":"prompt","text":"PROMPT"`},
	}
}

func recordedByCodex(h *testrig.Home) recordedTurn {
	o, err := standin.StartCodex(h.Dir, "codex", h.Path("codex"))
	testrig.Must(h.T, err)
	h.T.Cleanup(o.Kill)
	const event, item = `"type":"event_msg","payload":`, `"type":"response_item","payload":`
	return recordedTurn{
		name: "codex", path: o.Transcript, setStatus: func(string) {},
		prompt:   []string{event + `{"type":"task_started","turn_id":"1","turn_attribution":{"turn_trigger":"user"}}`, event + `{"type":"user_message","message":"PROMPT"}`},
		call:     []string{item + `{"type":"function_call","name":"exec_command","call_id":"c","arguments":"{\"cmd\":\"COMMAND\"}"}`},
		result:   []string{item + `{"type":"function_call_output","call_id":"c","output":"Process exited with code 0\nOutput:\nREPLY"}`},
		delegate: []string{item + `{"type":"function_call","name":"spawn_agent","call_id":"d","arguments":"{\"message\":\"PROMPT\"}"}`},
		reply:    []string{event + `{"type":"task_complete","last_agent_message":"REPLY"}`},
		fail:     []string{event + `{"type":"task_complete","error":{"message":"unexpected status 401 ERROR"}}`},
		novel:    []string{event + `{"type":"task_begun"}`},
	}
}

func recordedByGemini(h *testrig.Home) recordedTurn {
	o, err := standin.StartGemini(h.Dir, h.Path("gemini"))
	testrig.Must(h.T, err)
	h.T.Cleanup(o.Kill)
	call := guard.Call{Conversation: o.ID, Transcript: o.Transcript, Dir: h.Path("gemini")}
	testrig.Must(h.T, h.Place().Open(noOptions).Tie("gemini", &consent.Registration{PID: o.PID}, call, true))
	const shell = `"type":"gemini","content":"REPLY","toolCalls":[{"id":"c","name":"run_shell_command","args":{"command":"COMMAND"},"status":`
	return recordedTurn{
		name: "gemini", path: o.Transcript, setStatus: func(string) {},
		prompt:   []string{`"type":"user","content":[{"text":"PROMPT"}]`},
		call:     []string{shell + `"scheduled"}]`},
		result:   []string{shell + `"success","result":[{"functionResponse":{"response":{"output":"REPLY"}}}]}]`},
		delegate: []string{`"type":"gemini","toolCalls":[{"id":"d","name":"complete_task","args":{"result":"REPLY"},"status":"scheduled"}]`},
		reply:    []string{`"type":"gemini","content":"REPLY"`},
		fail:     []string{`"type":"error","content":"[API Error: 401 ERROR]"`},
		novel:    []string{`"type":"person"`},
	}
}

func withEachRecording(t *testing.T, test func(t *testing.T, h *testrig.Home, r recordedTurn)) {
	t.Parallel()
	for name, start := range map[string]func(*testrig.Home) recordedTurn{"claude": recordedByClaude, "codex": recordedByCodex, "gemini": recordedByGemini} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "codex" && runtime.GOOS != "linux" {
				testrig.Skip(t, "Codex's threads are listed only on Linux")
			}
			h := testrig.NewHome(t)
			test(t, h, start(h))
		})
	}
}

func TestMarkerWordsReachOnlyWhereTheyMay(t *testing.T) {
	withEachRecording(t, func(t *testing.T, h *testrig.Home, r recordedTurn) {
		h.Config(`on_attention = ["sh", "-c", '(env; echo "$INTERLOCK_CODE $0") >>"$HOME/alerts"', "{}"]` + "\n" + `alert_on = ["waiting", "done"]`)
		// Its prompt is long, so that a summary is saved.
		texts := strings.NewReplacer("PROMPT", strings.Repeat("zzprompt ", 40_000), "REPLY", "zzreply", "COMMAND", "echo zzcommand", "ERROR", "zzerror")
		watch, screen := h.Watch(), h.Console(160, 50)
		outputs := map[string]string{}
		look := func() {
			for _, command := range []string{"status", "status --json", "status --line", "status --prometheus", "log", "log --json", "hook list --json", "guard status", "doctor"} {
				output, _ := h.Try(strings.Fields(command)...)
				outputs[command] += output
			}
			outputs["timeline"] += h.Run("timeline", r.name) + h.Run("timeline", r.name, "--json")
		}
		r.setStatus("busy")
		r.add(t, texts, r.prompt, r.call)
		screen.See("│ echo zzcommand")
		look()
		r.add(t, texts, r.result, r.delegate)
		screen.See("✓ echo zzcommand", "2 calls").Press("v").See("zzcommand +✓ ok").Press(testrig.Esc)
		r.add(t, texts, r.reply)
		r.setStatus("idle")
		awaitAlerts(h, "done", 1)
		screen.See("✓ 1 done").Press("x").SeeNo("1 done")
		r.add(t, texts, r.prompt, r.fail)
		screen.See("│ zzerror", "Log in again")
		awaitAlerts(h, "api-error", 1)
		watch.Until("the error", func(s model.Snapshot) bool { return s.Totals().NeedYou == 1 })
		look()

		outputs["watch"], outputs["alerts"], outputs["console"] = watch.Output(), h.Read("alerts"), screen.Raw()
		testrig.Must(t, filepath.WalkDir(h.Place().StateDir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				outputs[path] = h.Read(path)
			}
			return nil
		}))
		allowed := map[string]string{"console": "zzcommand zzerror", "timeline": "zzcommand"}
		for name, output := range outputs {
			for _, marker := range []string{"zzprompt", "zzreply", "zzcommand", "zzerror"} {
				if strings.Contains(output, marker) != strings.Contains(allowed[name], marker) {
					t.Errorf("%s: whether it has %s is wrong:\n%.2000s", name, marker, output)
				}
			}
		}
	})
}

func TestABadTranscriptHidesNoRowAndSaysWhatIsMissing(t *testing.T) {
	withEachRecording(t, func(t *testing.T, h *testrig.Home, r recordedTurn) {
		c, header := &chat{Home: h}, h.Read(r.path)
		r.setStatus("busy")
		// rowSays is its turn's state, or else words of the reason why that is unknown.
		want := func(damage, rowSays, timelineEnds, warns string) {
			t.Helper()
			_ = os.Chtimes(r.path, time.Time{}, time.Now().Add(-time.Minute)) // Nothing is still being written.
			var row model.Session
			testrig.UntilWithin(t, 4*testrig.Patience, damage+": a row that says "+rowSays, func() bool {
				row = testrig.Session(h.Status(), r.name)
				return row.Lives && (string(row.Turn.State) == rowSays || (row.Turn.State == "" && strings.Contains(row.Unknown, rowSays)))
			})
			entries, warnings := h.Timeline(r.name)
			if !strings.HasSuffix(told.Words(entries), timelineEnds) || !regexp.MustCompile(warns).MatchString(warnings) {
				t.Errorf("%s: the timeline is\n%s\nwith the warnings %q", damage, told.Words(entries), warnings)
			}
			h.Write(r.path, header)
		}
		r.add(t, asWritten, r.prompt, r.call)
		c.add(r.path, `{"type":"user","mess`)
		want("a last line that is cut short", "running", "COMMAND: running", "last line .* is cut short")

		r.add(t, asWritten, r.prompt, r.call)
		c.add(r.path, "\x00\x00\x00ge\"}\n")
		want("a garbled line", "unknown, because", "COMMAND: running", "cut short or of an unknown shape")

		r.add(t, asWritten, r.prompt, r.call)
		h.Write(r.path, header+regexp.MustCompile(`(\d)T(\d)`).ReplaceAllString(strings.TrimPrefix(h.Read(r.path), header), "$1 $2"))
		if entries, warnings := h.Timeline(r.name); len(entries) > 0 || !strings.Contains(warnings, "unknown shape") {
			t.Errorf("with times of a newer shape, the timeline is %+v, with the warnings %q", entries, warnings)
		}
		h.Write(r.path, header)

		r.add(t, asWritten, r.novel)
		want("a newer shape", "unknown, because", "", "unknown shape|no turn that interlock can read")

		r.add(t, asWritten, r.prompt, r.call)
		r.add(t, strings.NewReplacer("REPLY", strings.Repeat("x", 100<<20)), r.result[:1])
		r.add(t, asWritten, r.delegate)
		want("a line of 100 MB", "running", ": running", "Earlier entries are missing")

		// A hole reads like 2 GB of one line, and takes no room on the disk.
		testrig.Must(t, os.Truncate(r.path, 2<<30))
		c.add(r.path, "\n")
		r.add(t, asWritten, r.prompt, r.call)
		screen := h.Console(80, 24).See(r.name).Press("v").See("Earlier entries are missing", "COMMAND").Press("?").See("A push is")
		screen.Press("q").Wait()
		if entries, _ := h.Timeline(r.name, "-n", "1"); len(entries) != 1 || entries[0].Outcome != activity.Running {
			t.Errorf("after 2 GB the timeline is %+v", entries)
		}

		testrig.Must(t, os.Remove(r.path))
		want("no transcript", "no transcript", "", "no transcript")
	})
}

func TestTheTimelineAndTheTurnCrossSSH(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	r := recordedByClaude(far.Home)
	command := "cat <<EOF\\n" + strings.Repeat("x", 5000) + "\\nEOF\\ngit reset --hard"
	r.setStatus("busy")
	r.add(t, strings.NewReplacer("COMMAND", command), r.prompt, r.call)
	near.Run("disarm", "claude", "--host", "far")
	entries, _ := near.Timeline("claude", "--host", "far", "--since", "1h")
	wantText(t, told.Words(entries), "prompt from you\nBash cat <<EOF⏎xxx", "3079 characters left out", "xxx⏎EOF⏎git reset --hard: running\ninterlock disarm, by ssh: done")
	wantText(t, near.Run("log", "claude", "--host", "far"), "disarm")
	wantText(t, near.Exits(1, "timeline", "nobody", "--host", "far"), "no session matches")

	screen := near.Console(120, 30, "--host", "far").See(`far +claude .*busy <1m +cat <<EOF⏎x`).Press("G").See("│ git reset --hard")
	screen.Press("v").See("Timeline of far:claude", `Bash +cat <<EOF.*running`)
	r.add(t, asWritten, r.result, r.reply)
	r.setStatus("idle")
	screen.See(`end +of the turn +✓ done`, "✓ 1 done").Press(testrig.Esc, "x").SeeNo("1 done")
	if row := testrig.Session(far.Status(), "claude"); row.Unseen || row.Turn.State != activity.Done {
		t.Errorf("there it is %+v", row)
	}
}

func TestTheLogTakesASessionAndATime(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api, web := h.Agent("api", "api"), h.Agent("web", "web")
	h.Write(filepath.Join(h.Place().StateDir, "audit.jsonl"), `{"v": 1, "time": "2020-01-01T00:00:00Z", "action": "halt", "name": "api"}`+"\n")
	h.Run("disarm", "api", "web")
	web.Exit()
	for args, want := range map[string]int{"": 3, "api": 2, fmt.Sprint(api.PID): 1, "web": 1, "--since 1h": 2, "api --since 1h": 1, "api -n 1": 1} {
		if got := h.Run(append([]string{"log", "--json"}, strings.Fields(args)...)...); strings.Count(got, "\n") != want {
			t.Errorf("log %s printed\n%s", args, got)
		}
	}
	wantText(t, h.Exits(2, "log", "--since", "0s"), "must be above zero")
	wantText(t, h.Exits(1, "log", "nobody"), "no session matches")
}
