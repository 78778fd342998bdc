// Package hooksettings is the earlier name of the settings readers in
// sources/claude. New code uses that package.
package hooksettings

import (
	"interlock/model/verdict"
	"interlock/sources/claude"
)

// Files reads the settings from disk. A file that is not there declares nothing.
type Files struct{}

// Settings reads a settings file or a plugin's hooks.json.
func (Files) Settings(path string) (verdict.Settings, error) { return claude.ReadSettings(path) }

// Plugins reads installed_plugins.json.
func (Files) Plugins(path string) (map[string][]verdict.Install, error) {
	return claude.ReadPlugins(path)
}
