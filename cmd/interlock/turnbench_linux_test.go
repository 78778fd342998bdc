package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/internal/child"
	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
)

func setBusy(h *testrig.Home, agents []*standin.Agent) {
	for _, a := range agents {
		a.Status = "busy"
		testrig.Must(h.T, a.Register())
	}
}

// BenchmarkTimeline lists the last 50 entries of a transcript of 500 MB, and of one of 1 MB.
// The target is at most twice as long from 500 MB as from 1 MB.
func BenchmarkTimeline(b *testing.B) {
	once(b, func() {
		h := testrig.NewHome(b)
		agents := crowd(h, nil, 2)
		(&chat{Home: h, agent: agents[1]}).addHalfAGigabyte()
		talk(h, agents, 1e6)
		syscall.Sync()
		var times [2]samples
		for n := range 202 {
			began := time.Now()
			entries, warnings := h.Timeline(agents[n%2].Name)
			times[n%2].add(time.Since(began))
			if len(entries) != 50 || warnings != "" {
				b.Fatalf("got %d entries, with %q", len(entries), warnings)
			}
		}
		compare(b, "ms", times[1].median(), "1MB", times[0].median())
	})
}

// BenchmarkCallToScreen times a call from its record to its row, among 40 busy sessions: after a
// pause, and while another session's transcript grows 100 times a second.
// The target is at most 300 ms.
func BenchmarkCallToScreen(b *testing.B) {
	for _, beside := range []string{"quiet", "busy"} {
		b.Run(beside, func(b *testing.B) {
			once(b, func() {
				h := testrig.NewHome(b)
				agents := crowd(h, nil, 40)
				setBusy(h, agents)
				screen, c, random := h.Console(120, 60).See("s00039.*healthy"), &chat{Home: h, agent: agents[1]}, rand.New(rand.NewPCG(1, 2))
				if other, t := (&chat{Home: h, agent: agents[2]}), newTalker(h); beside == "busy" {
					ctx, stop := context.WithCancel(b.Context())
					var growing sync.WaitGroup
					defer growing.Wait()
					defer stop()
					growing.Go(func() { child.Every(ctx, 10*time.Millisecond, func(time.Time) { other.add(other.path(), t.step()) }) })
				}
				var ours samples
				for i := range 41 {
					time.Sleep(time.Duration(520+random.IntN(250)) * time.Millisecond)
					var began time.Time
					shown := screen.When(fmt.Sprintf(`s00001 .* make-%d `, i), func() {
						began = time.Now()
						c.add(c.path(), stamped(`"type":"assistant","message":{"content":[{"type":"tool_use","id":"%d","name":"Bash","input":{"command":"make-%[1]d"}}]}`, i))
					})
					ours.add(shown.Sub(began))
					c.add(c.path(), stamped(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"%d"}]}`, i))
				}
				b.ReportMetric(ours.median(), "ms")
				b.ReportMetric(ours.at(1), "worst-ms")
			})
		})
	}
}

// atWork fills a home with 40 sessions whose transcripts have that size. Some are in the middle of a turn.
func atWork(h *testrig.Home, size, busy int) *testrig.Home {
	agents := crowd(h, nil, 40)
	talk(h, agents, size)
	setBusy(h, agents[:busy])
	return h
}

// BenchmarkStatusLineAgainstTheLastRelease gives each a home of its own, since each would
// replace the other's summaries.
//
// The other processes are a shell's children, or else each in a kernel session of its own, which
// has the environment of every one of them read.
// The target is at most 1.25 times the last release's CPU time, and 1.5 times beside 2,000 processes.
func BenchmarkStatusLineAgainstTheLastRelease(b *testing.B) {
	for _, others := range []struct{ name, script string }{
		{"alone", ""}, {"2000-children", "for i in $(seq 2000); do sleep 1000 & done;"}, {"2000-daemons", "for i in $(seq 2000); do setsid sleep 1000 & done;"},
	} {
		b.Run(others.name, func(b *testing.B) {
			once(b, func() {
				ours, released := atWork(testrig.NewHome(b), 1e6, 10), atWork(testrig.NewHome(b), 1e6, 10)
				crowded := testrig.NewHome(b).Isolated()
				crowded.Background(crowded.Program("bash", "-c", others.script+" echo started; wait")).Await("started")
				var times [2]samples
				for range 101 {
					times[0].add(cpuToEnd(b, ours.Command("status", "--line")))
					times[1].add(cpuToEnd(b, released.Program(testrig.SecondRelease.Binary(b), "status", "--line")))
				}
				compare(b, "cpu-ms", times[0].median(), "released", times[1].median())
			})
		})
	}
}
