package main

// These benchmarks compare the console with its last release, and with Claude Code's own list of sessions.

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/sources/procs"
)

// mostAboveTheRelease is the target for the first frame, idle CPU and memory.
const mostAboveTheRelease = 1.25

// compareWithTheRelease names a target that is missed. It fails nothing, since a busy machine can miss any.
func compareWithTheRelease(b *testing.B, unit string, ours, released float64) {
	reportBeside(b, unit, ours, "released", released)
	if ours > mostAboveTheRelease*released {
		b.Logf("MISSED: %s is to be at most %v times that of the last release", unit, mostAboveTheRelease)
	}
}

// reportBeside is compare for a benchmark that has several ratios.
func reportBeside(b *testing.B, unit string, ours float64, baseline string, theirs float64) {
	b.ReportMetric(ours, unit)
	b.ReportMetric(theirs, baseline+"-"+unit)
	b.ReportMetric(ours/theirs, unit+"-ratio")
}

// idleCost is that of a program and all that runs below it.
type idleCost struct{ cpuPercent, mebibytes float64 }

// measureIdle watches the programs for the same minute, once they have settled. It also gives the
// number of seconds in which the first of them has written anything.
func measureIdle(h *testrig.Home, screens ...*testrig.Screen) (costs []idleCost, secondsWithOutput int) {
	const seconds = 60
	time.Sleep(7 * time.Second)
	total := func(s *testrig.Screen) (used time.Duration, memory float64) {
		used, memory = cpu(h, s.PID), mebibytes(h, s.PID, "VmRSS")
		for _, p := range (procs.System{}).Descendants(s.PID) {
			used, memory = used+cpu(h, p.PID), memory+mebibytes(h, p.PID, "VmRSS")
		}
		return used, memory
	}
	before := make([]time.Duration, len(screens))
	for i, s := range screens {
		before[i], _ = total(s)
	}
	for range seconds {
		written := len(screens[0].Raw())
		if time.Sleep(time.Second); len(screens[0].Raw()) > written {
			secondsWithOutput++
		}
	}
	for i, s := range screens {
		used, memory := total(s)
		costs = append(costs, idleCost{100 * (used - before[i]).Seconds() / seconds, memory})
	}
	return costs, secondsWithOutput
}

// BenchmarkAgainstTheLastRelease gives each console a home of its own, so that each keeps a gate.
func BenchmarkAgainstTheLastRelease(b *testing.B) {
	for _, busy := range []int{0, 10} {
		b.Run(fmt.Sprint(busy, "-in-a-call"), func(b *testing.B) {
			once(b, func() {
				binaries := []string{testrig.Binary(b), testrig.SecondRelease.Binary(b)}
				var homes [2]*testrig.Home
				var frames [2]samples
				var consoles [2]*testrig.Screen
				for i := range homes {
					h, _ := testrig.NewHome(b).SessionBus()
					homes[i] = atWork(h.Desktop().Home, 1e5, busy)
				}
				for n := range 202 {
					i := (n + n/2) % 2 // Neither always goes first.
					frames[i].add(firstFrame(homes[i], homes[i].Program(binaries[i]), "s00039"))
				}
				for i, h := range homes {
					consoles[i] = h.OnTerminal(h.Program(binaries[i]), 160, 60).See("● OPEN", "s00039.*healthy")
				}
				costs, ticks := measureIdle(homes[0], consoles[:]...)
				compareWithTheRelease(b, "frame-ms", frames[0].median(), frames[1].median())
				compareWithTheRelease(b, "cpu-%", costs[0].cpuPercent, costs[1].cpuPercent)
				compareWithTheRelease(b, "MiB", costs[0].mebibytes, costs[1].mebibytes)
				if b.ReportMetric(float64(ticks), "seconds-with-output"); ticks > 1 {
					b.Log("MISSED: an idle console is to write only once a minute")
				}
			})
		})
	}
}

// BenchmarkAgainstClaudeAgents has both list the same ten real background sessions, which are
// done. The daemon that runs those counts for neither.
func BenchmarkAgainstClaudeAgents(b *testing.B) {
	once(b, func() {
		const sessions, allRows = 10, `job0(?s:.*)job9|job9(?s:.*)job0`
		box := testrig.NewHome(b).Sandbox()
		for i := range sessions {
			if said, status := box.RunToEnd("src/web", "claude", "--bg", "--name", fmt.Sprint("job", i), "hello"); status != 0 {
				b.Fatal(said)
			}
		}
		testrig.UntilWithin(b, 8*testrig.Patience, "all to be done", func() bool { return box.Status().Totals().Unseen == sessions })
		h := box.In("src/web")
		agents := func() *exec.Cmd { return h.Program("/usr/bin/env", "claude", "agents") }
		var ours, theirs samples
		for range 11 {
			ours.add(firstFrame(h, h.Command(), allRows))
			theirs.add(firstFrame(h, agents(), allRows))
			syscall.Sync()
		}
		costs, _ := measureIdle(h, h.Console(120, 60).See(allRows), h.OnTerminal(agents(), 120, 60).See(allRows))
		reportBeside(b, "frame-ms", ours.median(), "claude", theirs.median())
		reportBeside(b, "cpu-%", costs[0].cpuPercent, "claude", costs[1].cpuPercent)
		reportBeside(b, "MiB", costs[0].mebibytes, "claude", costs[1].mebibytes)
	})
}
