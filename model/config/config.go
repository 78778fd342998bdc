// Package config holds interlock's settings, their defaults and their bounds.
// It is pure: sources/configfile reads the file.
package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Config is the content of config.toml.
type Config struct {
	// ClaudeDirs are Claude Code profiles beside the default one.
	ClaudeDirs []string `toml:"claude_dirs"`
	Hosts      []string `toml:"hosts"`
	Bell       bool     `toml:"bell"`
	// Notify sends desktop notifications through the console's terminal.
	Notify bool `toml:"notify"`
	// AlertOn lists what rings the bell, notifies and runs OnAttention.
	AlertOn []string `toml:"alert_on"`
	// OnAttention is a command for each new alert.
	OnAttention []string `toml:"on_attention"`
	// GoThere is a command that shows a session whose terminal is not in tmux.
	GoThere   []string  `toml:"go_there"`
	Remote    Remote    `toml:"remote"`
	Processes Processes `toml:"processes"`
	Consent   Consent   `toml:"consent"`
	Guard     Guard     `toml:"guard"`
	Limits    Limits    `toml:"limits"`
	Capture   Capture   `toml:"capture"`
	Hooks     Hooks     `toml:"hooks"`
	Tokens    Tokens    `toml:"tokens"`
}

// Processes are the names by which programs are recognised.
type Processes struct {
	Agents    []string `toml:"agents"`
	Lockers   []string `toml:"lockers"`
	Recorders []string `toml:"recorders"`
	// Spare are never signalled once they have left an agent's tree.
	Spare []string `toml:"spare"`
}

// Default is what applies with no file.
func Default() Config {
	return Config{
		ClaudeDirs: []string{}, Hosts: []string{}, AlertOn: []string{alertOnProblem}, OnAttention: []string{}, GoThere: []string{},
		Remote: defaultRemote(),
		Processes: Processes{
			Agents:  []string{"claude"},
			Lockers: []string{"swaylock", "hyprlock", "gtklock", "waylock", "i3lock", "slock", "xsecurelock", "xlock", "xtrlock", "physlock"},
			Recorders: []string{
				"ffmpeg", "obs", "wf-recorder", "wl-screenrec", "gpu-screen-recorder", "simplescreenrecorder",
				"recordmydesktop", "kazam", "kooha", "peek", "vokoscreenNG", "screenpipe",
			},
		},
		Guard:   Guard{Unarmed: RefuseUnarmed},
		Capture: defaultCapture(),
		Hooks:   defaultHooks(),
		Tokens:  defaultTokens(),
	}
}

// Fault is a setting that cannot be used.
type Fault struct {
	Key     string // dotted
	Message string
}

// HidesSessions reports whether the setting says where to look, so that a fault in
// it may make an action miss something.
func (f Fault) HidesSessions() bool {
	return slices.Contains([]string{"claude_dirs", "hosts", "processes.agents", "tokens.folders"}, f.Key) || strings.HasPrefix(f.Key, "remote.")
}

// ValueError is the error of a config that was read whole, and whose faults hide
// no host, profile or folder.
type ValueError struct{ Err error }

func (e ValueError) Error() string { return e.Err.Error() }

// IsComplete reports whether a config that came with err names all that its author meant it to.
func IsComplete(err error) bool {
	_, onlyValues := errors.AsType[ValueError](err)
	return err == nil || onlyValues
}

// Check returns every setting that is out of bounds.
func (c Config) Check() []Fault {
	return slices.Concat(
		checkPaths("claude_dirs", c.ClaudeDirs),
		checkNames("processes.agents", c.Processes.Agents),
		checkNames("processes.lockers", c.Processes.Lockers),
		checkNames("processes.recorders", c.Processes.Recorders),
		checkNames("processes.spare", c.Processes.Spare),
		c.checkAlertOn(),
		c.Capture.Idle.check(),
		c.checkRemote(),
		c.Guard.check(),
		c.Limits.check(),
		c.Hooks.check(),
		c.Tokens.check(),
	)
}

func checkPaths(key string, paths []string) (faults []Fault) {
	for _, p := range paths {
		if !filepath.IsAbs(Expand(p, "/")) {
			faults = append(faults, Fault{key, fmt.Sprintf("%q must start with / or ~/", p)})
		}
	}
	return faults
}

func checkNames(key string, names []string) (faults []Fault) {
	for _, name := range names {
		if name == "" || strings.Contains(name, "/") {
			faults = append(faults, Fault{key, fmt.Sprintf("%q must be a process name, without a folder", name)})
		}
	}
	return faults
}

// Expand resolves a leading ~ in a configured path.
func Expand(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[1:])
	}
	return filepath.Clean(path)
}

// Widened is c, the last good config, with whatever more a faulty one asks us to
// look at or to disarm. So a mistake hides nothing that either of them names.
func (c Config) Widened(faulty Config) Config {
	union := func(list, more []string) []string {
		list = slices.Clip(list)
		for _, item := range more {
			if !slices.Contains(list, item) {
				list = append(list, item)
			}
		}
		return list
	}
	c.Hosts, c.ClaudeDirs = union(c.Hosts, faulty.Hosts), union(c.ClaudeDirs, faulty.ClaudeDirs)
	c.Tokens.Folders = union(c.Tokens.Folders, faulty.Tokens.Folders)
	c.Consent.DisarmOnLock = c.Consent.DisarmOnLock || faulty.Consent.DisarmOnLock
	return c
}
