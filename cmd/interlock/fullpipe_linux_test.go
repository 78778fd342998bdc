package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"interlock/cmd/testrig"
)

// fullPipe is the writing end of a pipe that has no room, and that nobody reads.
func fullPipe(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	testrig.Must(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	size, err := unix.FcntlInt(w.Fd(), unix.F_GETPIPE_SZ, 0)
	testrig.Must(t, err)
	_, err = w.Write(make([]byte, size))
	testrig.Must(t, err)
	return w
}

// awaitBlockedWrite waits until a thread of the process sleeps in a write to standard output or error.
func awaitBlockedWrite(t *testing.T, pid int) {
	t.Helper()
	if _, err := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", pid)); err != nil {
		testrig.Skip(t, "needs to see a process's system calls: "+err.Error())
	}
	testrig.Until(t, "a write to block", func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", pid))
		for _, thread := range threads {
			call, _ := os.ReadFile(thread)
			for _, fd := range []int{1, 2} {
				if strings.HasPrefix(string(call), fmt.Sprintf("%d %#x ", unix.SYS_WRITE, fd)) {
					return true
				}
			}
		}
		return false
	})
}

func TestASignalEndsACommandWhoseOutputNobodyReads(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"watch", "daemon", "capture run -- sleep 600", "while-armed -- sleep 600", "serve live", "hook run -- echo hi"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			cmd := h.As(h.Agent("api", "a")).Command(strings.Fields(command)...)
			pipe := fullPipe(t)
			cmd.Stdout, cmd.Stderr = pipe, pipe
			_, err := cmd.StdinPipe()
			testrig.Must(t, err)
			p := h.Background(cmd)
			awaitBlockedWrite(t, p.PID)
			p.Signal(syscall.SIGTERM)
			if status := p.Wait(); status != 0 {
				t.Errorf("exit status %d", status)
			}
		})
	}
}

func TestASignalEndsAConsoleWhoseTerminalTakesNoOutput(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "a")
	screen := h.Console(80, 24).See("api")
	tty, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", screen.PID), os.O_WRONLY|syscall.O_NOCTTY, 0)
	testrig.Must(t, err)
	defer tty.Close()
	testrig.Must(t, unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOOFF))
	screen.Press("5")
	awaitBlockedWrite(t, screen.PID)
	screen.Signal(syscall.SIGTERM)
	if status := screen.Wait(); status != 0 {
		t.Errorf("exit status %d", status)
	}
}
