package doctor

import (
	"os/exec"
	"strings"

	"interlock/model/gate"
	"interlock/sources/procs"
)

// desktop asks the sources itself, so that it needs no keeper.
func (e *exam) desktop() {
	status := e.Keeper.Probe(e.cfg)
	logind := status.Sources[0] // it comes first, and always reports
	switch failure := logind.Failure; {
	case status.LockCause == gate.CauseUnsupported:
		e.add(Note, "logind", "", "this system has none, so the capture gate stays closed")
		return
	case status.LockCause == gate.CauseNoDesktop:
		e.add(Note, "logind", "If you start your desktop by hand, set capture.session to its id in `loginctl list-sessions`.",
			"you have no graphical session here (%s), so the capture gate stays closed", failure)
		return
	case failure == gate.WrongSession:
		e.add(Fail, "logind", "Set it to a local session in `loginctl list-sessions`, or remove it.", "capture.session %q is no local session", e.cfg.Capture.Session)
		return
	case failure != "":
		e.add(Fail, "logind", "See `systemctl status systemd-logind dbus`.", "it cannot be read: %s", failure)
		return
	}
	e.add(OK, "logind", "", "your desktop session is found, and reads %s", logind.Says)
	e.lockers(status.Sources)
	e.idle(status)
}

func (e *exam) lockers(sources []gate.Source) {
	var noticed []string
	for _, s := range sources {
		switch saver := strings.HasSuffix(s.ID, ".ScreenSaver"); {
		case (saver || s.ID == gate.SourceScreensaver) && s.Health == gate.Degraded:
			e.add(Fail, "lockers", "Restart it. Until it answers, the lock state is unknown.", "%s gives no answer: %s", s.ID, s.Failure)
		case saver && s.Says != "":
			noticed = append(noticed, s.ID+" by its signals")
		}
	}
	for _, name := range e.cfg.Processes.Lockers {
		if _, err := exec.LookPath(name); err == nil {
			noticed = append(noticed, name+" by its process")
		}
	}
	running, _ := procs.System{}.Named([]string{"xss-lock", "niri", "xscreensaver"})
	for _, p := range running {
		if p.Name == "xscreensaver" {
			e.add(Warn, "lockers", "Lock with `loginctl lock-session`, under xss-lock.", "xscreensaver's own locks are not noticed")
		} else {
			noticed = append(noticed, p.Name+" by LockedHint")
		}
	}
	if len(noticed) == 0 {
		e.add(Warn, "lockers", "Add its process name to processes.lockers, and try it: lock, unlock, and look for gate-close in `interlock log`.",
			"no known locker was found; yours is noticed only if it sets LockedHint")
		return
	}
	e.add(OK, "lockers", "", "a lock would be noticed from %s", strings.Join(noticed, ", "))
}

func (e *exam) idle(status gate.Status) {
	var working, others []string
	for _, s := range status.Sources {
		switch {
		case status.SensorOf(s).Kind != gate.IdleSensor || s.ID == gate.SourceIdleHint:
		case s.Failure == "" || s.Failure == gate.SourceConflict:
			working = append(working, s.ID)
		default:
			others = append(others, s.ID+" "+string(s.Failure))
		}
	}
	switch {
	case !e.cfg.Capture.Idle.Enabled:
		e.add(Note, "idle", "To pause when you walk away, set enabled = true under [capture.idle].", "detection is disabled")
	case len(working) == 0:
		e.add(Fail, "idle", "Install xprintidle for X11, or run ActivityWatch.", "no source can tell: %s", strings.Join(others, ", "))
	default:
		e.add(OK, "idle", "", "%s can tell", strings.Join(working, " and "))
	}
}
