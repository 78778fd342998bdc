package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/internal/hookrun"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/verdict"
)

func hookInput(session, event string) string {
	return fmt.Sprintf(`{"session_id":%q,"cwd":"/","hook_event_name":%q,"prompt":"private input"}`, session, event)
}

// runHook runs cmd as an agent does, and tells how it ended as os.ProcessState does.
func runHook(h *testrig.Home, cmd *exec.Cmd, input string) (stdout, stderr, end string) {
	h.T.Helper()
	var out, errOut bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &errOut
	h.Background(cmd).Wait()
	return out.String(), errOut.String(), strings.TrimSuffix(cmd.ProcessState.String(), " (core dumped)")
}

func script(h *testrig.Home, name, content string) string {
	h.T.Helper()
	// Through another process, since a fork in a parallel test could inherit our
	// descriptor and make the file too busy to run.
	source := h.Write(name+".txt", content)
	testrig.Must(h.T, exec.Command("install", "-m", "755", source, h.Path(name)).Run())
	return h.Path(name)
}

func verdictLines(output string) (lines []string) {
	for line := range strings.Lines(output) {
		if rest, ok := strings.CutPrefix(line, "[RELAY] VERDICT="); ok {
			lines = append(lines, strings.TrimSuffix(rest, "\n"))
		}
	}
	return lines
}

// TestEveryAccidentLeavesOneVerdict is the contract of the helper and the wrapper.
func TestEveryAccidentLeavesOneVerdict(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "bash", "dash")
	const (
		source         = ". ./helper.sh\n"
		upgrade        = source + "relay_verdict_set HEALTHY ok\n"
		healthy        = `HEALTHY reason="ok"`
		upgradeIfUnset = `if [ "$RELAY_VERDICT" != MUTE ]; then relay_verdict_set HEALTHY ok; fi`
		unset          = `CANNOT-JUDGE reason="the hook set no verdict"`
	)
	withdrawn := func(how string) string {
		return `CANNOT-JUDGE reason="the hook ` + how + ` after its check had passed"`
	}
	// own is the hook's verdict. Where there is none, added is the wrapper's, which
	// it gives an agent only after exit 0.
	accidents := []struct {
		name, body, end, own, added string
		recorded                    verdict.Word
	}{
		{"normal exit", upgrade, "exit status 0", healthy, "", "HEALTHY"},
		{"detail", source + `relay_verdict_set MUTE 'a "b"' ' db="x"'`, "exit status 0", `MUTE reason="a "b"" db="x"`, "", "MUTE"},
		{"early exit", source + "exit 0\nrelay_verdict_set HEALTHY ok", "exit status 0", unset, "", "CANNOT-JUDGE"},
		{"set -e", "set -eu\n" + upgrade + "false\necho on", "exit status 1", withdrawn("exited 1"), "", "FAILED"},
		{"later syntax error", upgrade + "if then\n", "exit status 2", withdrawn("exited 2"), "", "FAILED"},
		{"missing command", upgrade + "no-such-command", "exit status 127", withdrawn("exited 127"), "", "FAILED"},
		{"crash after the upgrade", upgrade + "exit 3", "exit status 3", withdrawn("exited 3"), "", "FAILED"},
		{"crash after bad news", source + "relay_verdict_set MUTE x\nexit 1", "exit status 1", `MUTE reason="x"`, "", "FAILED"},
		{"SIGTERM", upgrade + "kill -TERM $$\necho on", "signal: terminated", withdrawn("got SIGTERM"), "", "FAILED"},
		{"SIGHUP", upgrade + "kill -HUP $$\necho on", "signal: hangup", withdrawn("got SIGHUP"), "", "FAILED"},
		{"SIGUSR1", upgrade + "kill -USR1 $$\necho on", "signal: user defined signal 1", withdrawn("got SIGUSR1"), "", "FAILED"},
		{"SIGSEGV", upgrade + "ulimit -c 0\nkill -SEGV $$\necho on", "signal: segmentation fault", withdrawn("got SIGSEGV"), "", "FAILED"},
		{"a real-time signal", upgrade + "kill -34 $$\necho on", "signal: signal 34", withdrawn("got SIG34"), "", "FAILED"},
		{"sourced twice", upgrade + source, "exit status 0", healthy, "", "HEALTHY"},
		{"sourced in a subshell", upgrade + "(" + source + ")", "exit status 0", healthy, "", "HEALTHY"},
		{"set in a pipeline", upgrade + "true | relay_verdict_set MUTE piped", "exit status 0", `MUTE reason="piped"`, "", "MUTE"},
		{"set after a pipeline", source + "true | relay_verdict_set MUTE piped\nrelay_verdict_set HEALTHY ok", "exit status 0", healthy, "", "HEALTHY"},
		{"refusal", source + "echo 'lib.sh: line 3: syntax error' >&2\nexit 2", "exit status 2", unset, "", "BLOCKED"},
		{"assigned", upgrade + `RELAY_VERDICT=MUTE RELAY_VERDICT_REASON=why RELAY_VERDICT_DETAIL=' db="x"'`, "exit status 0", `MUTE reason="why" db="x"`, "", "MUTE"},
		{"read before the upgrade", "set -u\n" + source + "relay_verdict_set MUTE x\n" + upgradeIfUnset, "exit status 0", `MUTE reason="x"`, "", "MUTE"},
		{"read, and upgraded", "set -u\n" + source + upgradeIfUnset, "exit status 0", healthy, "", "HEALTHY"},
		{"assigned after a pipeline", source + "true | relay_verdict_set HEALTHY ok\nRELAY_VERDICT=MUTE RELAY_VERDICT_REASON=x", "exit status 0", `MUTE reason="x"`, "", "MUTE"},
		{"inherited", "RELAY_VERDICT=HEALTHY\n" + source, "exit status 0", unset, "", "CANNOT-JUDGE"},
		{"emitted by its own trap", upgrade + "trap relay_emit_verdict EXIT", "exit status 0", healthy, "", "HEALTHY"},
		{"backslash", source + `relay_verdict_set MUTE 'C:\new\cut %s'`, "exit status 0", `MUTE reason="C:\new\cut %s"`, "", "MUTE"},
		{"SIGKILL", upgrade + "kill -KILL $$", "signal: killed", "", "", "FAILED"},
		{"exec", upgrade + "exec true", "exit status 0", "", "exited 0", "CANNOT-JUDGE"},
		{"own EXIT trap", upgrade + "trap : EXIT", "exit status 0", "", "exited 0", "CANNOT-JUDGE"},
		{"stdout redirected", upgrade + "exec >/dev/null", "exit status 0", "", "exited 0", "CANNOT-JUDGE"},
		{"missing helper", "command . ./gone.sh\nrelay_verdict_set HEALTHY ok", "exit status 127", "", "", "FAILED"},
		{"earlier syntax error", "if then\n" + upgrade, "exit status 2", "", "", "FAILED"},
		{"plain trap, then a crash", "trap 'echo \"[RELAY] VERDICT=HEALTHY reason=\\\"ok\\\"\"' EXIT\nexit 1", "exit status 1", healthy, "", "FAILED"},
	}
	for _, shell := range []string{"bash", "dash"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t).With("XDG_RUNTIME_DIR=")
			h.Write("helper.sh", h.Run("hook", "shell"))
			for _, a := range accidents {
				path, own, added := h.Write("hook.sh", a.body+"\n"), "", []string(nil)
				if a.own != "" {
					own = "[RELAY] VERDICT=" + a.own + "\n"
				} else if a.added != "" {
					added = []string{`CANNOT-JUDGE reason="the hook ` + a.added + ` without a verdict"`}
				}
				stdout, alone, end := runHook(h, h.Program(shell, path), "")
				if stdout != own || end != a.end || verdictLines(alone) != nil {
					t.Errorf("%s, alone: %s, printed %q and %q", a.name, end, stdout, alone)
				}
				stdout, stderr, end := runHook(h, h.Command("hook", "run", "--name", a.name, "--", shell, path), hookInput("s", "Stop"))
				if stdout != own || end != a.end || !strings.HasPrefix(stderr, alone) || !slices.Equal(verdictLines(stderr[len(alone):]), added) {
					t.Errorf("%s, wrapped: %s, printed %q and %q", a.name, end, stdout, stderr)
				}
			}
			s := h.Status()
			for _, a := range accidents {
				if got := hookNamed(s, a.name); !slices.Equal(got.Recent, []verdict.Word{a.recorded}) || got.Healthy != (a.recorded == "HEALTHY") {
					t.Errorf("%s: recorded %+v", a.name, got)
				}
			}
			if left, _ := filepath.Glob(h.Path(".relay-verdict*")); left != nil {
				t.Errorf("left %v", left)
			}
			h.Write("hook.sh", "RELAY_VERDICT_STREAM=stderr\n"+upgrade+"echo {}")
			if stdout, stderr, _ := runHook(h, h.Program(shell, "hook.sh"), ""); stdout != "{}\n" || stderr != "[RELAY] VERDICT="+healthy+"\n" {
				t.Errorf("on stderr: printed %q and %q", stdout, stderr)
			}
		})
	}
	t.Run("cannot start", func(t *testing.T) {
		t.Parallel()
		h := testrig.NewHome(t)
		for path, want := range map[string][2]string{
			script(h, "interpreter.sh", "#!/no/such/shell\n"): {"the interpreter on its #! line does not exist", "exit status 127"},
			h.Path("gone.sh"):       {"no such file or directory", "exit status 127"},
			h.Write("plain.sh", ""): {"permission denied", "exit status 126"},
		} {
			stdout, stderr, end := runHook(h, h.Command("hook", "run", path), hookInput("s", "Stop"))
			if stdout != "" || end != want[1] || hookNamed(h.Status(), filepath.Base(path)).Verdict != verdict.Failed ||
				stderr != "interlock: "+path+" cannot be run: "+want[0]+"\n" {
				t.Errorf("%s: %s, printed %q and %q", path, end, stdout, stderr)
			}
		}
	})
}

func hookNamed(s model.Snapshot, name string) model.Hook {
	if i := slices.IndexFunc(s.Hooks, func(h model.Hook) bool { return h.Name == name }); i >= 0 {
		return s.Hooks[i]
	}
	return model.Hook{}
}

func TestWrapperPassesBytesThroughAndKeepsNone(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).With("API_KEY=private variable")
	binary := make([]byte, 6<<20)
	_, _ = rand.Read(binary)
	huge := `{"session_id":"s","hook_event_name":"Huge","tool_response":"` + strings.Repeat("private ", 700_000) + `"}`
	for _, input := range []string{"", "\ufeff" + hookInput("s", "BOM") + "\r\nmore", string(binary), huge} {
		stdout, stderr, end := runHook(h, h.Command("hook", "run", "sh", "-c", `cat; printf %s "$API_KEY" >&2`, "private argument"), input)
		if stdout != input || end != "exit status 0" || !strings.HasPrefix(stderr, "private variable\n[RELAY] VERDICT=CANNOT-JUDGE") {
			t.Errorf("%.40q: %s, %d bytes back, and %q", input, end, len(stdout), stderr)
		}
	}
	var events []string
	for _, hook := range h.Status().Hooks {
		events = append(events, hook.Event)
	}
	if slices.Sort(events); !slices.Equal(events, []string{"(no event)", "BOM", "Huge"}) {
		t.Errorf("recorded %q", events)
	}
	paths, _ := h.Place().HookRuns().List()
	for _, path := range paths {
		if strings.Contains(h.Read(path), "private") {
			t.Errorf("kept %s", h.Read(path))
		}
	}
}

// waitingHook starts a wrapped hook whose input stays open, and waits until it runs.
func waitingHook(h *testrig.Home, input, body string) *testrig.Process {
	h.T.Helper()
	cmd := h.Command("hook", "run", "--name", "slow", "sh", "-c", body+"echo $$ >pid; echo ready; read a; read b")
	stdin, err := cmd.StdinPipe()
	testrig.Must(h.T, err)
	_, err = fmt.Fprintln(stdin, input)
	testrig.Must(h.T, err)
	p := h.Background(cmd)
	p.Await("ready")
	return p
}

func TestAKilledWrapperIsMissingAtOnce(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config("hooks.grace_seconds = 600\n")
	api := h.Agent("api", "api")
	stream, p := h.Watch(), waitingHook(h, hookInput(api.SessionID, "Stop"), "")
	stream.Until("the start", func(s model.Snapshot) bool { return hookNamed(s, "slow").Reason == "it is running" })
	p.Signal(syscall.SIGKILL)
	s := stream.Until("the debt", func(s model.Snapshot) bool { return hookNamed(s, "slow").Verdict == verdict.Missing })
	if got := hookNamed(s, "slow").Session; got != string(api.Key()) {
		t.Errorf("filed under %q", got)
	}
	h.Exits(1, "status", "--check")
	h.AwaitGone(h.PIDs("pid")...)
}

func TestAHookThatIsToldToStopIsNeverHealthy(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	p := waitingHook(h, "", `trap 'echo "[A] VERDICT=HEALTHY"; exit 0' TERM;`)
	p.Signal(syscall.SIGTERM)
	if status, got := p.Wait(), hookNamed(h.Status(), "slow"); status != 0 || got.Verdict != verdict.Failed || got.Said.Word != verdict.Healthy {
		t.Errorf("exit status %d, recorded %+v", status, got)
	}
}

func TestAStoppedRunCountsFromTheStartOfItsProcess(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells when a process began to less than a second")
	}
	h := testrig.NewHome(t)
	runHook(h, h.Program("sh", "-c", `sleep 1; exec "$0" hook run --name late -- sh -c 'kill -TERM $$'`, testrig.Binary(t)), hookInput("s", "Stop"))
	if got := hookNamed(h.Status(), "late"); got.DurationMS < 900 {
		t.Errorf("the second before the wrapper began is not counted: %+v", got)
	}
}

func TestAHooksBackgroundChildKeepsItsPipeAndDelaysNothing(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	testrig.Must(t, syscall.Mkfifo(h.Path("go"), 0o600))
	release, err := os.OpenFile(h.Path("go"), os.O_RDWR, 0)
	testrig.Must(t, err)
	defer release.Close()
	cmd := h.Command("hook", "run", "sh", "-c", `(read a <go; echo late) & echo '[A] VERDICT=HEALTHY'`)
	cmd.Stdout, err = os.Create(h.Path("out"))
	testrig.Must(t, err)
	if status := h.Background(cmd).Wait(); status != 0 || !hookNamed(h.Status(), "sh").Healthy {
		t.Errorf("exit status %d, recorded %+v", status, h.Status().Hooks)
	}
	fmt.Fprintln(release)
	testrig.Until(t, "the child's output", func() bool { return h.Read("out") == "[A] VERDICT=HEALTHY\nlate\n" })
}

func TestAHooksBackgroundChildGetsAllOfItsInput(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	for _, size := range []int{100, 1 << 20, 6 << 20} {
		name := fmt.Sprint("got-", size)
		input := `{"hook_event_name":"Stop","text":"` + rand.Text() + strings.Repeat("x", size) + "\"}\x00\n"
		cmd := h.Command("hook", "run", "sh", "-c", `exec 3<&0; (until [ -e $0.go ]; do sleep 0.02; done; cat <&3 >$0.part; mv $0.part $0) >/dev/null 2>&1 &`, name)
		agentsEnd, err := os.Open(h.Write(name+".in", input))
		testrig.Must(t, err)
		cmd.Stdin = agentsEnd
		if status := h.Background(cmd).Wait(); status != 0 {
			t.Fatalf("exit status %d", status)
		}
		agentsEnd.Close()
		h.Write(name+".go", "")
		testrig.Until(t, "the child's copy", func() bool { return h.Exists(name) })
		if got := h.Read(name); got != input {
			t.Errorf("the child got %d of %d bytes", len(got), len(input))
		}
	}
}

func TestTheWrapperAddsNothingThatAnAgentWouldActOn(t *testing.T) {
	t.Parallel()
	const (
		line = `[RELAY] VERDICT=CANNOT-JUDGE reason="the hook exited 0 without a verdict"` + "\n"
		deny = `{"decision":"deny","reason":"no"}`
	)
	h := testrig.NewHome(t)
	gemini, unrecorded := h.With("GEMINI_SESSION_ID=s"), h.With("HOME=")
	for _, c := range []struct {
		home                         *testrig.Home
		stream, body, stdout, stderr string
	}{
		{h, "stderr", "true", "", line},
		{h, "stderr", "echo no >&2; exit 2", "", "no\n"},
		{h, "stderr", "exit 2", "", ""},
		{h, "stderr", "exit 1", "", ""},
		{h, "stdout", "echo '" + deny + "'", deny + "\n", line},
		{h, "stdout", "echo text", "text\n" + line, ""},
		{unrecorded, "stderr", "exit 2", "", ""},
		{gemini, "stderr", "true", "", ""},
		{gemini, "stderr", "echo '" + deny + "' >&2", "", deny + "\n"},
		{gemini, "stdout", "exit 3", "", ""},
		{gemini, "stderr", "echo {}", "{}\n", line},
	} {
		stdout, stderr, _ := runHook(h, c.home.Command("hook", "run", "--stream", c.stream, "sh", "-c", c.body), hookInput("s", "PreToolUse"))
		if stdout != c.stdout || stderr != c.stderr {
			t.Errorf("%s, on %s: printed %q and %q", c.body, c.stream, stdout, stderr)
		}
	}
}

// BenchmarkHookWrapper runs one hook bare and wrapped, in turn.
// The target is to add at most 5 ms.
func BenchmarkHookWrapper(b *testing.B) {
	h := testrig.NewHome(b)
	h.Write("helper.sh", hookrun.Shell)
	hook := script(h, "hook.sh", "#!/bin/sh\n. ./helper.sh\nrelay_verdict_set HEALTHY ok\n")
	input := h.Read(filepath.Join(testrig.Root(), "cmd/interlock/testdata/hook-input/PostToolUse.json"))
	binary := testrig.Binary(b)
	var times [2][]float64
	for b.Loop() {
		for i, cmd := range []*exec.Cmd{h.Program(hook), h.Program(binary, "hook", "run", "--", hook)} {
			cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &bytes.Buffer{}, &bytes.Buffer{}
			began := time.Now()
			testrig.Must(b, cmd.Run())
			times[i] = append(times[i], time.Since(began).Seconds()*1000)
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	bare, wrapped := times[0][len(times[0])/2], times[1][len(times[1])/2]
	b.ReportMetric(bare, "bare-ms")
	b.ReportMetric(wrapped, "wrapped-ms")
	b.ReportMetric(wrapped-bare, "added-ms")
}
