// Package recorder runs a capture command only while the gate is open.
package recorder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"interlock/cmd/internal/child"
	"interlock/cmd/internal/keeper"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/crash"
	"interlock/statefiles/runs"
	"interlock/statefiles/staging"
)

// Placeholder stands for the output file in a command.
const Placeholder = "{}"

// Recorder is one `capture run`.
type Recorder struct {
	Local wire.Local
	Argv  []string
	// Out is the absolute folder for output, and Ext its files' extension.
	Out, Ext string
	// Every, if set, takes one frame at a time, and passes it through Then.
	Every time.Duration
	Then  []string
	// StopSignal and Grace are zero for the defaults.
	StopSignal syscall.Signal
	Grace      time.Duration
	Say        func(format string, args ...any)

	attachment *keeper.Attachment
	// refusedInhibitor is set once that has been said.
	refusedInhibitor bool
}

// Run records whenever it may, until ctx ends.
func (r *Recorder) Run(ctx context.Context) error {
	if err := staging.MakeOutput(r.Out); err != nil {
		return err
	}
	child.EndLeftovers(r.Local.Runs())()
	staging.Sweep(r.Local.StateDir)
	staging.SweepCopies(r.Out)
	mode, record := "continuous", r.continuous
	if r.Every > 0 {
		area, err := staging.Open(r.Local.StateDir)
		if err != nil {
			return err
		}
		defer area.Close()
		mode, record = "frames", func(ctx context.Context, permit *child.Permit) { r.frames(ctx, permit, area) }
	}
	r.attachment = keeper.Attach(mode)
	keeper.Suspendable(ctx, func(ctx context.Context) {
		permit := child.NewPermit()
		permit.Hold = r.delaySleep
		var gating crash.Group
		gating.Go(func() { r.Local.Keeper.Follow(ctx, r.following(permit)) })
		record(ctx, permit)
		gating.Wait()
	})
	return nil
}

// delaySleep has logind wait for the recorder before the machine sleeps.
func (r *Recorder) delaySleep(ctx context.Context) (release func()) {
	release, err := r.Local.DelaySleep(ctx)
	if err != nil && ctx.Err() == nil && !r.refusedInhibitor {
		r.refusedInhibitor = true
		crash.Go(func() {
			r.Say("logind will not delay sleep for us, so the machine may sleep before the recorder has ended")
		})
	}
	return release
}

// warnOfKeeper says so if the keeper goes by other settings than ours.
func (r *Recorder) warnOfKeeper(c model.Capture) {
	cfg, _ := r.Local.LoadConfig()
	for _, missing := range c.KeeperSetup.Lacks(r.Local.Setup(cfg)) {
		r.Say("the keeper (pid %d) %s", c.Keeper.PID, missing)
	}
}

// following grants the permit for one generation at a time.
func (r *Recorder) following(permit *child.Permit) keeper.Following {
	var granted, over uint64
	var said, failure string
	checkedKeeper := os.Getpid()
	return keeper.Following{
		Role: model.RoleRecorder, Duties: r.Local.Duties(), Recorder: r.attachment,
		Ended: func(generation uint64) {
			over = generation
			if granted == generation {
				permit.Set(false)
			}
		},
		Changed: func(c model.Capture) {
			if c.Generation != granted {
				permit.Set(false)
			}
			granted = c.Generation
			permit.Set(c.Open && c.Generation != over)
			if c.KeeperSetup != nil && c.Keeper.PID != checkedKeeper {
				checkedKeeper = c.Keeper.PID
				crash.Go(func() { r.warnOfKeeper(c) })
			}
			if news := News(c); news != said && !c.Settling() {
				said = news
				crash.Go(func() { r.Say("%s", news) }) // a blocked terminal must not hold up the next close
			}
		},
		Failed: func(err error) {
			if err.Error() != failure {
				failure = err.Error()
				r.Say("%v", err)
			}
		},
	}
}

// News is the state of the gate, for a log.
func News(c model.Capture) string {
	if c.Open {
		return fmt.Sprintf("capture is open (generation %d)", c.Generation)
	}
	return "capture is closed: " + c.Why()
}

var errClosed = errors.New("the gate has just closed")

func (r *Recorder) continuous(ctx context.Context, permit *child.Permit) {
	crashed := false
	child.Supervise(ctx, permit, child.Job{
		Command: func(context.Context) (child.Command, error) {
			if ticket, _ := r.Local.Keeper.Begin(); ticket == "" {
				return child.Command{}, errClosed
			}
			file := filepath.Join(r.Out, r.newName())
			c := r.command(r.Argv, file)
			c.Run.Continuous = true
			if !slices.Equal(c.Argv, r.Argv) {
				c.Run.File = file
			}
			return c, nil
		},
		Report: func(e child.Event) {
			switch {
			case e.Kind == child.Withheld || errors.Is(e.Err, errClosed):
				crashed = false
				r.attachment.Set(model.RecorderWaiting)
			case e.Kind == child.Crashed:
				crashed = true
				r.attachment.Set(model.RecorderFailing)
				r.Say("the recorder ended (%v); starting it again in %s", e.Err, e.Delay)
			case e.Kind == child.Steady || !crashed:
				r.attachment.Set(model.RecorderRecording)
			}
		},
	})
}

// newName is the time, made unique in the output folder.
func (r *Recorder) newName() string {
	stamp := fmt.Sprintf("%s-%d", time.Now().Format("20060102-150405.000"), os.Getpid())
	for n, name := 2, stamp; ; n, name = n+1, fmt.Sprintf("%s-%d", stamp, n) {
		if _, err := os.Lstat(filepath.Join(r.Out, name+"."+r.Ext)); err != nil {
			return name + "." + r.Ext
		}
	}
}

func (r *Recorder) command(argv []string, file string) child.Command {
	c := child.Command{
		Stdout: os.Stdout, Stderr: os.Stderr,
		Runs: r.Local.Runs(), Run: runs.Run{Gated: true, Signal: r.StopSignal, Grace: r.Grace},
	}
	for _, arg := range argv {
		c.Argv = append(c.Argv, strings.ReplaceAll(arg, Placeholder, file))
	}
	return c
}
