// Package lastconfig keeps a copy of the last config.toml that was valid.
package lastconfig

import (
	"path/filepath"

	"interlock/model"
	"interlock/statefiles/internal/disk"
)

const version = 1

// Store is the copy of one config file. XDG_CONFIG_HOME may differ between a
// user's processes, so each such file has a copy of its own.
type Store struct{ StateDir, ConfigFile string }

func (s Store) path() string {
	return filepath.Join(s.StateDir, "last-config-"+model.Digest(s.ConfigFile)+".json")
}

// Read gives the copy, or nil if there is none that can be read.
func (s Store) Read() []byte {
	text, _ := disk.ReadJSON[string](s.path(), version)
	if text == nil {
		return nil
	}
	return []byte(*text)
}

// Write stores a valid config, unless that is the copy already.
func (s Store) Write(config []byte) error {
	if string(s.Read()) == string(config) {
		return nil
	}
	return disk.WriteJSON(s.path(), version, string(config))
}
