// Package registry is the earlier name of the readers in sources/claude and
// sources/pad. New code uses those packages.
package registry

import (
	"interlock/model/consent"
	"interlock/sources/claude"
	"interlock/sources/internal/file"
	"interlock/sources/pad"
)

// Files reads the registries from disk.
type Files struct{}

// List returns the paths of the entries in a registry folder.
func (Files) List(dir string) (paths []string, err error) { return file.PIDFiles(dir) }

// Claude reads one entry of Claude Code's registry.
func (Files) Claude(path string) (consent.Registration, error) { return claude.ReadEntry(path) }

// Pad reads one entry of pad's registry.
func (Files) Pad(path string) (consent.Registration, error) { return pad.ReadEntry(path) }

// Switch reads push.auto_arm from a .pad.toml or from the user's pad config.
func (Files) Switch(path string) consent.Switch { return pad.ReadSwitch(path) }

// PadConfig is where pad looks for the user's config.
func PadConfig(home string, getenv func(string) string) string {
	return pad.Find(home, getenv).ConfigFile
}
