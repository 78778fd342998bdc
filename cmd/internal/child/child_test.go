package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"interlock/model/consent"
	"interlock/model/crash"
	"interlock/sources/procs"
	"interlock/statefiles/runs"
)

// TestMain lets the test binary be its own guardian. The argument is spelt out, because a
// supervisor of any earlier release passes it.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "__guard" {
		os.Exit(Guardian(os.Args[2:]))
	}
	m.Run()
}

func shell(t *testing.T, script string) Command {
	return Command{Argv: []string{"/bin/sh", "-c", script}, Env: []string{"GIVEN=yes"}, Runs: runs.Store{StateDir: t.TempDir()}}
}

func TestRunReportsHowTheCommandEnded(t *testing.T) {
	for script, want := range map[string]string{`test "$GIVEN" = yes`: "<nil>", "exit 3": "exit status 3", "kill -KILL $$": "signal: killed"} {
		if got := fmt.Sprint(Run(t.Context(), shell(t, script))); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestNothingOutlivesARun(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		cancels bool
	}{
		"the command exits":        {script: "sleep 60 & echo $!"},
		"the run is cancelled":     {script: "sleep 60 & echo $!; wait", cancels: true},
		"the signal is ignored":    {script: "trap '' TERM; sleep 60 & echo $!; wait", cancels: true},
		"the guardian gets killed": {script: "sleep 60 & echo $!; kill -KILL $PPID; wait"},
	} {
		t.Run(name, func(t *testing.T) {
			output, stdout, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer output.Close()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			command := shell(t, c.script)
			command.Stdout, command.Run.Grace = stdout, 50*time.Millisecond
			var running crash.Group
			running.Go(func() {
				defer stdout.Close()
				err = Run(ctx, command)
			})
			var pid int
			if _, err := fmt.Fscanln(output, &pid); err != nil {
				t.Fatal(err)
			}
			if c.cancels {
				cancel()
			}
			running.Wait()
			_ = output.SetReadDeadline(time.Now().Add(20 * time.Second))
			if _, readErr := io.ReadAll(output); readErr != nil || errors.Is(err, context.Canceled) != c.cancels {
				t.Errorf("pid %d still has the pipe (%v), or the error is wrong: %v", pid, readErr, err)
			}
			if left := command.Runs.Abandoned(); len(left) > 0 {
				t.Errorf("its record is left: %+v", left[0])
			}
		})
	}
}

func TestSignalIfSparesAProcessThatIsNotMeant(t *testing.T) {
	self := procs.System{}.Process(os.Getpid())
	var seen consent.Process
	err := SignalIf(self.PID, syscall.SIGKILL, func(p consent.Process) bool { seen = p; return false })
	if err != nil || identity(seen) != identity(self) {
		t.Errorf("it asked about %+v, and gave %v", seen, err)
	}
}

func TestOnlyAKnownRecorderGetsTimeToFinish(t *testing.T) {
	recording := runs.Run{Continuous: true}
	for _, c := range []struct {
		run         runs.Run
		name        string
		first, last syscall.Signal
		grace       time.Duration
	}{
		{recording, "wf-recorder", syscall.SIGINT, syscall.SIGINT, finishingGrace},
		{recording, "unknown", syscall.SIGTERM, syscall.SIGKILL, defaultGrace},
		{runs.Run{}, "ffmpeg", syscall.SIGTERM, syscall.SIGKILL, defaultGrace},
		{runs.Run{Continuous: true, Signal: syscall.SIGHUP}, "ffmpeg", syscall.SIGHUP, syscall.SIGTERM, defaultGrace},
		{runs.Run{Continuous: true, Grace: time.Minute}, "unknown", syscall.SIGTERM, syscall.SIGKILL, time.Minute},
	} {
		if first, grace := policy(c.run, c.name); first != c.first || grace != c.grace || lastResort(c.run, c.name) != c.last {
			t.Errorf("%+v: got %v and %v", c, first, grace)
		}
	}
}

func TestAWrapperIsKilledOnlyAfterItsRecorder(t *testing.T) {
	began := time.Now()
	members := []consent.Process{{PID: 2, Name: "sh"}, {PID: 3, Parent: 2, Name: "ffmpeg"}, {PID: 4, Parent: 2, Name: "sleep"}}
	limits := deadlines{usual: began.Add(defaultGrace), own: map[string]time.Time{}}
	for i, grace := range []time.Duration{defaultGrace, finishingGrace, defaultGrace} {
		limits.own[identity(members[i])] = began.Add(grace)
	}
	for _, step := range []struct {
		after time.Duration
		want  []consent.Process
	}{{0, nil}, {finishingGrace - time.Millisecond, members[2:]}, {finishingGrace, members[1:]}, {finishingGrace + defaultGrace, members}} {
		if got := limits.overdue(members, began.Add(step.after)); !slices.Equal(got, step.want) {
			t.Errorf("after %v: got %+v", step.after, got)
		}
	}
}

func TestTheBriefestWithdrawalEndsWhatRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		permit, story := NewPermit(), make(chan string, 10)
		permit.Hold = func(context.Context) func() { return func() { story <- "released" } }
		crash.Go(func() {
			permit.While(t.Context(), func(ctx context.Context) {
				story <- "began"
				<-ctx.Done()
			}, func() { story <- "withheld" })
		})
		want := func(grants []bool, events ...string) {
			t.Helper()
			for _, granted := range grants {
				permit.Set(granted)
			}
			synctest.Wait()
			var got []string
			for len(story) > 0 {
				if event := <-story; event != "withheld" || len(grants) == 1 { // A brief withdrawal may or may not be reported.
					got = append(got, event)
				}
			}
			if !slices.Equal(slices.Compact(got), events) {
				t.Errorf("after %v: got %q", grants, got)
			}
		}
		want([]bool{false}, "withheld")
		want([]bool{true}, "began")
		want([]bool{true})
		want([]bool{false, true}, "released", "began")
		want([]bool{false}, "released", "withheld")
	})
}

func TestAJobThatKeepsFailingIsTriedEverMoreSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 70*time.Second)
		defer cancel()
		var delays []time.Duration
		permit := NewPermit()
		permit.Set(true)
		Supervise(ctx, permit, Job{
			Command: func(context.Context) (Command, error) { return Command{}, errors.New("not now") },
			Report:  func(e Event) { delays = append(delays, e.Delay) },
		})
		if got := fmt.Sprint(delays); got != "[250ms 500ms 1s 2s 4s 8s 16s 30s 30s]" {
			t.Errorf("got %s", got)
		}
	})
}
