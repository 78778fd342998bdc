package main

import (
	"fmt"
	"strings"
	"testing"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
)

const (
	noteAlerts     = `on_attention = ["sh", "-c", 'echo "$INTERLOCK_CODE $0" >>"$HOME/alerts"', "{}"]` + "\n"
	alertOnWaiting = `alert_on = ["problem", "waiting"]` + "\n"
)

func setStatus(t *testing.T, a *standin.Agent, status string) {
	t.Helper()
	a.Status = status
	testrig.Must(t, a.Register())
}

// awaitAlerts waits for that many alerts with a code.
func awaitAlerts(h *testrig.Home, code string, n int) {
	h.T.Helper()
	testrig.Until(h.T, fmt.Sprint(n, " alerts of ", code), func() bool { return strings.Count(h.Read("alerts"), code+" ") >= n })
}

// raiseProblem leaves the nth stale arm file, and waits for its alert. By then the alerts
// for all that happened before have been decided.
func raiseProblem(h *testrig.Home, n int) {
	h.T.Helper()
	a := h.Agent(fmt.Sprint("gone", n), "gone")
	h.As(a).Run("arm")
	h.Kill(a)
	awaitAlerts(h, "stale-file", n)
}

func TestEachWaitAlertsOnceWithNoConsole(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(noteAlerts + alertOnWaiting)
	api := h.Agent("api", "a")
	h.Start("daemon").Await("the system bus cannot be reached")
	setStatus(t, api, "waiting")
	awaitAlerts(h, "waiting", 1)
	h.Run("status", "--check")
	setStatus(t, api, "busy")
	raiseProblem(h, 1)

	// The last good config still asks for them.
	h.Config("alert_on = [")
	awaitAlerts(h, "bad-config", 1)
	setStatus(t, api, "waiting")
	awaitAlerts(h, "waiting", 2)
	raiseProblem(h, 2)
	if got := h.Read("alerts"); strings.Count(got, ": api waits for you") != 2 {
		t.Errorf("the alerts are\n%s", got)
	}
}

func TestADaemonAndAConsoleAlertOnceBetweenThem(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(noteAlerts + alertOnWaiting)
	api := h.Agent("api", "a")
	h.Start("daemon").Await("the system bus cannot be reached")
	h.Console(80, 24).See("api")
	setStatus(t, api, "waiting")
	awaitAlerts(h, "waiting", 1)
	raiseProblem(h, 1)
	if got := h.Read("alerts"); strings.Count(got, "waiting ") != 1 {
		t.Errorf("the alerts are\n%s", got)
	}
}

func TestByDefaultAWaitIsNoAlert(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(noteAlerts)
	setStatus(t, h.Agent("api", "a"), "waiting")
	h.Start("daemon")
	raiseProblem(h, 1)
	raiseProblem(h, 2)
	if got := h.Read("alerts"); strings.Contains(got, "waiting ") {
		t.Errorf("the alerts are\n%s", got)
	}
}

func TestAWaitOnAHostAlertsByThisMachinesSetting(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	near.Config(near.SSHConfig() + noteAlerts + `alert_on = ["waiting"]`)
	stale := far.Agent("stale", "stale")
	far.As(stale).Run("arm")
	far.Kill(stale)
	web := far.Agent("web", "web")
	near.Console(100, 30, "--host", "far").See("web")
	setStatus(t, web, "waiting")
	awaitAlerts(near, "waiting", 1)
	if got := near.Read("alerts"); !strings.HasPrefix(got, "waiting far: web waits for you") {
		t.Errorf("the alerts are\n%s", got)
	}
}

func TestAMistakeInAlertOnIsExplainedAndAlerted(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	wantText(t, h.Run("config"), `alert_on = ["problem"]`)
	h.Config(noteAlerts + `alert_on = ["problems"]`)
	wantText(t, h.Exits(1, "config"), `(key "alert_on"): it may list "problem", "waiting" and "done", but not "problems"`)
	h.Start("daemon")
	awaitAlerts(h, "bad-config", 1)
}
