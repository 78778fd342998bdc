package testrig

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	dummyKey = "dummy-key-for-the-local-mock-only"
	// agentsInside is where a sandbox sees the installed agents.
	agentsInside = "/tmp/agents"
	// nodeInside is where it sees the folder that Node is installed in.
	nodeInside = "/tmp/node"
)

// Sandbox is a home in which the real agents run against a mock API. Its
// commands have no network, and see neither the machine's homes nor its /tmp.
type Sandbox struct {
	*Home
	API *MockAPI
	// address is the mock API's.
	address string
	// AsJobs has the agents on terminals run as a shell's jobs, so that Ctrl+Z stops them. Their
	// PID is then the shell's, and Enter brings back one that is stopped.
	AsJobs bool
}

// Sandbox skips the test unless `make agents` has installed the pinned agents.
func (h *Home) Sandbox() *Sandbox {
	h.T.Helper()
	installed, node := needAgents(h)
	binary := Binary(h.T)
	h = h.Isolated()

	var listener net.Listener
	h.inside(func() (err error) {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
		return errors.Join(err, hideMachine(map[string]string{
			installed: agentsInside, h.Dir: h.Dir, filepath.Dir(binary): filepath.Dir(binary), node: nodeInside,
		}))
	})
	for _, dir := range []string{"run", "tmp", ".claude"} {
		Must(h.T, os.MkdirAll(h.Path(dir), 0o700))
	}
	s := &Sandbox{API: serveMockAPI(h.T, listener), address: "http://" + listener.Addr().String(), Home: h.With(
		"PATH="+filepath.Dir(binary)+":"+agentsInside+"/node_modules/.bin:"+nodeInside+"/bin:/usr/bin:/bin", "SHELL=/bin/bash", "TMPDIR="+h.Path("tmp"),
		"ANTHROPIC_BASE_URL=http://"+listener.Addr().String(), "ANTHROPIC_API_KEY="+dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1", // The emulator would spill the title onto the screen.
	)}
	// These are the answers to the first run's questions. Folders under src are trusted.
	s.Write(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "theme": "dark", "hasSeenAutoDefaultNotice": true,
		"customApiKeyResponses": {"approved": [%q], "rejected": []}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`,
		dummyKey[len(dummyKey)-20:], s.Path("src")))
	return s
}

func needAgents(h *Home) (installed, nodeFolder string) {
	h.T.Helper()
	type manifest struct {
		Version      string
		Dependencies map[string]string
	}
	var pinned manifest
	installed = filepath.Join(Root(), ".agents")
	Must(h.T, json.Unmarshal([]byte(h.Read(filepath.Join(Root(), "cmd/testrig/testdata/agents/package.json"))), &pinned))
	for name, want := range pinned.Dependencies {
		var found manifest
		_ = json.Unmarshal([]byte(h.Read(filepath.Join(installed, "node_modules", name, "package.json"))), &found)
		if found.Version != want {
			Skip(h.T, "needs "+name+" "+want+": `make agents` installs it from npm, into .agents")
		}
	}
	if nodePath() == "" {
		Skip(h.T, "needs Node 20 or later, for Gemini CLI")
	}
	return installed, filepath.Dir(filepath.Dir(nodePath()))
}

// nodePath is "" unless the Node on PATH is new enough.
var nodePath = sync.OnceValue(func() string {
	path, _ := exec.Command("node", "-p", `parseInt(process.versions.node) >= 20 ? process.execPath : ""`).Output()
	return strings.TrimSpace(string(path))
})

// launch runs an agent on a terminal in dir, and shows its screen if the test fails.
func (s *Sandbox) launch(dir string, start func(*Home) *Screen) *Screen {
	s.T.Helper()
	h := s.In(dir)
	screen := start(h.With("PWD=" + h.Cwd))
	s.T.Cleanup(func() {
		if s.T.Failed() {
			s.T.Logf("the screen of %s:\n%s", dir, strings.TrimSpace(screen.Text()))
		}
	})
	return screen
}

// job is a program as it is to run on a terminal.
func (s *Sandbox) job(h *Home, program string, args ...string) *exec.Cmd {
	if !s.AsJobs {
		return h.Program(program, args...)
	}
	return h.Program("/bin/bash", append([]string{"-c", `set -m; "$@"; read -r line; fg; read -r line`, "bash", program}, args...)...)
}

// RunToEnd runs a program of the sandbox in dir, and gives its output and its status.
func (s *Sandbox) RunToEnd(dir, program string, args ...string) (output string, status int) {
	s.T.Helper()
	h := s.In(dir)
	p := h.Background(h.Program("/usr/bin/env", append([]string{program}, args...)...))
	UntilWithin(s.T, 4*Patience, program+" to end", func() bool { return !Running(p.PID) })
	status = p.Wait()
	return p.Output(), status
}

// hideMachine empties the machine's homes, its policies for the agents and its
// /tmp. keep maps each folder that stays visible to where it is to be seen.
func hideMachine(keep map[string]string) error {
	sources := map[string]string{}
	for dir, target := range keep {
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		defer f.Close()
		sources[target] = fmt.Sprint("/proc/thread-self/fd/", f.Fd())
	}
	var failures []error
	for _, dir := range []string{"/root", "/home", "/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/tmp"} {
		if _, err := os.Stat(dir); err == nil {
			failures = append(failures, unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=1777"))
		}
	}
	for target, source := range sources {
		failures = append(failures, os.MkdirAll(target, 0o755), unix.Mount(source, target, "", unix.MS_BIND, ""))
	}
	return errors.Join(failures...)
}
