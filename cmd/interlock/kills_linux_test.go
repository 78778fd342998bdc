package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/token"
)

// atEachStep kills a writer at each of its steps in turn, and last lets it finish.
// arrange gives its arguments; inspect is told whether it finished.
func atEachStep(h *testrig.Home, arrange func() []string, inspect func(finished bool)) {
	h.T.Helper()
	for n := 1; ; n++ {
		cmd := h.Command(arrange()...)
		if input, err := os.Open(h.Path("stdin")); err == nil {
			cmd.Stdin = input
			defer input.Close()
		}
		killed, err := testrig.KillAtStep(cmd, n, nil)
		if errors.Is(err, syscall.EPERM) {
			testrig.Skip(h.T, "needs ptrace")
		}
		testrig.Must(h.T, err)
		if inspect(!killed); h.T.Failed() {
			h.T.Fatalf("after step %d", n)
		}
		if !killed {
			if h.T.Log(n-1, "steps"); n < 4 {
				h.T.Error("so few steps prove nothing")
			}
			return
		}
	}
}

func TestKillingAWriterOfArmFilesAtEachStep(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		before, verb string
		from, to     consent.State
	}{
		{"disarm", "arm", consent.Disarmed, consent.Armed},
		{"arm", "disarm", consent.Armed, consent.Disarmed},
		{"reset", "disarm", consent.Auto, consent.Disarmed},
		{"disarm", "reset", consent.Disarmed, consent.Auto},
		{"disarm", "first-connect", consent.Disarmed, consent.Disarmed},
		{"disarm", "reap", consent.Disarmed, consent.Disarmed},
	} {
		t.Run(tc.before+" "+tc.verb, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			h.AutoArm("src")
			hook := h.As(h.Agent("api", "src"))
			old := h.Unregistered("old", "old", h.NewSocketPath())
			h.As(old).Run("arm")
			stale := h.Read(h.ArmPath(old.Key()))
			old.Exit()
			atEachStep(hook, func() []string {
				hook.Run("reset")
				hook.Run(tc.before)
				h.Write(h.ArmPath(old.Key()), stale)
				return []string{tc.verb}
			}, func(finished bool) {
				s := h.Status()
				if got := testrig.Session(s, "api").Consent; got != tc.to && (finished || got != tc.from) {
					t.Errorf("consent is %s", got)
				}
				if h.Run("reap"); len(s.Problems) > 0 || testrig.Session(s, "old").Armed || len(h.Status().Sessions) != 1 {
					t.Errorf("it left %+v", s)
				}
			})
		})
	}
}

func TestKillingAPauseAtEachStep(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	atEachStep(h, func() []string {
		h.Run("capture", "resume")
		h.Run("capture", "pause", "--for", "1h")
		return []string{"capture", "pause"}
	}, func(finished bool) {
		if holds := h.Status().Capture.Holds; len(holds) != 1 || (finished && !holds[0].Until.IsZero()) {
			t.Errorf("the holds are %+v", holds)
		}
	})
}

func TestKillingACommitAtEachStep(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	out, err := os.MkdirTemp("/dev/shm", "il") // another file system, which takes the most steps
	testrig.Must(t, err)
	defer os.RemoveAll(out)
	atEachStep(k.Home, func() []string {
		os.Remove(out + "/frame")
		k.opens()
		return []string{"capture", "commit", k.ticket(), k.Write("src", "whole"), out + "/frame"}
	}, func(finished bool) {
		if got := k.Read(out + "/frame"); got != "whole" && (finished || k.Exists(out+"/frame") || k.Read("src") != "whole") {
			t.Errorf("published %q, and left %q", got, k.Read("src"))
		}
	})
	if left, _ := os.ReadDir(out); len(left) != 1 {
		t.Errorf("the last commit did not clear away %v", left)
	}
}

func TestKillingATokenClearAtEachStep(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "api")
	const file, live = "api/.claude/protected-action-approvals.json", `{"approvals":{"A":{"status":"approved","expires_timestamp":32503680000000}}}`
	atEachStep(h, func() []string {
		os.Remove(h.Path(file + ".lock"))
		return []string{"token", "clear", h.Write(file, live)}
	}, func(finished bool) {
		for _, got := range h.Status().Tokens {
			if got.Path == h.Path(file) && got.State != token.Empty && (finished || h.Read(file) != live) {
				t.Errorf("it is %s: %q", got.State, h.Read(file))
			}
		}
	})
}

func TestKillingTheHookWrapperAtEachStep(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api, round := h.Agent("api", "api"), 0
	h.Write("stdin", fmt.Sprintf(`{"session_id":%q,"hook_event_name":"Stop"}`, api.SessionID))
	atEachStep(h.As(api), func() []string {
		round++
		return []string{"hook", "run", "--name", fmt.Sprint("hook", round), "--", "sh", "-c", fmt.Sprintf("touch $HOME/ran%d; echo '%s'", round, saysHealthy)}
	}, func(finished bool) {
		var got model.Hook
		for _, hook := range h.Status().Hooks {
			if hook.Name == fmt.Sprint("hook", round) {
				got = hook
			}
		}
		ran := h.Exists(fmt.Sprint("ran", round))
		if (got.Healthy && !ran) || (finished && !got.Healthy) || (ran && !got.Healthy && got.Verdict != "MISSING") {
			t.Errorf("it ran: %t, and shows as %+v", ran, got)
		}
	})
}

func TestKillingTheKeeperAtEachStep(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	gateway := d.Place().Open(noOptions).Keeper
	var highest uint64
	for n, killed := 1, true; killed; n++ {
		var dead atomic.Bool
		pid, ended := make(chan int, 1), make(chan error, 1)
		cmd := d.Command("daemon")
		go func() {
			var err error
			killed, err = testrig.KillAtStep(cmd, n, func(started int) { pid <- started })
			dead.Store(true)
			close(pid)
			ended <- err
		}()
		// reaches waits for a state, or for the keeper's death.
		reaches := func(ok func(model.Capture) bool) (reached bool) {
			testrig.Until(t, "the keeper", func() bool {
				c := gateway.Status()
				highest, reached = max(highest, c.Generation), ok(c)
				return reached || dead.Load()
			})
			return reached
		}
		var ticket string
		reaches(func(model.Capture) bool { ticket, _ = gateway.Begin(); return ticket != "" })
		d.Call("2", "Lock")
		latched := reaches(func(c model.Capture) bool { return c.Blocked(gate.Locked) })
		if keeper, ok := <-pid; ok && !dead.Load() {
			_ = syscall.Kill(keeper, syscall.SIGKILL)
		}
		testrig.Must(t, <-ended)

		next := d.Start("daemon")
		next.Await("capture is")
		c := gateway.Status()
		if c.Transitions[0].Generation <= highest || (latched && c.Open) || c.LockCause == gate.CauseLost {
			t.Fatalf("after step %d, generation %d and a latch (%t): %+v", n, highest, latched, c)
		}
		d.Call("2", "Unlock")
		testrig.Until(t, "the next keeper to open", func() bool { return gateway.Status().Open })
		if old, err := gate.ParseTicket(ticket); err == nil {
			if why, _ := gateway.Commit(old, nil); !strings.Contains(why, "ended") {
				t.Fatalf("after step %d the old ticket gives %q", n, why)
			}
		}
		next.Signal(syscall.SIGTERM)
		if next.Wait(); !killed {
			t.Log(n-1, "steps")
		}
	}
}

func TestResumeThawsAfterAHaltOrAResumeWasKilledAtAnyStep(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"halt", "--now", "web"}, {"resume", "web"}} {
		h := testrig.NewHome(t)
		scriptAsAgent(h, `AI_AGENT=x_agent setsid sh -c 'sleep 900 & echo $$ $! >commands; wait' &
			AI_AGENT=x_agent setsid sh -c 'echo $$ >by-hand; kill -STOP $$; exec sleep 900' &
			AI_AGENT=x_harness setsid sleep 900 & echo $! >others
			AI_AGENT=x_agent sleep 900 & echo $! $$ >>others`)
		h.Run("guard", "install")
		testrig.Until(t, "the processes", func() bool {
			return len(h.PIDs("commands")) == 2 && len(h.PIDs("others")) == 3 && len(h.PIDs("by-hand")) == 1
		})
		commands, others, byHand := h.PIDs("commands"), h.PIDs("others"), h.PIDs("by-hand")[0]
		t.Cleanup(func() {
			for _, pid := range slices.Concat(commands, others[:2], []int{byHand}) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		})
		awaitStopped(t, byHand, true)
		awaitAll := func(pids []int, stopped bool) {
			for _, pid := range pids {
				awaitStopped(t, pid, stopped)
			}
		}
		atEachStep(h, func() []string {
			if args[0] == "resume" {
				h.Run("halt", "--now", "web")
				awaitAll(commands, true)
			}
			return args
		}, func(finished bool) {
			if finished {
				awaitAll(commands, args[0] == "halt")
			}
			awaitAll(others, false)
			awaitStopped(t, byHand, true)
			h.Run("resume", "web")
			awaitAll(commands, false)
			if !finished || args[0] == "resume" { // With no record, a resume thaws every stopped command.
				testrig.Must(t, syscall.Kill(byHand, syscall.SIGSTOP))
			}
			awaitStopped(t, byHand, true)
		})
	}
}
