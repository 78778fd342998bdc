package testrig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"interlock/model/consent"
	"interlock/sources/claude"
)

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
	return &Claude{s.launch(dir, func(h *Home) *Screen { return h.OnTerminal(s.job(h, program, args...), 160, 50) }), s}
}

// Session starts a session of that name in src/NAME, which asks before it runs a
// tool unless args say otherwise. It returns when the session takes prompts.
func (s *Sandbox) Session(name string, args ...string) *Claude {
	s.T.Helper()
	return s.SessionAsItComes(name, append([]string{"--permission-mode", "default"}, args...)...)
}

// SessionAsItComes is Session in the mode that the agent itself chooses.
func (s *Sandbox) SessionAsItComes(name string, args ...string) *Claude {
	s.T.Helper()
	c := s.Launch("src/"+name, append([]string{"--name", name}, args...)...)
	c.AwaitStatus("idle")
	c.See(`^❯`)
	return c
}

// Entry is the session's registry entry, or the zero value if it has none.
func (c *Claude) Entry() consent.Registration { return c.sandbox.entryOf(c.PID) }

func (s *Sandbox) entryOf(pid int) consent.Registration {
	entry, _ := claude.ReadEntry(s.Path(fmt.Sprintf(".claude/sessions/%d.json", pid)))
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
	c.Send(prompt).See(`^❯(?s:.*)` + regexp.QuoteMeta(words[len(words)-1]) + `\s*\n\s*─`)
	c.Press(Enter)
}

// question is in every permission dialog.
const question = "Do you want to proceed"

// Approve says yes to the permission dialog.
func (c *Claude) Approve() { c.sandbox.T.Helper(); c.answer(Enter, question) }

// ApproveOneOfSeveral says yes to the dialog about a command, which another follows at once.
func (c *Claude) ApproveOneOfSeveral(command string) {
	c.sandbox.T.Helper()
	c.answer(Enter, "╌\n "+command)
}

// Deny says no to it.
func (c *Claude) Deny() { c.sandbox.T.Helper(); c.answer("\x1b", question) }

// Confirm takes the first choice of the dialog that has that text.
func (c *Claude) Confirm(dialog string) { c.sandbox.T.Helper(); c.answer(Enter, dialog) }

// answer presses the key until the dialog has gone, since that ignores keys for a
// moment after it appears.
func (c *Claude) answer(key, dialog string) {
	c.sandbox.T.Helper()
	c.See(regexp.QuoteMeta(dialog))
	var pressed time.Time
	Until(c.sandbox.T, "the answer to be taken", func() bool {
		asking := strings.Contains(c.Text(), dialog)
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
	c.sandbox.PostTo(c.PID, message)
}

// PostTo is Post for the session with that pid.
func (s *Sandbox) PostTo(pid int, message string) {
	s.T.Helper()
	conn, err := net.Dial("unix", s.entryOf(pid).Socket)
	Must(s.T, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, `{"type": "user", "message": {"role": "user", "content": %s}}`+"\n", quote(message))
	Must(s.T, err)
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

// StartPrint starts `claude -p` with one prompt in src/NAME.
func (s *Sandbox) StartPrint(name, prompt string, args ...string) *Process {
	s.T.Helper()
	h := s.In("src/" + name)
	return h.Background(h.Program(agentsInside+"/node_modules/.bin/claude", append([]string{"-p", prompt, "--name", name}, args...)...))
}

// PrintOnce runs `claude -p` in src/NAME to its end.
func (s *Sandbox) PrintOnce(name, prompt string, args ...string) {
	s.T.Helper()
	if output, status := s.RunToEnd("src/"+name, "claude", append([]string{"-p", prompt}, args...)...); status != 0 {
		s.T.Fatalf("print mode has failed:\n%s", output)
	}
}
