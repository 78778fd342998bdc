package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"interlock/cmd/internal/freezer"
	"interlock/model/config"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/sources/procs"
	"interlock/statefiles"
	"interlock/statefiles/allowances"
	"interlock/statefiles/conversations"
	"interlock/statefiles/guardmemory"
	"interlock/statefiles/halts"
	"interlock/statefiles/heardcalls"
	"interlock/statefiles/heldcalls"
	"interlock/statefiles/sightings"
	"interlock/statefiles/ties"
	"interlock/statefiles/usersettings"
)

// Halts is where the halts are kept.
func (p Place) Halts() halts.Store { return halts.Store{StateDir: p.StateDir} }

// GuardMemory is where the guard's hook keeps what it knows of each session.
func (p Place) GuardMemory() guardmemory.Store { return guardmemory.Store{StateDir: p.StateDir} }

// CheckState says why it cannot be seen whether there is a lockdown or a halt.
func (p Place) CheckState() error {
	return statefiles.CheckFolders(p.holds().Dir(), p.Halts().Folder())
}

// claimingHalts claims the state folder before it writes a halt.
type claimingHalts struct {
	halts.Store
	claim func()
}

func (h claimingHalts) Write(halt guard.Halt) error {
	h.claim()
	return h.Store.Write(halt)
}

func (p Place) guard() *core.GuardWorld {
	memory, ties := p.GuardMemory(), ties.Store{StateDir: p.StateDir}
	heard := heardcalls.Store{StateDir: p.StateDir}
	return &core.GuardWorld{
		Heard: heard, Conversations: conversations.Store{StateDir: p.StateDir},
		Held: heldcalls.Store{StateDir: p.StateDir}, Allowances: allowances.Store{StateDir: p.StateDir}, IsOlder: isOlderGuard,
		ConfigStamp: p.configStamp, LoadConfig: func() (config.Config, error) {
			keeping := p
			keeping.KeepsCopies = true // A later session may find the file broken.
			return keeping.LoadConfig()
		},
		Prepare: func() {
			p.ClaimStateDir()
			heard.Begin()
		},
		Halts: claimingHalts{p.Halts(), p.ClaimStateDir}, Memory: memory, Settings: usersettings.Editor{},
		Freezer: freezer.Signals{}, Table: freezer.Signals{}, Sightings: sightings.Store{StateDir: p.StateDir}, Ties: ties,
		Binary: OwnBinary, Probe: probeGuard,
		Remember: memory.Update, ForgetOwners: memory.ForgetOwners, UpdateTie: ties.Update, HookRunner: procs.System{}.HookRunner,
	}
}

// OwnBinary prefers the path that PATH gives to this program's real one, since that
// may be a link which outlasts an upgrade. It warns if PATH leads to another program.
func OwnBinary() (path, warning string, err error) {
	path, err = os.Executable()
	if err != nil {
		return "", "", err
	}
	onPath, err := exec.LookPath("interlock")
	switch {
	case err != nil:
		return path, fmt.Sprintf("the guard runs %s, which is not on PATH: if that file goes, the guard stops guarding", path), nil
	case !filepath.IsAbs(onPath) || !sameFile(onPath, path):
		return path, fmt.Sprintf("the guard runs %s, but the interlock on PATH is %s: upgrading that one leaves the guard as it is", path, onPath), nil
	}
	return onPath, "", nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

// probeGuard asks the program at path for the help of its guard, unless it is the
// very file that this process runs.
func probeGuard(path string) error {
	if sameFile(path, "/proc/self/exe") {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*evidence.Deadline)
	defer cancel()
	// The agents run it through a shell, which takes a file that is no program for a script.
	run := func(args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$0" "$@"`, path}, args...)...)
		cmd.WaitDelay = evidence.Deadline
		return cmd.Output()
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return errors.New("the file is gone, so tools run unguarded")
	case unix.Access(path, unix.X_OK) != nil:
		return errors.New("the file is not executable, so tools run unguarded")
	case info.Size() == 0:
		return errors.New("the file is empty, so tools run unguarded")
	}
	help, err := run("guard", "--help")
	if err == nil && !bytes.Contains(help, []byte("interlock guard")) {
		return errors.New("it is no interlock, so tools run unguarded")
	}
	if err == nil {
		return nil
	}
	if _, versionErr := run("version"); versionErr == nil {
		return errors.New("it is an older interlock, so tools run unguarded")
	}
	return fmt.Errorf("it fails (%w), so every tool is blocked", err)
}

// isOlderGuard reports whether the program at path lacks the commands that came with limits and allowances.
func isOlderGuard(path string) bool {
	if sameFile(path, "/proc/self/exe") {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*evidence.Deadline)
	defer cancel()
	help, _ := exec.CommandContext(ctx, path, "allow", "--help").Output()
	return !bytes.Contains(help, []byte("interlock allow"))
}
