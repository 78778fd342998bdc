// Package wire connects the core to the real sources and state files. It is the
// only place that turns the environment into paths.
package wire

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"interlock/model"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/git"
	"interlock/sources/mounts"
	"interlock/sources/pad"
	"interlock/sources/procs"
	"interlock/sources/sensor"
	"interlock/statefiles"
	"interlock/statefiles/acks"
	"interlock/statefiles/arms"
	"interlock/statefiles/audit"
	"interlock/statefiles/debts"
	"interlock/statefiles/grants"
	"interlock/statefiles/holds"
	"interlock/statefiles/hookruns"
	"interlock/statefiles/machine"
	"interlock/statefiles/tokens"
)

// Place is one user on one machine.
type Place struct {
	Home     string
	StateDir string
	Machine  procs.Machine
	Getenv   func(string) string
	// Sensors, if set, stand in for the real ones. No setting or variable leads
	// here: only the demo sets it, for its own home.
	Sensors func(sensor.Keeper) []sensor.Sensor

	// Access is handed to every core that is opened here. Each write outside the core goes
	// through its Write too.
	Access core.Options
	// KeepsCopies has each valid config stored as the last good one, and the summaries of long
	// transcripts saved. It is not set for the commands that hooks run all the time.
	KeepsCopies bool

	reads *evidence.Reads
	// otherPIDDomain is another spelling of Machine.PIDDomain, on a machine that has gained its id.
	otherPIDDomain string
}

// Getenv is this process's environment, with the account's home where HOME is not set at all.
func Getenv(name string) string {
	value, isSet := os.LookupEnv(name)
	if name == "HOME" && !isSet {
		return procs.HomeOr(value)
	}
	return value
}

// Find locates the user's files.
func Find(getenv func(string) string) (Place, error) {
	home := getenv("HOME")
	if !filepath.IsAbs(home) {
		return Place{Getenv: getenv}, errors.New("HOME is not set to an absolute path, so the session files cannot be found")
	}
	p := Place{Home: filepath.Clean(home), Machine: procs.Identify(), Getenv: getenv}
	p.reads = &evidence.Reads{Reach: (&mounts.Prober{Home: p.Home}).Reach}
	p.StateDir = statefiles.Dir(p.Home, p.Machine.ID)
	if p.Machine.Anonymous {
		p.StateDir = machine.FindDir(p.StateDir, p.machineRecord())
		return p, nil
	}
	p.otherPIDDomain = p.Machine.PIDDomainWithoutID()
	if dir := machine.FormerDir(p.StateDir, p.machineRecord()); dir != "" && p.otherPIDDomain != "" {
		p.StateDir, p.Machine.Anonymous = dir, true
		p.Machine.PIDDomain, p.otherPIDDomain = p.otherPIDDomain, p.Machine.PIDDomain
	}
	return p, nil
}

func (p Place) machineRecord() machine.Record {
	name, _ := os.Hostname()
	return machine.Record{HasID: !p.Machine.Anonymous, BootID: p.Machine.BootID, HostName: name}
}

// ClaimStateDir marks the state folder as this machine's. That comes before a
// hold is written or the gate is kept, so that every process here finds both. It
// also makes what a halt and a hold will need if the disk is full by then.
func (p Place) ClaimStateDir() {
	_ = machine.Claim(p.StateDir, p.machineRecord()) // An unwritable folder shows as a problem of its own.
	statefiles.PrepareForFullDisk(p.StateDir, p.holds().Dir(), p.Halts().Folder())
}

// HookRuns is where wrapped hooks record their runs.
func (p Place) HookRuns() hookruns.Store { return hookruns.Store{Dir: p.StateDir} }

func (p Place) holds() holds.Store {
	return holds.Store{StateDir: p.StateDir, FormerDir: statefiles.Dir(p.Home, p.Machine.ID)}
}

// World is the real world as seen from p.
func (p Place) World() core.World {
	w := p.WorldWithoutCwd()
	w.Caller.Cwd = p.WorkingDir()
	return w
}

// CallingAgent is what the agent whose hook or tool started this process has said, if any.
func CallingAgent(drivers []core.Driver) core.Environment {
	for _, d := range drivers {
		if env := d.Environment; env != (core.Environment{PIDVariable: env.PIDVariable}) {
			return env
		}
	}
	return core.Environment{}
}

// WorldWithoutCwd spares the look at the working directory, which can take long.
func (p Place) WorldWithoutCwd() core.World {
	host, _ := os.Hostname()
	drivers, padFiles := p.Drivers(), pad.Find(p.Home, p.Getenv)
	agent := CallingAgent(drivers)
	sudoUID, _ := strconv.Atoi(p.Getenv("SUDO_UID"))
	sudoGID, _ := strconv.Atoi(p.Getenv("SUDO_GID"))
	return core.World{
		Host: host, Home: p.Home, ConfigFile: p.ConfigFile(), PadDir: padFiles.SessionsDir,
		PID: os.Getpid(), BootID: p.Machine.BootID, PIDDomain: p.Machine.PIDDomain, OtherPIDDomain: p.otherPIDDomain,
		Caller:  core.Caller{Socket: agent.Socket, Agent: agent.PID, AgentVariable: agent.PIDVariable, Parent: os.Getppid()},
		Drivers: drivers, Pad: padFiles, Chats: arms.Store{Dir: padFiles.SessionsDir}, Namespaces: sync.OnceValue(procs.Namespaces),

		Now: time.Now, Reads: p.reads, Config: p.readConfig, LastGoodConfig: p.lastGoodOrDefault, CheckState: p.CheckState,
		Probes:    func() []model.Probe { return procs.Probes(false) },
		Processes: procs.System{}, WorkingDir: procs.System{}.WorkingDir, RealPath: filepath.EvalSymlinks, Branch: git.Branch, Repository: git.Repository,
		Arms: arms.Store{Dir: padFiles.SessionsDir}, Acks: acks.Store{Dir: p.StateDir}, Log: audit.Log{Dir: p.StateDir},
		Debts: debts.Store{Dir: p.StateDir}, Grants: grants.Store{StateDir: p.StateDir}, Capture: p.capture(), Guard: p.guard(),
		Hooks:  core.HookWorld{Runs: p.HookRuns(), Givers: &core.Givers{}},
		Tokens: tokens.Store{SudoUID: sudoUID, SudoGID: sudoGID},
	}
}

// WorkingDir is os.Getwd, which touches the directory only if it was entered
// through a link, and then under a deadline.
func (p Place) WorkingDir() string {
	dir, err := syscall.Getwd()
	if err == nil && dir == os.Getenv("PWD") {
		return dir
	}
	if entered, err := evidence.Within(p.reads, dir, os.Getwd); err == nil {
		return entered
	}
	return dir
}
