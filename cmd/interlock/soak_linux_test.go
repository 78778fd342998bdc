package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
)

// BenchmarkSoak churns for -benchtime under a console that keeps the gate and
// shows a host, and logs what the console holds each minute.
func BenchmarkSoak(b *testing.B) {
	d := testrig.NewHome(b).Desktop()
	far := d.Serve("far", testrig.NewHome(b))
	crowd(far.Home, nil, 4)
	d.Config(d.SSHConfig())
	agents := crowd(d.Home, nil, 40)
	// The runtime lists its goroutines, so the binary needs no debugging aid.
	cmd := d.With("GODEBUG=schedtrace=2000,scheddetail=1").Command("--host", "far")
	trace, err := os.Create(d.Path("trace"))
	testrig.Must(b, err)
	defer trace.Close()
	cmd.Stderr = trace
	screen := d.OnTerminal(cmd, 120, 40).See("● OPEN")
	local, session, random := d.Place().Open(noOptions), d.SessionObject("2"), rand.New(rand.NewPCG(1, 0))
	live := regexp.MustCompile(`(?m)^  G\d+: status=[0-57-9]`)

	began, reported, steps := time.Now(), 0, 0
	for b.Loop() {
		at := random.IntN(len(agents))
		c := &chat{Home: d.Home, agent: agents[at], calls: steps}
		switch steps++; random.IntN(10) {
		case 0: // an agent ends, either way, and another starts in a new project
			if steps%2 == 0 {
				c.agent.Exit()
			}
			c.agent.Kill()
			local.Do(model.Action{Verb: model.Reap})
			os.Remove(c.agent.EntryPath())
			os.Remove(c.path())
			agents[at] = d.Agent(fmt.Sprint("n", steps), fmt.Sprint("src/n", steps))
		case 1, 2:
			local.Do(model.Action{Verb: []model.Verb{model.Arm, model.Disarm}[steps%2], Targets: []model.Target{{Name: c.agent.Name}}})
		case 3:
			testrig.Must(b, session.Call(testrig.Logind+".Session.SetLockedHint", 0, steps%2 == 0).Err)
		case 4:
			local.Do(model.Action{Verb: []model.Verb{model.Pause, model.Resume}[steps%2]})
		case 5:
			screen.Press([]string{"1", "2", "3", "4", "5", "j", "k", "s"}[random.IntN(8)])
		case 6:
			if steps%20 == 0 {
				far.Cut()
				far.Mend()
			}
		default:
			c.add(c.path(), c.tool([]string{saysHealthy, saysMute}[steps%2]))
		}
		time.Sleep(50 * time.Millisecond)
		if minute := int(time.Since(began).Minutes() + 0.02); minute > reported {
			reported = minute
			dumps := strings.Split(d.Read("trace"), "SCHED")
			descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", screen.PID))
			fmt.Printf("minute %2d: %5d changes, %.1f MiB, %d goroutines, %d descriptors\n",
				minute, steps, mebibytes(d.Home, screen.PID, "VmRSS"), len(live.FindAllString(dumps[len(dumps)-2], -1)), len(descriptors))
		}
	}
}
