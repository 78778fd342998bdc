package main

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
)

// withoutShell is the guard on a new tool call. As with the real agent, the transcript
// has gained the call before it, and does not hold this one yet.
func (c *hooked) withoutShell() *exec.Cmd {
	c.add(c.path(), c.record())
	input, err := os.Open(c.Write("input", c.input()))
	testrig.Must(c.T, err)
	c.T.Cleanup(func() { input.Close() })
	cmd := c.As(c.agent).Command("guard", "hook", "claude", "tool")
	cmd.Stdin = input
	return cmd
}

// The target of BenchmarkGuard is at most 2.5 times an empty Go program.
func BenchmarkGuard(b *testing.B) {
	for _, name := range []string{"unarmed", "armed", "limits", "pushed", "huge"} {
		b.Run(name, func(b *testing.B) {
			once(b, func() {
				h := testrig.NewHome(b)
				c := newHooked(h, h.Agent("web", "src/web"))
				switch name {
				case "pushed":
					c.add(c.path(), pushedRecord)
					fallthrough
				case "armed":
					h.Run("arm", "web")
				case "limits":
					h.Config("[limits]\ncalls = 100000\nminutes = 600\nrepeats = 100000\n")
				case "huge":
					c.addHalfAGigabyte()
					c.add(c.path(), typedRecord)
				}
				first := c.call()
				c.want("", first)
				b.ReportMetric(time.Since(first.Began).Seconds()*1000, "first-ms")
				compareWithEmpty(b, c.As(c.agent), c.withoutShell)
			})
		})
	}
}

// The target of BenchmarkResume is at most 10 ms, for a step too.
func BenchmarkResume(b *testing.B) { benchmarkRelease(b, model.Unhalt, "resume") }
func BenchmarkStep(b *testing.B)   { benchmarkRelease(b, model.Step, "step") }

// benchmarkRelease times an action that lets a held call go on, until that call's guard has exited.
func benchmarkRelease(b *testing.B, verb model.Verb, command string) {
	once(b, func() {
		h := testrig.NewHome(b)
		c := newHooked(h, h.Agent("web", "src/web"))
		c.want("", c.call())
		local, web := h.Place().Open(noOptions), []model.Target{{Name: string(c.agent.Key())}} // The console names a session by its id.
		hold := func() *testrig.Process {
			local.Do(model.Action{Verb: model.Halt, Targets: web})
			p := h.Background(c.withoutShell())
			c.awaitHeld(1)
			time.Sleep(100 * time.Millisecond)
			return p
		}
		var fromConsole, fromCommand samples
		for range 51 {
			p, began := hold(), time.Now()
			go local.Do(model.Action{Verb: verb, Targets: web})
			p.Wait()
			fromConsole.add(time.Since(began))
			time.Sleep(20 * time.Millisecond)

			p = hold()
			release := h.Start(command, "web")
			p.Wait()
			fromCommand.add(time.Since(release.Began))
			release.Wait()
		}
		b.ReportMetric(fromConsole.median(), "console-ms")
		b.ReportMetric(fromConsole.at(0.9), "console-p90-ms")
		b.ReportMetric(fromCommand.median(), "command-ms")

		p := hold()
		time.Sleep(time.Second)
		before := cpu(h, p.PID)
		time.Sleep(20 * time.Second)
		b.ReportMetric(float64((cpu(h, p.PID) - before).Microseconds()), "waiting-cpu-µs")
	})
}
