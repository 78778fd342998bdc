package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"interlock/model/config"
	"interlock/model/text"
)

// The hidden commands that ssh starts on the other side.
const (
	ServeCommand = "serve"
	VisitCommand = "visit"
)

// launch has no quote or "!" in it, so that any login shell passes it on. A
// non-interactive login often lacks the user's own folders on its PATH.
const launch = `PATH=$PATH:$HOME/.local/bin:$HOME/go/bin; cd; exec "$0" "$@"`

// linkOptions undo whatever in the user's ssh config would break the link, would outlast it,
// or would lend the host more than it needs.
var linkOptions = []string{
	"-x", "-a", "-o", "BatchMode=yes",
	// We may use a master connection, but never become one: the user's own
	// sessions would share it, and end when we quit.
	"-o", "ControlMaster=no",
	// OpenSSH before 8.7 lacks the next three. This replaces the user's own list of
	// options to ignore, so it must cover all of them.
	"-o", "IgnoreUnknown=*",
	"-o", "StdinNull=no", "-o", "SessionType=default", "-o", "ForkAfterAuthentication=no",
}

// sshArguments runs interlock on the host. terminal is -t or -T, and command must be safe in any shell.
func sshArguments(cfg config.Remote, host, terminal, command string, readOnly bool) []string {
	if readOnly {
		command += " --read-only"
	}
	binary := cmp.Or(cfg.Binaries[host], cfg.Binary)
	if inHome, ok := strings.CutPrefix(binary, "~/"); ok {
		binary = "./" + inHome
	}
	there := fmt.Sprintf("exec sh -c '%s' %s %s", launch, text.ShellWord(binary), command)
	// ssh takes the first value of an option, so the user's arguments can override
	// the time-out, but nothing that the link depends on.
	return slices.Concat([]string{terminal}, linkOptions, cfg.SSH[1:],
		[]string{"-o", "ConnectTimeout=10", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "--", host, there})
}

func sshCommand(ctx context.Context, cfg config.Remote, host string, mode Mode, readOnly bool) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cfg.SSH[0], sshArguments(cfg, host, "-T", ServeCommand+" "+string(mode), readOnly)...)
	// Without a terminal, not even a jump host's ssh can prompt.
	cmd.SysProcAttr, cmd.Env = &syscall.SysProcAttr{Setsid: true}, append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
	cmd.WaitDelay = 200 * time.Millisecond // A jump host's ssh may keep our pipes open.
	return cmd
}

// tail keeps the end of what ssh says.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2048
	t.data = append(t.data, p...)
	t.data = t.data[max(len(t.data)-kept, 0):]
	return len(p), nil
}

func (t *tail) lastLine() string {
	said := bytes.TrimSpace(t.data)
	return text.Cut(strings.TrimSpace(string(said[bytes.LastIndexByte(said, '\n')+1:])), 200)
}

var errSilent = errors.New("it has gone silent")

// diagnose turns the end of a connection into a cause and its mend.
func diagnose(host string, err error, status int, stderr *tail) (cause, mend string) {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return bytes.Contains(stderr.data, []byte(w)) })
	}
	const retrying = "Check the network and the host; interlock keeps trying."
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "ssh is not installed here", "Install OpenSSH's client, or set remote.ssh in config.toml."
	case errors.Is(err, errVersion):
		return err.Error(), "Install the same version of interlock on both sides."
	case errors.Is(err, errMalformed), errors.Is(err, errTooLarge):
		return err.Error(), "Check that remote.binary is interlock, and that nothing else writes to the login's output."
	case errors.Is(err, errSilent):
		return err.Error(), retrying
	case status == 126 || status == 127:
		return "interlock is not installed there", "Install it there, or name its path in remote.binary in config.toml."
	case says("Host key verification failed", "IDENTIFICATION HAS CHANGED"):
		return "its host key is unknown or has changed", fmt.Sprintf("Run `ssh %s` once yourself, and check the key.", host)
	case status == 255 && says("Permission denied", "Too many authentication failures"):
		return "it refused the login", "Load your key with `ssh-add`: interlock never asks for a password."
	case says("Could not resolve"):
		return "its name does not resolve", "Check the name, or give it a Host entry in ~/.ssh/config."
	case status < 0 && stderr.lastLine() == "":
		return "the connection was lost", retrying
	}
	return cmp.Or(stderr.lastLine(), "the connection was closed"), retrying
}
