package testrig

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Keys that have no letter.
const (
	Enter = "\r"
	Tab   = "\t"
	CtrlC = "\x03"
	// Esc is in the kitty keyboard form, which no following key can run into.
	Esc = "\x1b[27u"
)

// Screen is a program on a real pty, with an emulator that rebuilds what it shows.
type Screen struct {
	*Process
	pty, tty *os.File
	before   *term.State

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      []byte
	// awaited is what When waits for, and arrived gets the time of its last byte.
	awaited *regexp.Regexp
	arrived chan time.Time
}

// Console starts interlock on a terminal of that size.
func (h *Home) Console(width, height int, args ...string) *Screen {
	h.T.Helper()
	return h.OnTerminal(h.Command(args...), width, height)
}

// OnTerminal starts cmd on a terminal that answers no queries.
func (h *Home) OnTerminal(cmd *exec.Cmd, width, height int) *Screen {
	h.T.Helper()
	return h.onTerminal(cmd, width, height, false)
}

// OnAnsweringTerminal starts cmd on a terminal that answers queries, as a real one does.
func (h *Home) OnAnsweringTerminal(cmd *exec.Cmd, width, height int) *Screen {
	h.T.Helper()
	return h.onTerminal(cmd, width, height, true)
}

func (h *Home) onTerminal(cmd *exec.Cmd, width, height int, answers bool) *Screen {
	h.T.Helper()
	s := &Screen{emulator: vt.NewEmulator(width, height)}
	var err error
	s.pty, s.tty, err = pty.Open()
	Must(h.T, err)
	Must(h.T, pty.Setsize(s.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	s.before, err = term.GetState(s.tty.Fd())
	Must(h.T, err)
	go func() {
		if answers {
			_, _ = io.Copy(s.pty, s.emulator)
		}
		_, _ = io.Copy(io.Discard, s.emulator)
	}()
	go s.read()
	h.T.Cleanup(func() {
		s.tty.Close()
		s.pty.Close()
		if replies, ok := s.emulator.InputPipe().(io.Closer); ok {
			replies.Close()
		}
		if strings.Contains(s.Raw(), "WARNING: DATA RACE") {
			h.T.Error(s.Raw())
		}
	})
	cmd.Stdin, cmd.Stdout = s.tty, s.tty
	if cmd.Stderr == nil {
		cmd.Stderr = s.tty
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	s.Process = h.Background(cmd)
	return s
}

func (s *Screen) read() {
	for buf := make([]byte, 64<<10); ; {
		n, err := s.pty.Read(buf)
		at := time.Now()
		s.mu.Lock()
		s.raw = append(s.raw, buf[:n]...)
		_, _ = s.emulator.Write(buf[:n])
		s.notice(at)
		s.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (s *Screen) notice(at time.Time) {
	if s.awaited != nil && s.awaited.MatchString(s.emulator.String()) {
		s.awaited = nil
		s.arrived <- at
	}
}

// When is for benchmarks. It calls cause, and returns when the output arrived
// that made the screen match.
func (s *Screen) When(pattern string, cause func()) time.Time {
	s.home.T.Helper()
	s.mu.Lock()
	s.awaited, s.arrived = regexp.MustCompile("(?m)"+pattern), make(chan time.Time, 1)
	s.notice(time.Now())
	s.mu.Unlock()
	cause()
	select {
	case at := <-s.arrived:
		return at
	case <-time.After(4 * Patience):
		s.home.T.Fatalf("gave up waiting for %q on:\n%s", pattern, s.Text())
		return time.Time{}
	}
}

// Text is what the screen shows.
func (s *Screen) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.String()
}

// Raw is every byte that the program has written.
func (s *Screen) Raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.raw)
}

// Bells counts how often the bell has rung. The same byte also ends a title or a query.
func (s *Screen) Bells() int { return strings.Count(ansi.Strip(s.Raw()), "\a") }

// Press types keys one by one, as a fast typist does. An escape sequence is one key,
// and so is a bracketed paste.
func (s *Screen) Press(keys ...string) *Screen {
	s.home.T.Helper()
	for _, text := range keys {
		for _, key := range oneKey.FindAllString(text, -1) {
			s.Send(key)
			time.Sleep(keyGap)
		}
	}
	return s
}

// keyGap is the time from the reading of one key to the typing of the next.
const keyGap = 12 * time.Millisecond

var oneKey = regexp.MustCompile(`(?s)\x1b\[200~.*?(\x1b\[201~|$)|\x1b\[[ -?]*[@-~]|\x1b\].*?(\a|\x1b\\)|\x1bO?[ -~]|.`)

// Send writes bytes all at once, and gives the program time to read them. So a pause that
// follows is one that the program sees, however loaded the machine is.
func (s *Screen) Send(bytes string) *Screen {
	s.home.T.Helper()
	_, err := s.pty.WriteString(bytes)
	Must(s.home.T, err)
	// A program may rightly leave its input unread, so running out of time is no failure.
	eventuallyWithin(Patience/3, func() bool { return s.ended() || !s.hasUnreadInput() })
	return s
}

func (s *Screen) hasUnreadInput() bool {
	fds := []unix.PollFd{{Fd: int32(s.tty.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(fds, 0)
	return errors.Is(err, unix.EINTR) || fds[0].Revents == unix.POLLIN
}

// See waits until the screen matches all the regular expressions at once.
func (s *Screen) See(patterns ...string) *Screen { s.home.T.Helper(); return s.await(true, patterns) }

// SeeNo waits until the screen matches none of the regular expressions.
func (s *Screen) SeeNo(patterns ...string) *Screen {
	s.home.T.Helper()
	return s.await(false, patterns)
}

func (s *Screen) await(want bool, patterns []string) *Screen {
	s.home.T.Helper()
	var unmet string
	if !eventually(func() bool {
		text := s.Text()
		for _, unmet = range patterns {
			if regexp.MustCompile("(?m)"+unmet).MatchString(text) != want {
				return false
			}
		}
		return true
	}) {
		s.home.T.Fatalf("gave up waiting for a match of %q to be %t on:\n%s", unmet, want, s.Text())
	}
	return s
}

// Resize changes the size of the terminal.
func (s *Screen) Resize(width, height int) *Screen {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(width, height)
	Must(s.home.T, pty.Setsize(s.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	return s
}

// HangUp takes the terminal away, as closing its window does.
func (s *Screen) HangUp() {
	s.home.T.Helper()
	Must(s.home.T, s.pty.Close())
	_, _ = s.tty.WriteString(" ") // The close takes effect once our own read has returned.
}

// AwaitRestored waits until the terminal is as the program found it.
func (s *Screen) AwaitRestored() {
	s.home.T.Helper()
	Until(s.home.T, "the terminal to be restored", func() bool {
		now, err := term.GetState(s.pty.Fd())
		s.mu.Lock()
		defer s.mu.Unlock()
		return err == nil && *now == *s.before && !s.emulator.IsAltScreen() && !s.emulator.CursorHidden()
	})
}
