package keyboard

import (
	"errors"
	"io"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"

	"interlock/cmd/testrig"
)

// rig is a Reader on a real terminal in raw mode.
type rig struct {
	*Reader
	t      *testing.T
	master *os.File
	lost   chan struct{}
}

func newRig(t *testing.T) rig {
	master, tty, err := pty.Open()
	testrig.Must(t, err)
	_, err = term.MakeRaw(tty.Fd())
	testrig.Must(t, err)
	lost := make(chan struct{})
	reader, err := Open(tty, sync.OnceFunc(func() { close(lost) }))
	testrig.Must(t, err)
	t.Cleanup(func() {
		reader.Close()
		tty.Close()
		master.Close()
	})
	return rig{reader, t, master, lost}
}

func (r rig) awaitBacklog(size int) {
	testrig.Until(r.t, "the backlog to be measured", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.backlog.size == size
	})
}

// pileUp sends each input after a pause, while nothing reads.
func (r rig) pileUp(inputs ...string) {
	size := 0
	for _, input := range inputs {
		_, err := r.master.WriteString(input)
		testrig.Must(r.t, err)
		size += len(input)
		r.awaitBacklog(size)
		time.Sleep(10 * ms)
	}
}

// want reads as Bubble Tea does: only while the terminal is readable.
func (r rig) want(want string) {
	r.t.Helper()
	got := ""
	for buf := make([]byte, 4096); len(got) < len(want); {
		if ready, _ := awaitInput(testrig.Patience, r.fd); !ready[0] {
			break
		}
		n, err := r.Read(buf)
		testrig.Must(r.t, err)
		got += string(buf[:n])
	}
	if got != want {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func TestKeysTypedWhileTheConsoleIsBusyStayKeys(t *testing.T) {
	r := newRig(t)
	r.pileUp("a", "y", "d", "okay")
	r.want("ayd" + pasted("okay"))
}

func TestAnotherProgramGetsItsKeysAndLeavesNoTrace(t *testing.T) {
	r := newRig(t)
	terminal := r.Lend()
	r.pileUp(":", "q")
	keys := make([]byte, 2)
	if _, err := io.ReadFull(terminal, keys); err != nil || string(keys) != ":q" {
		t.Fatalf("the editor read %q: %v", keys, err)
	}
	r.awaitBacklog(0)
	r.pileUp("ay")
	r.want(pasted("ay"))
}

func TestATerminalThatGoesIsNoticedWithoutARead(t *testing.T) {
	r := newRig(t)
	r.master.Close()
	select {
	case <-r.lost:
	case <-time.After(testrig.Patience):
		t.Fatal("it was not noticed")
	}
	if _, err := r.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a read gave %v", err)
	}
}
