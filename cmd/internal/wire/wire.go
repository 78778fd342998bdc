// Package wire connects the core to the real sources and state files. It is the
// only place that turns the environment into paths.
package wire

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"interlock/model/core"
	"interlock/model/gate"
	"interlock/sources/configfile"
	"interlock/sources/procs"
	"interlock/sources/registry"
	"interlock/statefiles"
	"interlock/statefiles/acks"
	"interlock/statefiles/arms"
	"interlock/statefiles/audit"
)

// Place is one user on one machine.
type Place struct {
	Home     string
	StateDir string
	Machine  procs.Machine
	Getenv   func(string) string
	// Simulate is for the demo: see keeper.Setting.
	Simulate func(emit func(gate.Event))
}

// Find locates the user's files.
func Find(getenv func(string) string) (Place, error) {
	home := getenv("HOME")
	if !filepath.IsAbs(home) {
		return Place{}, errors.New("HOME is not set to an absolute path, so the session files cannot be found")
	}
	home = filepath.Clean(home)
	machine := procs.Identify()
	return Place{Home: home, StateDir: statefiles.Dir(home, machine.ID), Machine: machine, Getenv: getenv}, nil
}

// ConfigFile is where config.toml is looked for.
func (p Place) ConfigFile() string { return configfile.Path(p.Home, p.Getenv) }

// World is the real world as seen from p.
func (p Place) World() core.World {
	host, _ := os.Hostname()
	cwd, _ := os.Getwd()
	agent, _ := strconv.Atoi(p.Getenv("CLAUDE_PID"))
	padDir := filepath.Join(p.Home, ".pad", "sessions")
	profiles := []string{filepath.Join(p.Home, ".claude")}
	if dir := p.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		dir, _ = filepath.Abs(dir)
		profiles = append([]string{dir}, profiles...)
	}
	return core.World{
		Host: host, Home: p.Home, ConfigFile: p.ConfigFile(), ClaudeDirs: profiles,
		PadDir: padDir, PadConfig: registry.PadConfig(p.Home, p.Getenv),
		PID: os.Getpid(), BootID: p.Machine.BootID, PIDDomain: p.Machine.PIDDomain,
		Caller: core.Caller{Socket: p.Getenv("CLAUDE_CODE_MESSAGING_SOCKET"), Cwd: cwd, Agent: max(agent, 0), Parent: os.Getppid()},

		Now: time.Now, Config: configfile.Load, Registry: registry.Files{}, Processes: procs.System{},
		Arms: arms.Store{Dir: padDir}, Acks: acks.Store{Dir: p.StateDir}, Log: audit.Log{Dir: p.StateDir},
		Capture: p.capture(), Hooks: p.hooks(), Tokens: p.tokens(),
	}
}
