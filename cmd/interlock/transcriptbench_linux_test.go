package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model/verdict"
)

// The lines of testdata/turn.jsonl, which are the real Claude Code's with gaps to fill.
const (
	promptLine = iota
	requestLine
	callLine
	startLine
	resultLine
	hookLine
	replyLine
)

// talker makes up a conversation, whose text is taken from our own source code.
type talker struct {
	lines  []string
	source string
	random *rand.Rand
	calls  int
}

func newTalker(h *testrig.Home) *talker {
	t := &talker{lines: strings.SplitAfter(h.Read(filepath.Join(testrig.Root(), "cmd/interlock/testdata/turn.jsonl")), "\n"), random: rand.New(rand.NewPCG(1, 2))}
	paths, _ := filepath.Glob(filepath.Join(testrig.Root(), "model/core/*.go"))
	for _, path := range paths {
		t.source += h.Read(path)
	}
	return t
}

func (t *talker) line(kind int, tool string, textSize int) string {
	var quoted strings.Builder
	encoder, from := json.NewEncoder(&quoted), t.random.IntN(len(t.source)-textSize)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode("x" + t.source[from:from+textSize])
	return strings.NewReplacer(`"@TEXT@"`, strings.TrimSpace(quoted.String()), "@ID@", fmt.Sprintf("toolu_%024d", t.calls),
		"@TOOL@", tool, "@TIME@", time.Now().UTC().Format("2006-01-02T15:04:05.000Z")).Replace(t.lines[kind])
}

// step is one call of a tool, with a result of 100 bytes to 25 KB. A hook runs after
// Bash, which is half of them. Every tenth step begins a new turn.
func (t *talker) step() (lines string) {
	if t.calls%10 == 0 {
		lines = t.line(replyLine, "", 800) + t.line(promptLine, "", 200)
	}
	tool := []string{"Bash", "Read", "Bash", "Edit", "Bash", "Grep"}[t.calls%6]
	t.calls++
	lines += t.line(requestLine, "", 0) + t.line(callLine, tool, 150) + t.line(startLine, tool, 150) + t.line(resultLine, tool, 100<<t.random.IntN(9))
	if tool == "Bash" {
		lines += t.line(hookLine, tool, 0)
	}
	return lines
}

// talk adds at least size bytes to the transcript of each agent, and gives the paths.
func talk(h *testrig.Home, agents []*standin.Agent, size int) (paths []string) {
	var lines strings.Builder
	for t := newTalker(h); lines.Len() < size; {
		lines.WriteString(t.step())
	}
	for _, agent := range agents {
		c := &chat{Home: h, agent: agent}
		c.add(c.path(), lines.String())
		paths = append(paths, c.path())
	}
	return paths
}

// cpuToEnd is the CPU time of a whole run.
func cpuToEnd(b *testing.B, cmd *exec.Cmd) time.Duration {
	testrig.Must(b, cmd.Run())
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// wantHealthy makes sure that what was measured has understood the transcripts.
func wantHealthy(h *testrig.Home, sessions int) {
	h.T.Helper()
	s := h.Status()
	for _, hook := range s.Hooks {
		if hook.Verdict == verdict.Healthy && len(hook.Recent) == verdict.History {
			sessions--
		}
	}
	if sessions != 0 {
		h.T.Fatalf("got %+v with %+v", s.Hooks, s.Problems)
	}
}

// The target of BenchmarkStatusLineBesideLongTranscripts is at most twice the CPU time without them.
func BenchmarkStatusLineBesideLongTranscripts(b *testing.B) {
	once(b, func() {
		with, without := testrig.NewHome(b), testrig.NewHome(b)
		talk(with, crowd(with, nil, 10), 30e6)
		crowd(without, nil, 10)
		testrig.Must(b, os.RemoveAll(without.Path(".claude/projects")))
		wantHealthy(with, 10)
		var ours, baseline samples
		for range 101 {
			ours.add(cpuToEnd(b, with.Command("status", "--line")))
			baseline.add(cpuToEnd(b, without.Command("status", "--line")))
		}
		compare(b, "cpu-ms", ours.median(), "without", baseline.median())
	})
}

// The target of BenchmarkFirstReadOfLongTranscripts is at most 10 times the CPU time of wc -l.
func BenchmarkFirstReadOfLongTranscripts(b *testing.B) {
	once(b, func() {
		h := testrig.NewHome(b)
		paths := talk(h, crowd(h, nil, 10), 30e6)
		var ours, wc samples
		for range 11 {
			testrig.Must(b, os.RemoveAll(filepath.Join(h.Place().StateDir, "summaries")))
			ours.add(cpuToEnd(b, h.Command("status", "--line")))
			wc.add(cpuToEnd(b, h.Program("wc", append([]string{"-l"}, paths...)...)))
		}
		wantHealthy(h, 10)
		compare(b, "cpu-ms", ours.median(), "wc", wc.median())
		b.ReportMetric(float64(len(paths))*30/(ours.median()/1000), "MB/cpu-s")
		b.ReportMetric(cpuToEnd(b, h.Program(testrig.ReleasedBinary(b), "status", "--line")).Seconds()*1000, "released-cpu-ms")
	})
}

// The target of BenchmarkFirstFrameAgainstBtop is to be no later than btop.
func BenchmarkFirstFrameAgainstBtop(b *testing.B) {
	testrig.Need(b, "btop")
	once(b, func() {
		h := testrig.NewHome(b).Desktop().Home
		crowd(h, nil, 40)
		var ours, btop, released samples
		for range 41 {
			ours.add(firstFrame(h, h.Command(), "s00039"))
			btop.add(firstFrame(h, h.Program("btop"), `Pid:(?s:.*)\d+/\d+`))
			released.add(firstFrame(h, h.Program(testrig.ReleasedBinary(b)), "s00039"))
		}
		compare(b, "ms", ours.median(), "btop", btop.median())
		b.ReportMetric(released.median(), "released-ms")
	})
}

// BenchmarkBusyTranscripts has this console and the last release's follow the same 40
// sessions at the same time, while 100 steps a second are added to their transcripts.
// The target is at most 1.25 times the last release's CPU.
func BenchmarkBusyTranscripts(b *testing.B) {
	once(b, func() {
		const window, every = 20 * time.Second, 10 * time.Millisecond
		h := testrig.NewHome(b)
		agents := crowd(h, nil, 40)
		talk(h, agents, 1e6)
		setBusy(h, agents)
		ours := h.Console(120, 60).See("s00039")
		released := h.OnTerminal(h.Program(testrig.SecondRelease.Binary(b)), 120, 60).See("s00039")
		time.Sleep(3 * time.Second)
		t, tick := newTalker(h), time.NewTicker(every)
		defer tick.Stop()
		began, ourStart, releasedStart := time.Now(), cpu(h, ours.PID), cpu(h, released.PID)
		for range window / every {
			<-tick.C
			c := &chat{Home: h, agent: agents[t.random.IntN(len(agents))]}
			c.add(c.path(), t.step())
		}
		percent := func(pid int, start time.Duration) float64 {
			return 100 * (cpu(h, pid) - start).Seconds() / time.Since(began).Seconds()
		}
		compare(b, "cpu-%", percent(ours.PID, ourStart), "released", percent(released.PID, releasedStart))
		b.ReportMetric(float64(t.calls)/time.Since(began).Seconds(), "appends/s")
	})
}
