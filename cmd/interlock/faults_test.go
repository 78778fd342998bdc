package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/gate"
)

var noOptions core.Options

// smallDisk moves the home's arm files and state to a tiny file system, which
// only a process of its own has mounted. inside runs a script there, with
// the mount point as $0.
func smallDisk(h *testrig.Home) (dir string, inside func(script string)) {
	testrig.NeedRoot(h.T, "to mount a file system")
	testrig.Need(h.T, "unshare", "nsenter")
	point := h.In("disk").Cwd
	cmd := h.Program("unshare", "--mount", "sh", "-c", `mount -t tmpfs -o size=256k none "$0" && echo mounted; echo tried; read line`, point)
	_, err := cmd.StdinPipe()
	testrig.Must(h.T, err)
	holder := h.Background(cmd)
	if holder.Await("\n"); !strings.Contains(holder.Output(), "mounted") {
		testrig.Skip(h.T, "cannot mount: "+holder.Output())
	}
	dir = fmt.Sprintf("/proc/%d/root%s", holder.PID, point)
	for _, name := range []string{".pad", ".local"} {
		testrig.Must(h.T, errors.Join(os.Mkdir(dir+"/"+name, 0o700), os.Symlink(dir+"/"+name, h.Path(name))))
	}
	return dir, func(script string) {
		testrig.Must(h.T, h.Program("nsenter", "-m", "-t", strconv.Itoa(holder.PID), "sh", "-c", script, point).Run())
	}
}

func TestAFullDiskLosesNoDisarmPauseOrLatch(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	disk, _ := smallDisk(d.Home)
	d.AutoArm("src")
	armed, auto, off := d.Agent("armed", "src"), d.Agent("auto", "src"), d.Agent("off", "other")
	d.Run("arm", "armed")
	k := &kept{d, d.Start("daemon"), testrig.Stream{}}
	k.daemon.Await("capture is open")
	k.watch = d.Watch()
	if os.WriteFile(disk+"/filler", make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}

	if out := d.Exits(1, "arm", "off"); !strings.Contains(out, "no space left") {
		t.Errorf("said %q", out)
	}
	d.Run("disarm", "--all")
	d.Run("capture", "pause", "--for", "1ns")
	d.Call("2", "Lock")
	k.closes(gate.Locked, "")
	k.daemon.Signal(syscall.SIGKILL)
	k.daemon.Wait()
	testrig.Must(t, os.Remove(disk+"/filler"))
	d.Start("daemon").Await("capture is closed")
	for _, a := range []*standin.Agent{armed, auto, off} {
		d.As(a).Exits(1, "should-arm")
	}
	if s := d.Status(); !s.Capture.Blocked(gate.Manual) || !s.Capture.Blocked(gate.Locked) || testrig.Session(s, "armed").Consent != consent.Disarmed {
		t.Errorf("got %+v", s)
	}
}

func TestAReadOnlyDiskClosesTheGateAndSaysWhatFailed(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	_, inside := smallDisk(d.Home)
	d.AutoArm("src")
	d.Agent("api", "src")
	d.Start("daemon").Await("capture is open")
	gateway := d.Place().Open(noOptions).Keeper
	inside(`mount --bind -o ro "$0" "$0"`)
	if out := d.Exits(1, "disarm", "api") + d.Exits(1, "capture", "pause"); !strings.Contains(out, "STILL ARMED") || !strings.Contains(out, "only while this lock watcher runs") {
		t.Errorf("said %q", out)
	}
	d.Exits(1, "capture", "begin")
	d.Run("capture", "resume")
	if c := gateway.Status(); c.Open || c.LockCause != gate.CauseUnsaved {
		t.Errorf("got %+v", c)
	}
	inside(`umount --lazy "$0"`)
	testrig.Until(t, "the gate to recover", func() bool { return gateway.Status().Open })
}

func TestTooFewDescriptorsArmNothing(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("src")
	api := h.Agent("api", "src")
	limited := func(limit int, args ...string) *testrig.Process {
		script := fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, limit)
		return h.Background(h.As(api).Program("sh", append([]string{"-c", script, testrig.Binary(t)}, args...)...))
	}
	for limit := 3; limit < 14; limit++ {
		h.Run("reset", "api")
		if limited(limit, "disarm").Wait() != 0 {
			h.Run("disarm", "api")
		}
		status := limited(limit, "status", "--json")
		if status.Wait(); limited(limit, "should-arm").Wait() == 0 || strings.Contains(status.Output(), `"armed": true`) {
			t.Errorf("armed with %d descriptors", limit)
		}
		h.As(api).Exits(1, "should-arm")
	}

	var last *standin.Agent
	for i := range 30 {
		last = h.Agent(fmt.Sprint("a", i), "src")
	}
	watch := testrig.Stream{Process: limited(40, "watch")}
	watch.Await("\n")
	watch.Until("the problem", hasProblem("watch-failing"))
	h.Kill(last)
	watch.Until("the death", func(s model.Snapshot) bool { return s.Totals().Armed == 29 })
}

// The machine's clock is not ours to set, so the writer's is off instead: to the
// keeper that is the same as a step.
func TestAStepOfTheWallClockEndsNoHold(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	for _, step := range []time.Duration{-1000 * time.Hour, 1000 * time.Hour} {
		world := k.Place().World()
		world.Now = func() time.Time { return time.Now().Add(step) }
		stepped := k.Place().OpenWorld(world, noOptions)
		stepped.Do(model.Action{Verb: model.Pause, For: time.Hour})
		k.Exits(1, "capture", "begin")
		if holds := k.Status().Capture.Holds; len(holds) != 1 || time.Until(holds[0].Until).Round(10*time.Minute) != time.Hour {
			t.Errorf("after a step of %v the holds are %+v", -step, holds)
		}
		k.Run("capture", "resume")
		k.opens()
	}
}

func TestThirtyTwoWritersAtOnce(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("src")
	var agents []*standin.Agent
	for i := range 8 {
		agents = append(agents, h.Agent(fmt.Sprint("a", i), "src"))
	}
	for seed := range uint64(2) {
		h.Run("arm", "a0", "a1", "a2", "a3", "a4", "a5")
		for _, a := range agents[:4] { // their files are stale, for the reapers to go for
			testrig.Must(t, os.Chtimes(a.Socket, time.Time{}, time.Unix(int64(seed+1), 0)))
		}
		random := rand.New(rand.NewPCG(seed, 0))
		rivals := [][]string{{"reap"}, {"should-arm"}, {"first-connect"}, {"capture", "pause", "--for", "1h"}}
		var writers, promises []*testrig.Process
		for _, turn := range random.Perm(32) {
			args := rivals[random.IntN(len(rivals))]
			if turn < 9 {
				args = map[bool][]string{true: {"disarm"}, false: {"capture", "pause"}}[turn < 8]
			}
			if writers = append(writers, h.As(agents[turn%8]).Start(args...)); turn < 9 {
				promises = append(promises, writers[len(writers)-1])
			}
		}
		for _, p := range writers {
			p.Wait()
		}
		for _, p := range promises {
			if p.Wait() != 0 {
				t.Errorf("seed %d: %s", seed, p.Output())
			}
		}
		if s := h.Status(); s.Totals().Armed > 0 || len(s.Problems) > 0 || len(s.Capture.Holds) != 1 || !s.Capture.Holds[0].Until.IsZero() {
			t.Errorf("seed %d left %+v", seed, s)
		}
		h.Run("capture", "resume")
	}
	log := h.Read(h.Place().StateDir + "/audit.jsonl")
	for line := range strings.Lines(log) {
		testrig.Must(t, json.Unmarshal([]byte(line), new(model.Entry)))
	}
	if n := strings.Count(log, `"action":"disarm"`); n != 16 {
		t.Errorf("%d disarms were logged", n)
	}
}
