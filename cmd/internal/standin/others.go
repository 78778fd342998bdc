package standin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Other is a running stand-in for a session that has no entry in a registry.
type Other struct {
	PID int
	// ID is the conversation's, and Transcript the path of its record.
	ID, Transcript string

	process
}

// StartCodex runs a stand-in for `codex --no-daemon` in cwd: a process of that name which
// holds a thread's lock.
func StartCodex(home, name, cwd string) (*Other, error) {
	now, profile := time.Now(), filepath.Join(home, ".codex")
	id := fmt.Sprintf("%08x-%04x-7000-8000-%012x", now.UnixMilli()>>16, now.UnixMilli()&0xffff, serial.Add(1))
	o := &Other{ID: id, Transcript: filepath.Join(profile, "sessions", now.Format("2006/01/02/rollout-2006-01-02T15-04-05-")+id+".jsonl")}
	lockPath := filepath.Join(profile, "thread-writer-locks", id+".lock")
	err := errors.Join(
		o.Record(fmt.Sprintf(`"type": "session_meta", "payload": {"id": %q, "session_id": %[1]q, "cwd": %q, "cli_version": "0.177.3"}`, id, cwd)),
		appendTo(filepath.Join(profile, "session_index.jsonl"), fmt.Sprintf(`{"id": %q, "thread_name": %q}`+"\n", id, name)),
		appendTo(lockPath+".new", ""))
	lock, openErr := os.Open(lockPath + ".new")
	if err != nil || openErr != nil {
		return nil, errors.Join(err, openErr)
	}
	defer lock.Close()
	err = errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), o.start(home, cwd, "codex", []string{"-s", "--", "--no-daemon"}, lock))
	if err != nil {
		return nil, err
	}
	// The real one makes this folder as it starts, which has a console look for it.
	return o, errors.Join(os.MkdirAll(filepath.Join(profile, "tmp", "arg0-linux", id), 0o700), os.Rename(lockPath+".new", lockPath))
}

// StartGemini runs a stand-in for Gemini CLI in cwd: a process named node, whose script is
// named gemini. No hook has tied it to its transcript yet.
func StartGemini(home, cwd string) (*Other, error) {
	id, script := fmt.Sprintf("%08x-0000-4000-8000-000000000000", serial.Add(1)), filepath.Join(home, "standins", "gemini")
	o := &Other{ID: id, Transcript: filepath.Join(home, ".gemini", "tmp", filepath.Base(cwd), "chats", "session-"+id[:8]+".jsonl")}
	err := errors.Join(o.Record(fmt.Sprintf(`"sessionId": %q, "kind": "main"`, id)), appendTo(script, "read line\n"))
	if err == nil {
		err = o.start(home, cwd, "node", []string{script})
	}
	if err != nil {
		return nil, err
	}
	// The real one takes this lock as it starts, which has a console look for it.
	lock := filepath.Join(home, ".gemini", "projects.json.lock")
	return o, errors.Join(os.Mkdir(lock, 0o700), os.Remove(lock))
}

// StartAtDialog runs a stand-in for Claude Code as it asks whether cwd is trusted: a process
// that has announced itself with a key file, and has no entry.
func StartAtDialog(home, cwd string) (*Other, error) {
	o := &Other{}
	if err := o.start(home, cwd, "at-dialog", []string{"-s"}); err != nil {
		return nil, err
	}
	return o, appendTo(filepath.Join(home, ".claude", "sessions", fmt.Sprint(o.PID, ".0.key")), "")
}

// start runs a shell that waits, under the program's name.
func (o *Other) start(home, cwd, program string, args []string, files ...*os.File) error {
	link := filepath.Join(home, "standins", program)
	pipe, err := lifeline()
	err = errors.Join(err, os.MkdirAll(cwd, 0o700), os.MkdirAll(filepath.Dir(link), 0o700))
	if linkErr := os.Symlink("/bin/sh", link); err != nil || (linkErr != nil && !errors.Is(linkErr, fs.ErrExist)) {
		return errors.Join(err, linkErr)
	}
	o.cmd = &exec.Cmd{
		Path: link, Args: append([]string{"sh"}, args...), Dir: cwd, Env: []string{"HOME=" + home, "PWD=" + cwd, "GEMINI_CLI_NO_RELAUNCH=true"},
		Stdin: pipe[0], ExtraFiles: files, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := o.cmd.Start(); err != nil {
		return err
	}
	o.PID = o.cmd.Process.Pid
	return nil
}

// Record adds to the session's own transcript.
func (o *Other) Record(members ...string) error { return Record(o.Transcript, members...) }

// Record adds one line to a transcript for each list of members, with the time before them.
func Record(transcript string, members ...string) error {
	var lines string
	for _, line := range members {
		lines += fmt.Sprintf(`{"timestamp": %q, %s}`+"\n", time.Now().UTC().Format(time.RFC3339Nano), line)
	}
	return appendTo(transcript, lines)
}

func appendTo(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return errors.Join(err, f.Close())
}
