package testrig

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/internal/standin"
	"interlock/cmd/internal/wire"
	"interlock/model/consent"
	"interlock/sources/procs"
)

// Nobody is the uid of tests that must not be root.
const Nobody = 65534

// Home is a scratch home directory, and the whole environment of what runs in it.
type Home struct {
	T   testing.TB
	Dir string
	Env []string
	// Cwd is where commands run.
	Cwd string
	// Tag is unique to this home. The default config knows processes by the names
	// Tag+"-agent", Tag+"-locker" and Tag+"-rec", so no test sees another's, or the user's.
	Tag string
	// UID, if set, is the user that commands run as.
	UID uint32

	// owner, if set, is given each file that Write makes.
	owner   uint32
	sockets *int
	// namespaces, if set, is where commands run.
	namespaces *namespaces
}

// NewHome makes a home that is removed when the test ends.
func NewHome(t testing.TB) *Home {
	t.Helper()
	skipIfShort(t)
	// Not t.TempDir: its long name would not fit a socket's address.
	dir, err := os.MkdirTemp("", "il")
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	Must(t, err)
	h := &Home{T: t, Dir: dir, Cwd: dir, Tag: "t" + dir[len(dir)-6:], sockets: new(int)}
	h.Env = []string{
		"HOME=" + dir, "PATH=" + binDir + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color", "TZ=UTC", "SHELL=/bin/sh",
		"XDG_CONFIG_HOME=" + h.Path(".config"), "XDG_RUNTIME_DIR=" + h.Path("run"),
		"DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + h.Path("no-system-bus"),
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + h.Path("no-session-bus"),
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
	h.Config("")
	return h
}

// Config writes config.toml: the settings that isolate this home, then extra.
// Those are dotted keys, so extra may begin with top-level keys, and must use
// dotted keys too for the tables that they touch.
func (h *Home) Config(extra string) {
	h.T.Helper()
	h.ConfigWithLocker(h.Tag+"-locker", extra)
}

// ConfigWithLocker is Config for a locker of another name.
func (h *Home) ConfigWithLocker(locker, extra string) {
	h.T.Helper()
	isolation := fmt.Sprintf("processes = {agents = [%q], lockers = [%q], recorders = [%q]}\n", h.Tag+"-agent", locker, h.Tag+"-rec") +
		fmt.Sprintf("hooks.managed_settings = %q\n", h.Path("managed-settings.json"))
	path := h.Write(".config/interlock/config.toml.new", isolation+extra)
	Must(h.T, os.Rename(path, strings.TrimSuffix(path, ".new")))
}

// With is the same home with more environment variables, as NAME=value.
func (h *Home) With(env ...string) *Home {
	other := *h
	other.Env = slices.Concat(h.Env, env)
	return &other
}

// In is the same home with another working directory.
func (h *Home) In(dir string) *Home {
	other := *h
	other.Cwd = h.Path(dir)
	Must(h.T, os.MkdirAll(other.Cwd, 0o700))
	return &other
}

// As is the same home as a hook of that agent sees it.
func (h *Home) As(a *standin.Agent) *Home {
	return h.In(a.Cwd).With("CLAUDE_CODE_MESSAGING_SOCKET="+a.Socket, fmt.Sprint("CLAUDE_PID=", a.PID),
		"CLAUDE_CODE_SESSION_ID="+a.SessionID, "CLAUDE_PROJECT_DIR="+a.Cwd)
}

// Unprivileged is the same home for a user whom file modes bind. As root it
// hands the home, as it is now, to Nobody.
func (h *Home) Unprivileged() *Home {
	other := *h
	if os.Getuid() == 0 {
		other.UID = Nobody
		Must(h.T, filepath.WalkDir(h.Dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Lchown(path, Nobody, Nobody)
		}))
	}
	return &other
}

// AsUser is the same home, whose commands run under another uid.
func (h *Home) AsUser(uid uint32) *Home {
	other := *h
	other.UID = uid
	return &other
}

// Getenv looks into Env.
func (h *Home) Getenv(name string) string {
	for _, pair := range slices.Backward(h.Env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Place is the home for code under test in this process.
func (h *Home) Place() wire.Place {
	place, err := wire.Find(h.Getenv)
	Must(h.T, err)
	return place
}

// Path resolves a path against the home.
func (h *Home) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.Dir, path)
}

// Write writes a file, with the folders above it, and returns its path.
func (h *Home) Write(path, content string) string {
	h.T.Helper()
	path = h.Path(path)
	Must(h.T, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(h.T, os.WriteFile(path, []byte(content), 0o600))
	for made := path; h.owner != 0 && strings.HasPrefix(made, h.Dir); made = filepath.Dir(made) {
		Must(h.T, os.Lchown(made, int(h.owner), int(h.owner)))
	}
	return path
}

// Read returns a file's content, or "" if there is none.
func (h *Home) Read(path string) string {
	data, _ := os.ReadFile(h.Path(path))
	return string(data)
}

// Exists reports whether anything is at path.
func (h *Home) Exists(path string) bool {
	_, err := os.Lstat(h.Path(path))
	return err == nil
}

// AutoArm makes dir a project with auto_arm on.
func (h *Home) AutoArm(dir string) {
	h.Write(filepath.Join(dir, ".pad.toml"), "[push]\nauto_arm = true\n")
}

// ArmPath is where the arm file of key lies.
func (h *Home) ArmPath(key consent.Key) string {
	return h.Path(".pad/sessions/arm-" + string(key) + ".json")
}

// Agent starts a registered agent with a socket, in dir.
func (h *Home) Agent(name, dir string) *standin.Agent {
	h.T.Helper()
	a := h.Unregistered(name, dir, h.NewSocketPath())
	Must(h.T, a.Register())
	return a
}

// NewSocketPath is a path that no agent has used.
func (h *Home) NewSocketPath() string {
	*h.sockets++
	return h.Path(fmt.Sprintf("run/cc-socks/s%d.sock", *h.sockets))
}

// Unregistered starts an agent without an entry. With socket empty it is headless.
func (h *Home) Unregistered(name, dir, socket string) *standin.Agent {
	h.T.Helper()
	a, err := standin.Start(h.Path(".claude"), name, h.Path(dir), socket)
	Must(h.T, err)
	h.T.Cleanup(a.Kill)
	return a
}

// Kill ends an agent with SIGKILL. It waits for the socket to fall silent,
// since a fork in a parallel test can hold it for an instant.
func (h *Home) Kill(a *standin.Agent) {
	h.T.Helper()
	a.Kill()
	Until(h.T, "the socket to lose its listener", func() bool {
		return procs.System{}.Socket(a.Socket).Node != consent.NodeListening
	})
}
