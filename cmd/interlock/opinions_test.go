package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/gate"
)

// private is planted in whatever a source says.
const private = "PRIVATE-MARKER"

func (k *kept) checkPrivacy() {
	k.T.Helper()
	refusal, _ := k.Try("capture", "begin")
	all := refusal + k.watch.Output() + k.daemon.Output() + k.Run("status") + k.Run("log") + k.Read(k.Place().StateDir+"/gate.json")
	// The sandbox's ssh session has this remote host.
	for _, secret := range []string{private, "192.0.2.1", "lightdm"} {
		if strings.Contains(all, secret) {
			k.T.Errorf("%s leaked into:\n%s", secret, all)
		}
	}
}

// own puts a stand-in with one method on the session bus.
func own[T any](h *testrig.Home, name, path, method string, answer func() (T, *dbus.Error)) *dbus.Conn {
	conn := h.Bus("DBUS_SESSION_BUS_ADDRESS")
	testrig.Must(h.T, conn.ExportMethodTable(map[string]any{method: answer}, dbus.ObjectPath(path), name))
	_, err := conn.RequestName(name, dbus.NameFlagDoNotQueue)
	testrig.Must(h.T, err)
	return conn
}

const cinnamon, cinnamonPath = "org.cinnamon.ScreenSaver", "/org/cinnamon/ScreenSaver"

func TestAScreenSaverBlocksUntilItSaysOtherwise(t *testing.T) {
	t.Parallel()
	h, _ := testrig.NewHome(t).SessionBus()
	var active atomic.Bool
	start := func() *dbus.Conn {
		return own(h, cinnamon, cinnamonPath, "GetActive", func() (bool, *dbus.Error) { return active.Load(), nil })
	}
	saver := start()
	set := func(locked bool) {
		active.Store(locked)
		testrig.Must(t, saver.Emit(cinnamonPath, cinnamon+".ActiveChanged", locked))
	}
	own(h, "org.freedesktop.ScreenSaver", "/org/freedesktop/ScreenSaver", "GetActive", func() (bool, *dbus.Error) {
		return false, dbus.NewError("org.freedesktop.DBus.Error.NotSupported", []any{private}) // as GNOME does
	})
	// As over ssh: the keeper must find the bus itself.
	k := keep(h.With("DBUS_SESSION_BUS_ADDRESS=").Desktop())
	k.opens()
	ticket := k.ticket()
	set(true)
	set(false)
	testrig.Must(t, saver.BusObject().Call("org.freedesktop.DBus.GetId", 0).Err)
	k.Exits(1, "capture", "check", ticket)

	for _, end := range []func(){
		func() { active.Store(false); saver = start() },
		func() { k.Run("capture", "resume", "--ack-lock") },
	} {
		k.opens()
		set(true)
		locked := k.closes(gate.Locked, gate.CauseOpinion)
		saver.Close()
		k.source(cinnamon, gate.Disconnected)
		k.staysClosed(locked.Generation)
		k.restart()
		k.staysClosed(0)
		end()
	}
	k.opens()
	k.checkPrivacy()
}

func TestAScreenSaverThatGivesNoAnswerIsUnknown(t *testing.T) {
	t.Parallel()
	h, bus := testrig.NewHome(t).SessionBus()
	k := keep(h.Desktop())
	for code, answer := range map[gate.Failure]func() (string, *dbus.Error){
		gate.Timeout:   func() (string, *dbus.Error) { <-t.Context().Done(); return "", nil },
		gate.Malformed: func() (string, *dbus.Error) { return private, nil },
		gate.PermissionDenied: func() (string, *dbus.Error) {
			return "", dbus.NewError("org.freedesktop.DBus.Error.AccessDenied", []any{private})
		},
	} {
		k.opens()
		saver := own(h, cinnamon, cinnamonPath, "GetActive", answer)
		if c := k.source(cinnamon, code); c.Open || c.Lock != gate.IsUnknown {
			t.Errorf("%s: got %+v", code, c)
		}
		k.checkPrivacy()
		saver.Close()
	}
	k.opens()
	bus.Signal(syscall.SIGSTOP)
	k.source(gate.SourceScreensaver, gate.Timeout)
	k.Exits(1, "capture", "begin")
}

func idleConfig(url, more string) string {
	return fmt.Sprintf("[capture.idle]\nenabled = true\nactivitywatch_url = %q\nmax_observation_age_seconds = 1.5\n%s\n", url, more)
}

func TestWalkingAwayFromARealXServer(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "xprintidle", "xdotool")
	h, server := testrig.NewHome(t).Xvfb()
	h.Config(idleConfig("", "threshold_seconds = 1"))
	d := h.Desktop()
	// As over ssh, with a forwarded display that is not the desktop's.
	d.Home = d.With("SSH_CONNECTION=192.0.2.9 1 192.0.2.2 22", "DISPLAY=:forwarded")
	k := keep(d)
	if c := k.closes(gate.IdlePause, ""); c.IdleSource != gate.SourceXprintidle && c.IdleSource != gate.SourceX11 { // Either may be the first to say so.
		t.Errorf("got %+v", c)
	}
	k.until("the user's return", func(c model.Capture) bool {
		testrig.Must(t, h.Program("xdotool", "key", "shift").Run())
		return c.Open
	})
	k.closes(gate.IdlePause, "")

	server.Signal(syscall.SIGSTOP)
	k.source(gate.SourceXprintidle, gate.Timeout)
	k.Hint(true)
	k.closes(gate.Locked, gate.CauseHint)
	k.Hint(false)
	k.restart()
	if c := k.closes(gate.IdlePause, ""); c.Idle != gate.IdleUnknown {
		t.Errorf("got %+v", c)
	}
	k.staysClosed(0)
	k.Run("capture", "resume")
	k.opens()
}

// activityWatch starts a stand-in that reports so many nanoseconds away.
func activityWatch(t testing.TB, away *atomic.Int64) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch idleFor := time.Duration(away.Load()); r.URL.Path {
		case "/api/0/info":
			fmt.Fprintf(w, `{"hostname":%q}`, private)
		case "/api/0/buckets/":
			fmt.Fprintf(w, `{%[1]q:{"type":"afkstatus","hostname":%[1]q}}`, private)
		default:
			fmt.Fprintf(w, `[{"timestamp":%q,"duration":%f,"data":{"status":"afk","title":%q}}]`,
				time.Now().Add(-idleFor).Format(time.RFC3339Nano), idleFor.Seconds(), private)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestActivityWatchMutterAndTheIdleHint(t *testing.T) {
	t.Parallel()
	h, _ := testrig.NewHome(t).SessionBus()
	var away, mutterAway atomic.Int64
	own(h, "org.gnome.Mutter.IdleMonitor", "/org/gnome/Mutter/IdleMonitor/Core", "GetIdletime",
		func() (uint64, *dbus.Error) { return uint64(mutterAway.Load()), nil })
	testrig.Must(t, os.Chmod(h.Write("bin/xprintidle", "#!/bin/sh\nexec /usr/bin/yes "+private), 0o700))
	h.Config(idleConfig(activityWatch(t, &away), ""))
	d := h.Desktop()
	d.Home = d.With("PATH=" + h.Path("bin") + ":" + h.Getenv("PATH"))
	k := keep(d)
	k.source(gate.SourceXprintidle, gate.Malformed)
	for source, set := range map[string]func(idle int64){
		gate.SourceActivityWatch: func(idle int64) { away.Store(idle * int64(time.Hour)) },
		gate.SourceMutter:        func(idle int64) { mutterAway.Store(idle * 180_000) },
		gate.SourceIdleHint:      func(idle int64) { k.Call("2", "SetIdleHint", idle == 1) },
	} {
		k.until("activity", func(c model.Capture) bool { return c.Open && c.IdleSource == gate.SourceActivityWatch })
		set(1)
		if c := k.closes(gate.IdlePause, ""); c.IdleSource != source || !strings.Contains(fmt.Sprint(c.Sources), string(gate.SourceConflict)) {
			t.Errorf("%s: got %+v", source, c)
		}
		set(0)
	}
	k.opens()
	k.checkPrivacy()
}

func TestAWatcherThatIsStuckOnAFKIsNamed(t *testing.T) {
	t.Parallel()
	h, _ := testrig.NewHome(t).SessionBus()
	var away atomic.Int64
	away.Store(int64(time.Hour))
	own(h, "org.gnome.Mutter.IdleMonitor", "/org/gnome/Mutter/IdleMonitor/Core", "GetIdletime", func() (uint64, *dbus.Error) { return 0, nil })
	h.Config(strings.Replace(idleConfig(activityWatch(t, &away), ""), "1.5", "10", 1))
	k := keep(h.Desktop())
	paused := k.closes(gate.IdlePause, "")
	testrig.UntilWithin(t, gate.DisputeLimit+testrig.Patience, "the problem", func() bool {
		return strings.Contains(k.watch.Output(), "activitywatch says that you are idle")
	})
	k.staysClosed(paused.Generation)
	away.Store(0)
	k.watch.Until("its end", func(s model.Snapshot) bool { return s.Capture.Open && len(s.Problems) == 0 })
}
