// Package standin starts stand-ins for agents' sessions, for the demo and for
// tests. Each is a real process: Claude Code's holds a real socket and has a registry
// entry, and Codex's holds a real lock.
package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"interlock/model/consent"
	"interlock/sources/procs"
)

// Entry is a file of Claude Code's registry.
type Entry struct {
	PID        int    `json:"pid"`
	SessionID  string `json:"sessionId"`
	Cwd        string `json:"cwd"`
	StartedAt  int64  `json:"startedAt"`
	ProcStart  string `json:"procStart"`
	Version    string `json:"version"`
	Kind       string `json:"kind"`
	Entrypoint string `json:"entrypoint"`
	PIDDomain  string `json:"pidDomain"`
	Tmux       string `json:"tmux,omitempty"`
	Socket     string `json:"messagingSocketPath,omitempty"`
	Name       string `json:"name"`
	Status     string `json:"status"`
	WaitingFor string `json:"waitingFor,omitempty"`
	StatusAt   int64  `json:"statusUpdatedAt,omitempty"`
}

// Agent is a running stand-in. Change its Entry and Register again at will.
type Agent struct {
	Entry
	Profile string // the folder that holds sessions/

	process
}

var (
	serial atomic.Int64
	// lifeline is what every stand-in reads. Its other end closes with this process.
	lifeline = sync.OnceValues(func() ([2]*os.File, error) {
		r, w, err := os.Pipe()
		return [2]*os.File{r, w}, err
	})
)

// Start runs a stand-in in cwd. With socket empty it is headless. It ends at the
// latest when this process does.
func Start(profile, name, cwd, socket string) (*Agent, error) {
	cmd := exec.Command("cat")
	// In a group of its own within our session, one that is stopped is hung up when we end.
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if socket != "" {
		listener, err := listen(socket)
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		cmd.ExtraFiles = []*os.File{listener}
	}
	pipe, err := lifeline()
	cmd.Stdin = pipe[0]
	err = errors.Join(err, os.MkdirAll(cwd, 0o700))
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid
	return &Agent{Profile: profile, process: process{cmd}, Entry: Entry{
		PID: pid, ProcStart: procs.System{}.Process(pid).Start, PIDDomain: procs.Identify().PIDDomain,
		SessionID: fmt.Sprintf("%08x-0000-4000-8000-%012x", pid, serial.Add(1)), StartedAt: time.Now().UnixMilli(),
		Cwd: cwd, Socket: socket, Name: name, Status: "idle", Version: "2.1.358", Kind: "interactive", Entrypoint: "cli",
	}}, nil
}

func listen(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	return listener.File()
}

// Key names the agent's arm file.
func (a *Agent) Key() consent.Key { return consent.KeyOf(a.Socket, a.Cwd) }

// EntryPath is the agent's file in the registry.
func (a *Agent) EntryPath() string {
	return filepath.Join(a.Profile, "sessions", strconv.Itoa(a.PID)+".json")
}

// Register writes the entry in place, as Claude Code does.
func (a *Agent) Register() error {
	data, err := json.Marshal(a.Entry)
	err = errors.Join(err, os.MkdirAll(filepath.Dir(a.EntryPath()), 0o700))
	if err != nil {
		return err
	}
	return os.WriteFile(a.EntryPath(), data, 0o600)
}

// process is what every kind of stand-in runs as.
type process struct{ cmd *exec.Cmd }

// Kill ends the process with SIGKILL, which leaves an Agent's socket and entry behind.
func (p process) Kill() {
	if p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	}
}

// Suspend stops the process as Ctrl+Z does, or lets it go on.
func (p process) Suspend(stopped bool) {
	_ = p.cmd.Process.Signal(map[bool]syscall.Signal{true: syscall.SIGSTOP, false: syscall.SIGCONT}[stopped])
}

// Exit ends the agent cleanly: its socket and entry go first.
func (a *Agent) Exit() {
	os.Remove(a.EntryPath())
	os.Remove(a.Socket)
	a.Kill()
}
