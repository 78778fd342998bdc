package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/godbus/dbus/v5"
)

// Desktop is the real systemd-logind on a private bus, with the graphical
// session "2" and the ssh session "c1".
type Desktop struct {
	// Home is the one that it was made for, now on that bus.
	*Home
}

// Desktop starts a logind. Its session is on the home's DISPLAY, if it has one.
func (h *Home) Desktop() *Desktop {
	h.T.Helper()
	NeedRoot(h.T, "to run logind in namespaces")
	Need(h.T, "/lib/systemd/systemd-logind", "dbus-daemon", "busctl", "unshare", "nsenter", "setpriv", "pgrep")
	if h.Program("/usr/bin/python3", "-c", "import dbus, gi").Run() != nil {
		Skip(h.T, "needs python3-dbus and python3-gi")
	}
	if h.AsUser(0).Program("unshare", "--mount", "--pid", "--fork", "true").Run() != nil {
		Skip(h.T, "needs mount and pid namespaces")
	}
	display := h.Getenv("DISPLAY")
	if display == "" {
		display = ":none"
	}
	h = h.With(fmt.Sprint("LOGIND_SANDBOX_UID=", h.owner), "LOGIND_SANDBOX_DISPLAY="+display, "TMPDIR="+h.Dir)
	sandbox := h.AsUser(0).Program(sandboxScript(), "sh", "-c", `echo "$LOGIND_SANDBOX_DIR"; read line`)
	lifeline, err := sandbox.StdinPipe()
	Must(h.T, err)
	p := h.Background(sandbox)
	h.T.Cleanup(func() {
		lifeline.Close()
		p.Wait()
	})
	p.Await("\n")
	dir := strings.TrimSpace(p.Output())
	return &Desktop{h.With("LOGIND_SANDBOX_DIR="+dir, "DBUS_SYSTEM_BUS_ADDRESS=unix:path="+dir+"/bus")}
}

func sandboxScript() string {
	return filepath.Join(Root(), "cmd", "testrig", "testdata", "logind-sandbox")
}

// Do runs one of the verbs at the top of testdata/logind-sandbox.
func (d *Desktop) Do(verb ...string) string {
	d.T.Helper()
	p := d.Background(d.AsUser(0).Program(sandboxScript(), verb...))
	if p.Wait() != 0 {
		d.T.Fatalf("%v: %s", verb, p.Output())
	}
	return strings.TrimSpace(p.Output())
}

// BesideLogind prepares a run of a program in logind's own namespaces, with which it ends.
func (d *Desktop) BesideLogind(argv ...string) *exec.Cmd {
	sandbox := strings.TrimSpace(d.Read(d.Getenv("LOGIND_SANDBOX_DIR") + "/init.pid"))
	return d.Program("nsenter", append([]string{"-t", sandbox, "--mount", "--pid", "env", "-C", d.Cwd}, argv...)...)
}

// Bus connects to the bus at the address in that variable of the home.
func (h *Home) Bus(variable string) *dbus.Conn {
	h.T.Helper()
	conn, err := dbus.Connect(h.Getenv(variable))
	Must(h.T, err)
	h.T.Cleanup(func() { conn.Close() })
	return conn
}

// Logind is its name on the bus.
const Logind = "org.freedesktop.login1"

// SessionObject is a session of logind, on a connection of its own.
func (d *Desktop) SessionObject(id string) dbus.BusObject {
	d.T.Helper()
	conn := d.Bus("DBUS_SYSTEM_BUS_ADDRESS")
	var path dbus.ObjectPath
	Must(d.T, conn.Object(Logind, "/org/freedesktop/login1").Call(Logind+".Manager.GetSession", 0, id).Store(&path))
	return conn.Object(Logind, path)
}

// Call calls a method of a session, such as Lock.
func (d *Desktop) Call(id, method string, args ...any) {
	d.T.Helper()
	Must(d.T, d.SessionObject(id).Call(Logind+".Session."+method, 0, args...).Err)
}

// Hint does what a well-behaved locker does to the desktop session.
func (d *Desktop) Hint(locked bool) { d.T.Helper(); d.Call("2", "SetLockedHint", locked) }

// SetType changes the desktop session's type, as a compositor does.
func (d *Desktop) SetType(sessionType string) {
	d.T.Helper()
	session := d.SessionObject("2") // The type lasts as long as this connection.
	Must(d.T, session.Call(Logind+".Session.TakeControl", 0, false).Err)
	Must(d.T, session.Call(Logind+".Session.SetType", 0, sessionType).Err)
}

// SessionBus starts a private session bus where systemd would put it.
func (h *Home) SessionBus() (*Home, *Process) {
	h.T.Helper()
	Need(h.T, "dbus-daemon")
	Must(h.T, os.MkdirAll(h.Path("run"), 0o700))
	address := "unix:path=" + h.Path("run/bus")
	config := h.Write("session.conf", fmt.Sprintf(`<busconfig><type>session</type><listen>%s</listen><auth>EXTERNAL</auth>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`, address))
	daemon := h.Background(h.Program("dbus-daemon", "--nofork", "--print-address", "--config-file="+config))
	daemon.Await("unix:")
	return h.With("DBUS_SESSION_BUS_ADDRESS=" + address), daemon
}

// Xvfb starts an X server, and returns the home with its DISPLAY.
func (h *Home) Xvfb() (*Home, *Process) {
	h.T.Helper()
	return h.xvfbWith()
}

func (h *Home) xvfbWith(more ...string) (*Home, *Process) {
	h.T.Helper()
	Need(h.T, "Xvfb")
	cmd := h.Program("Xvfb", append([]string{"-displayfd", "1", "-screen", "0", "320x240x24", "-nolisten", "tcp", "-noreset"}, more...)...)
	quiet, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	Must(h.T, err)
	defer quiet.Close()
	cmd.Stderr = quiet
	server := h.Background(cmd)
	h.T.Cleanup(func() { // not SIGKILL, which would leave its socket behind
		server.Signal(syscall.SIGCONT)
		server.Signal(syscall.SIGTERM)
		server.Wait()
	})
	server.Await("\n")
	return h.With("DISPLAY=:" + strings.TrimSpace(server.Output())), server
}
