package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model/consent"
	"interlock/statefiles/arms"
)

func TestOnlyADisarmGoesAheadWithoutTheLock(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("src")
	for i := range 20 { // at 2 s each they would outlast the rig's patience
		h.Agent(fmt.Sprint("a", i), "src")
	}
	unlock, err := arms.Store{Dir: h.Path(".pad/sessions")}.Lock()
	testrig.Must(t, err)
	defer unlock()
	arm := h.Start("arm", "a0")
	if out := h.Run("disarm", "--all"); !strings.Contains(out, "wrote without the lock") {
		t.Errorf("said %q", out)
	}
	if arm.Wait() != 1 || !strings.Contains(arm.Output(), "holds the lock") {
		t.Errorf("the arm said %q", arm.Output())
	}
	if armed := h.Status().Totals().Armed; armed != 0 {
		t.Errorf("%d are armed", armed)
	}
}

func TestAFailedWriteLeavesTheOldFileWholeAndSaysSo(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("src")
	api := h.Agent("api", "src/api")
	h.Agent("web", "src/web")
	h.Run("disarm", "api")
	file := h.ArmPath(api.Key())
	old := h.Read(file)
	user := h.Unprivileged()
	testrig.Must(t, os.Chmod(filepath.Dir(file), 0o500))
	t.Cleanup(func() { _ = os.Chmod(filepath.Dir(file), 0o700) })
	for _, verb := range []string{"arm", "reset"} {
		if out := user.Exits(1, verb, "api"); !strings.Contains(out, "old file is whole") || h.Read(file) != old {
			t.Errorf("%s said %q and left %q", verb, out, h.Read(file))
		}
	}
	if out := user.Exits(1, "disarm", "web"); !strings.Contains(out, "STILL ARMED") {
		t.Errorf("a disarm that could write nothing said %q", out)
	}
}

func TestFirstConnectIsTrueOnceAmongRivalsAndKeepsADisarm(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	hook := h.As(h.Agent("api", "api"))
	hook.Run("arm")
	var rivals []*testrig.Process
	for i := range 12 {
		if rivals = append(rivals, hook.Start("first-connect")); i == 3 {
			rivals = append(rivals, hook.Start("disarm"))
		}
	}
	var all string
	for _, p := range rivals {
		p.Wait()
		all += p.Output()
	}
	if strings.Count(all, "first-connect\n") != 1 || strings.Count(all, "reconnect\n") != 11 {
		t.Errorf("they said:\n%s", all)
	}
	if row := testrig.Session(h.Status(), "api"); row.Consent != consent.Disarmed || !row.Booted {
		t.Errorf("got %+v", row)
	}
}

func TestAPauseThatCannotSeeItsFileIsNoSuccess(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Run("capture", "pause")
	h.Run("capture", "resume")
	user, dir := h.Unprivileged(), h.Place().StateDir+"/holds"
	testrig.Must(t, os.Chmod(dir, 0))
	t.Cleanup(func() { _ = os.Chmod(dir, 0o700) })
	// The gate is closed for now, but would open again with the folder.
	if out := user.Exits(1, "capture", "pause"); !strings.Contains(out, "NOT set") {
		t.Errorf("said %q", out)
	}
}
