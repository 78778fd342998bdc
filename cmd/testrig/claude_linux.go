package testrig

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"interlock/model/consent"
	"interlock/sources/claude"
)

const (
	claudePackage = "@anthropic-ai/claude-code"
	dummyKey      = "dummy-key-for-the-local-mock-only"
	// agentsInside is where a sandbox sees the installed agents.
	agentsInside = "/tmp/agents"
)

// Sandbox is a home in which the real Claude Code runs against a mock API. Its
// commands have no network, and see neither the machine's homes nor its /tmp.
type Sandbox struct {
	*Home
	API *MockAPI
}

// Sandbox skips the test unless `make agents` has installed the pinned Claude Code.
func (h *Home) Sandbox() *Sandbox {
	h.T.Helper()
	installed := needClaude(h)
	binary := Binary(h.T)
	h = h.Isolated()

	var listener net.Listener
	h.inside(func() (err error) {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
		return errors.Join(err, hideMachine(map[string]string{
			installed: agentsInside, h.Dir: h.Dir, filepath.Dir(binary): filepath.Dir(binary),
		}))
	})
	for _, dir := range []string{"run", "tmp", ".claude"} {
		Must(h.T, os.MkdirAll(h.Path(dir), 0o700))
	}
	s := &Sandbox{API: serveMockAPI(h.T, listener), Home: h.With(
		"PATH="+filepath.Dir(binary)+":/usr/bin:/bin", "SHELL=/bin/bash", "TMPDIR="+h.Path("tmp"),
		"ANTHROPIC_BASE_URL=http://"+listener.Addr().String(), "ANTHROPIC_API_KEY="+dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1", // The emulator would spill the title onto the screen.
	)}
	// These are the answers to the first run's questions. Folders under src are trusted.
	s.Write(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "theme": "dark", "hasSeenAutoDefaultNotice": true,
		"customApiKeyResponses": {"approved": [%q], "rejected": []}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`,
		dummyKey[len(dummyKey)-20:], s.Path("src")))
	return s
}

func needClaude(h *Home) (installed string) {
	h.T.Helper()
	type manifest struct {
		Version      string
		Dependencies map[string]string
	}
	var pinned, found manifest
	installed = filepath.Join(Root(), ".agents")
	Must(h.T, json.Unmarshal([]byte(h.Read(filepath.Join(Root(), "cmd/testrig/testdata/agents/package.json"))), &pinned))
	_ = json.Unmarshal([]byte(h.Read(filepath.Join(installed, "node_modules", claudePackage, "package.json"))), &found)
	if want := pinned.Dependencies[claudePackage]; found.Version != want {
		Skip(h.T, "needs Claude Code "+want+": `make agents` installs it from npm, into .agents")
	}
	return installed
}

// hideMachine empties the machine's homes, its policy for Claude Code and its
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
	for _, dir := range []string{"/root", "/home", "/etc/claude-code", "/tmp"} {
		if _, err := os.Stat(dir); err == nil {
			failures = append(failures, unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=1777"))
		}
	}
	for target, source := range sources {
		failures = append(failures, os.MkdirAll(target, 0o755), unix.Mount(source, target, "", unix.MS_BIND, ""))
	}
	return errors.Join(failures...)
}

// Claude is one run of the real Claude Code, on a terminal.
type Claude struct {
	*Screen
	sandbox *Sandbox
}

// Launch runs `claude` in dir, and waits for nothing. Its process has the name
// by which this home's config knows agents.
func (s *Sandbox) Launch(dir string, args ...string) *Claude {
	s.T.Helper()
	program := s.Path("named/" + s.Tag + "-agent")
	Must(s.T, os.MkdirAll(filepath.Dir(program), 0o755))
	if err := os.Symlink(agentsInside+"/node_modules/.bin/claude", program); !errors.Is(err, os.ErrExist) {
		Must(s.T, err)
	}
	h := s.In(dir)
	h = h.With("PWD=" + h.Cwd)
	c := &Claude{h.OnTerminal(h.Program(program, args...), 160, 50), s}
	s.T.Cleanup(func() {
		if s.T.Failed() {
			s.T.Logf("the screen of %s:\n%s", dir, strings.TrimSpace(c.Text()))
		}
	})
	return c
}

// Session starts a session of that name in src/NAME, which asks before it runs a
// tool unless args say otherwise. It returns when the session takes prompts.
func (s *Sandbox) Session(name string, args ...string) *Claude {
	s.T.Helper()
	c := s.Launch("src/"+name, append([]string{"--name", name, "--permission-mode", "default"}, args...)...)
	c.AwaitStatus("idle")
	c.See(`^❯`)
	return c
}

// Entry is the session's registry entry, or the zero value if it has none.
func (c *Claude) Entry() consent.Registration {
	entry, _ := claude.ReadEntry(c.sandbox.Path(fmt.Sprintf(".claude/sessions/%d.json", c.PID)))
	return entry
}

// AwaitStatus waits for the registry to say idle, busy or waiting.
func (c *Claude) AwaitStatus(status string) {
	c.sandbox.T.Helper()
	if !eventually(func() bool { return c.Entry().Status == status }) {
		c.sandbox.T.Fatalf("gave up waiting for the status %q of:\n%s", status, c.Text())
	}
}

// Type types a prompt, and sends it. MockAPI says which prompts mean something.
func (c *Claude) Type(prompt string) {
	c.sandbox.T.Helper()
	// Enter that arrives together with the text would be taken for part of a paste.
	words := strings.Fields(prompt)
	c.Press(prompt).See(`^❯(?s:.*)` + regexp.QuoteMeta(words[len(words)-1]) + `\s*\n\s*─`)
	c.Press(Enter)
}

// Approve says yes to the permission dialog.
func (c *Claude) Approve() { c.sandbox.T.Helper(); c.answer(Enter) }

// Deny says no to it.
func (c *Claude) Deny() { c.sandbox.T.Helper(); c.answer("\x1b") }

// answer presses the key until the dialog has gone, since that ignores keys for a
// moment after it appears.
func (c *Claude) answer(key string) {
	c.sandbox.T.Helper()
	const question = "Do you want to proceed"
	c.See(question)
	var pressed time.Time
	Until(c.sandbox.T, "the answer to be taken", func() bool {
		asking := strings.Contains(c.Text(), question)
		if asking && time.Since(pressed) > time.Second/2 {
			pressed = time.Now()
			c.Press(key)
		}
		return !asking
	})
}

// Post sends a message to the session's socket, as any script can.
func (c *Claude) Post(message string) {
	c.sandbox.T.Helper()
	conn, err := net.Dial("unix", c.Entry().Socket)
	Must(c.sandbox.T, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, `{"type": "user", "message": {"role": "user", "content": %s}}`+"\n", quote(message))
	Must(c.sandbox.T, err)
}

// Print starts `claude -p` in src/NAME, with its prompts coming from the writer as
// JSON lines.
func (s *Sandbox) Print(name string, args ...string) (p *Process, send func(prompt string)) {
	s.T.Helper()
	h := s.In("src/" + name)
	cmd := h.Program(agentsInside+"/node_modules/.bin/claude",
		append([]string{"-p", "--name", name, "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"}, args...)...)
	input, err := cmd.StdinPipe()
	Must(s.T, err)
	p = h.Background(cmd)
	s.T.Cleanup(func() {
		if s.T.Failed() {
			s.T.Logf("the output of %s:\n%s", name, p.Output())
		}
	})
	return p, func(prompt string) {
		_, err := fmt.Fprintf(input, `{"type": "user", "message": {"role": "user", "content": %s}}`+"\n", quote(prompt))
		Must(s.T, err)
	}
}

// PrintOnce runs `claude -p` in src/NAME to its end.
func (s *Sandbox) PrintOnce(name, prompt string, args ...string) {
	s.T.Helper()
	h := s.In("src/" + name)
	p := h.Background(h.Program(agentsInside+"/node_modules/.bin/claude", append([]string{"-p", prompt}, args...)...))
	UntilWithin(s.T, 4*Patience, "print mode to end", func() bool { return !Running(p.PID) })
	if p.Wait() != 0 {
		s.T.Fatalf("print mode has failed:\n%s", p.Output())
	}
}
