package testrig

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/sources/procs"
)

// Command prepares a run of interlock in this home.
func (h *Home) Command(args ...string) *exec.Cmd { return h.Program(Binary(h.T), args...) }

// Program prepares a run of any program in this home.
func (h *Home) Program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = h.Env, h.Cwd, &syscall.SysProcAttr{}, time.Second
	if h.UID != 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: h.UID, Gid: h.UID}
	}
	return cmd
}

// Try runs interlock to its end, and returns all that it printed and its status.
func (h *Home) Try(args ...string) (output string, status int) {
	h.T.Helper()
	p := h.Start(args...)
	status = p.Wait()
	return p.Output(), status
}

// Run is Try for a command that must succeed.
func (h *Home) Run(args ...string) string {
	h.T.Helper()
	return h.Exits(0, args...)
}

// Exits is Try for a command that must end with that status.
func (h *Home) Exits(want int, args ...string) string {
	h.T.Helper()
	output, status := h.Try(args...)
	if status != want {
		h.T.Fatalf("interlock %s: exit status %d, want %d\n%s", strings.Join(args, " "), status, want, output)
	}
	return output
}

// Status is `status --json`.
func (h *Home) Status() (s model.Snapshot) {
	h.T.Helper()
	Must(h.T, json.Unmarshal([]byte(h.Run("status", "--json")), &s))
	return s
}

// Session is the row with that name or id, or the zero row.
func Session(s model.Snapshot, name string) model.Session {
	for _, row := range s.Sessions {
		if row.Name == name || row.ID == name {
			return row
		}
	}
	return model.Session{}
}

// Codes lists the codes of the problems.
func Codes(s model.Snapshot) (codes []string) {
	for _, p := range s.Problems {
		codes = append(codes, p.Code)
	}
	return codes
}

// Process is a program in the background. It is killed when the test ends.
type Process struct {
	PID   int
	Began time.Time
	home  *Home
	cmd   *exec.Cmd
	done  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Start runs interlock in the background.
func (h *Home) Start(args ...string) *Process { return h.Background(h.Command(args...)) }

// Background starts cmd, in the home's namespaces if it has any, and collects the
// streams that it leaves unset.
func (h *Home) Background(cmd *exec.Cmd) *Process {
	h.T.Helper()
	p := &Process{home: h, cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = p
	}
	if cmd.Stderr == nil {
		cmd.Stderr = p
	}
	p.Began = time.Now()
	Must(h.T, h.namespaces.do(cmd.Start))
	p.PID = cmd.Process.Pid
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	h.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.done
		if strings.Contains(p.Output(), "WARNING: DATA RACE") {
			h.T.Error(p.Output())
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output is all that has been printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Await waits until text has been printed.
func (p *Process) Await(text string) {
	p.home.T.Helper()
	if !eventually(func() bool { return strings.Contains(p.Output(), text) }) {
		p.home.T.Fatalf("gave up waiting for %q in:\n%s", text, p.Output())
	}
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(sig syscall.Signal) {
	p.home.T.Helper()
	if err := p.cmd.Process.Signal(sig); !errors.Is(err, os.ErrProcessDone) {
		Must(p.home.T, err)
	}
}

func (p *Process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns the exit status, or -1 if a signal ended the process.
func (p *Process) Wait() int {
	p.home.T.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.home.T.Fatalf("gave up waiting for the end of %v:\n%s", p.cmd.Args, p.Output())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stream is a running `watch`.
type Stream struct{ *Process }

// Watch starts `watch`, and waits for its first snapshot.
func (h *Home) Watch(args ...string) Stream {
	h.T.Helper()
	s := Stream{h.Start(append([]string{"watch"}, args...)...)}
	s.Await("\n")
	return s
}

// Until waits for the latest snapshot to satisfy ok, and returns it.
func (s Stream) Until(what string, ok func(model.Snapshot) bool) (latest model.Snapshot) {
	s.home.T.Helper()
	var line string
	if !eventually(func() bool {
		lines := strings.Split(s.Output(), "\n")
		line, latest = lines[len(lines)-2], model.Snapshot{}
		return json.Unmarshal([]byte(line), &latest) == nil && ok(latest)
	}) {
		s.home.T.Fatalf("gave up waiting for %s; the latest snapshot is\n%s", what, line)
	}
	return latest
}

// Named starts a process that does nothing, under a process name.
func (h *Home) Named(name string) *Process {
	h.T.Helper()
	shell, err := exec.LookPath("sh")
	Must(h.T, err)
	link := filepath.Join(h.Path("named"), name)
	Must(h.T, os.MkdirAll(filepath.Dir(link), 0o755))
	if err := os.Symlink(shell, link); !errors.Is(err, os.ErrExist) {
		Must(h.T, err)
	}
	cmd := h.Program(link, "-c", "read line")
	cmd.Args[0] = "sh"
	_, err = cmd.StdinPipe()
	Must(h.T, err)
	p := h.Background(cmd)
	Until(h.T, name+" to have its name", func() bool { return procs.HasName([]string{name}, procs.System{}.Process(p.PID).Name) })
	return p
}

// PIDs reads the pids that a script has appended to a file.
func (h *Home) PIDs(path string) (pids []int) {
	for field := range strings.FieldsSeq(h.Read(path)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// AwaitGone waits until none of the processes runs.
func (h *Home) AwaitGone(pids ...int) {
	h.T.Helper()
	for _, pid := range pids {
		Until(h.T, "the end of pid "+strconv.Itoa(pid), func() bool { return !Running(pid) })
	}
}

// Running reports whether pid runs and is no zombie.
func Running(pid int) bool { return procs.System{}.Process(pid).Life == consent.LifeRunning }
