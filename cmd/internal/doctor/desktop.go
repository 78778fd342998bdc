package doctor

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"interlock/model/gate"
	"interlock/model/platform"
	"interlock/sources/lockers"
	"interlock/sources/procs"
)

// desktop asks the sources itself, so that it needs no keeper.
func (e *exam) desktop() {
	status := e.Keeper.Probe(e.cfg)
	logind := status.Sources[0] // it comes first, and always reports
	switch failure := logind.Failure; {
	case logind.ID == gate.SourceIOReg:
		e.ioreg(status)
	case status.LockCause == gate.CauseNoBus:
		e.add(Note, "logind", "On a desktop, check DBUS_SYSTEM_BUS_ADDRESS, and any sandbox around interlock.",
			"the system bus cannot be reached, so the capture gate stays closed")
	case status.LockCause == gate.CauseNoLogind:
		e.add(Note, "logind", "On a desktop, see `systemctl status systemd-logind`.", "it is not running, so the capture gate stays closed")
	case status.LockCause == gate.CauseNoDesktop:
		e.add(Note, "logind", "If you start your desktop by hand, set capture.session to its id in `loginctl list-sessions`.",
			"you have no graphical session here (%s), so the capture gate stays closed", failure)
	case failure == gate.WrongSession:
		e.add(Fail, "logind", "Set it to a local session in `loginctl list-sessions`, or remove it.", "capture.session %q is no local session", e.cfg.Capture.Session)
	case failure != "":
		e.add(Fail, "logind", "See `systemctl status systemd-logind dbus`.", "it cannot be read: %s", failure)
	default:
		e.add(OK, "logind", "", "your desktop session is found, and reads %s", logind.Says)
		e.lockers(status)
		e.idle(status)
	}
}

func (e *exam) ioreg(status gate.Status) {
	switch source := status.Sources[0]; {
	case status.LockCause == gate.CauseNoDesktop:
		e.add(Note, "ioreg", "", "you are not logged in at this Mac's screen, so the capture gate stays closed")
		return
	case source.Failure != "":
		e.add(Fail, "ioreg", "See whether `ioreg -a -d1 -n Root` answers within a second.", "the lock cannot be read: %s", source.Failure)
		return
	case status.LockCause == gate.CauseUnproven:
		e.add(Warn, "ioreg", "Lock the screen once for a few seconds while a console or `interlock daemon` runs, and unlock it.",
			"it has not been seen to follow a lock on this Mac, so the capture gate stays closed")
	default:
		e.add(OK, "ioreg", "", "your login is found, and reads %s", source.Says)
	}
	e.idle(status)
}

func (e *exam) lockers(status gate.Status) {
	var noticed []string
	for _, s := range status.Sources {
		switch saver := strings.HasSuffix(s.ID, ".ScreenSaver"); {
		case s.Failure == gate.ProcessesHidden:
			e.add(Fail, "lockers", "Run interlock outside that container or sandbox, or in the group that /proc exempts. "+
				"With `interlock lock`, or a desktop that sets LockedHint, processes.lockers = [] will do.",
				"the desktop's processes cannot be seen from this pid namespace, or /proc has hidepid, so a locker would be missed")
			return
		case s.ID == gate.SourceXScreenSaver && slices.Contains(status.Doubting, s.ID):
			e.add(Fail, "lockers", "Check the X server, and that DISPLAY and XAUTHORITY are set as on your desktop.",
				"xscreensaver runs, but its X server cannot be read: %s", s.Failure)
		case slices.Contains(status.Doubting, s.ID):
			e.add(Fail, "lockers", "Restart it. Until it answers, the lock state is unknown.", "%s gives no answer: %s", s.ID, s.Failure)
		case s.Says == "":
		case saver:
			noticed = append(noticed, s.ID+" by its signals")
		case s.ID == gate.SourceXScreenSaver || s.ID == gate.SourceHyprland:
			noticed = append(noticed, s.ID+" by its events")
		}
	}
	var onWayland []string
	for _, name := range e.cfg.Processes.Lockers {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		noticed = append(noticed, name+" by its process")
		if lockers.NeedsWayland(name) {
			onWayland = append(onWayland, name)
		}
	}
	running, _ := procs.System{}.Named([]string{"xss-lock", "niri"})
	for _, p := range running {
		noticed = append(noticed, p.Name+" by LockedHint")
	}
	if len(noticed) == 0 {
		e.add(Warn, "lockers", "Lock with `interlock lock -- LOCKER`, or add its process name to processes.lockers. Then lock, unlock, and look for gate-close in `interlock log`.",
			"no known locker was found; yours is noticed only if it sets LockedHint")
		return
	}
	e.add(OK, "lockers", "", "a lock would be noticed from %s", strings.Join(noticed, ", "))
	if len(onWayland) > 0 && !lockers.SeesCrashes() {
		e.add(Warn, "lockers", fmt.Sprintf("Lock with `interlock lock -- %s`, which can tell on any kernel.", onWayland[0]),
			"this kernel cannot tell a crash of %s from an unlock, and a Wayland desktop stays locked after one", onWayland[0])
	}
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
	case len(working) == 0 && platform.IsMacOS:
		e.add(Fail, "idle", "See whether `ioreg -r -c IOHIDSystem -d1` has a HIDIdleTime. Or run ActivityWatch.", "no source can tell: %s", strings.Join(others, ", "))
	case len(working) == 0:
		e.add(Fail, "idle", "Check that DISPLAY and XAUTHORITY, or WAYLAND_DISPLAY, are set as on your desktop. Or run ActivityWatch.", "no source can tell: %s", strings.Join(others, ", "))
	default:
		e.add(OK, "idle", "", "%s can tell", strings.Join(working, " and "))
	}
}
