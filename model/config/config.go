// Package config holds interlock's settings, their defaults and their bounds.
// It is pure: sources/configfile reads the file.
package config

import (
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
	// OnAttention is a command for each new problem.
	OnAttention []string  `toml:"on_attention"`
	Remote      Remote    `toml:"remote"`
	Processes   Processes `toml:"processes"`
	Consent     Consent   `toml:"consent"`
	Capture     Capture   `toml:"capture"`
	Hooks       Hooks     `toml:"hooks"`
	Tokens      Tokens    `toml:"tokens"`
}

// Processes are the names by which programs are recognised.
type Processes struct {
	Agents    []string `toml:"agents"`
	Lockers   []string `toml:"lockers"`
	Recorders []string `toml:"recorders"`
}

// Default is what applies with no file.
func Default() Config {
	return Config{
		ClaudeDirs: []string{}, Hosts: []string{}, OnAttention: []string{},
		Remote: defaultRemote(),
		Processes: Processes{
			Agents:  []string{"claude"},
			Lockers: []string{"swaylock", "hyprlock", "gtklock", "waylock", "i3lock", "slock", "xsecurelock", "xlock", "xtrlock", "physlock"},
			Recorders: []string{
				"ffmpeg", "obs", "wf-recorder", "wl-screenrec", "gpu-screen-recorder", "simplescreenrecorder",
				"recordmydesktop", "kazam", "kooha", "peek", "vokoscreenNG", "screenpipe",
			},
		},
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

// Check returns every setting that is out of bounds.
func (c Config) Check() []Fault {
	return slices.Concat(
		checkPaths("claude_dirs", c.ClaudeDirs),
		checkNames("processes.agents", c.Processes.Agents),
		checkNames("processes.lockers", c.Processes.Lockers),
		checkNames("processes.recorders", c.Processes.Recorders),
		c.Capture.Idle.check(),
		c.checkRemote(),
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
