// Package pad reads what pad keeps beside the arm files: its registry of
// sessions, and the settings that turn auto_arm on. It writes nothing.
package pad

import (
	"fmt"
	"path/filepath"
	"strconv"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/sources/internal/file"
)

// Pad is one user's pad. It is a core.Pad.
type Pad struct {
	// SessionsDir holds the registry and the arm files. No variable moves it.
	SessionsDir string
	// ConfigFile is the user's own settings.
	ConfigFile string
}

// Find locates pad's files as pad itself does.
func Find(home string, getenv func(string) string) Pad {
	dir := filepath.Join(home, ".pad")
	if db := getenv("PAD_DB_PATH"); db != "" {
		dir = filepath.Dir(db)
	} else if data := getenv("PAD_DATA_DIR"); data != "" {
		dir = data
	}
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return Pad{SessionsDir: filepath.Join(home, ".pad", "sessions"), ConfigFile: filepath.Join(dir, "config.toml")}
}

// Sessions lists pad's registry.
func (p Pad) Sessions(scope *core.Scope) []*consent.Registration {
	return scope.ReadRegistry(p.SessionsDir, file.PIDFiles, ReadEntry)
}

type entry struct {
	Cwd            string `json:"cwd"`
	Socket         string `json:"messaging_socket_path"`
	MountNamespace uint64 `json:"mnt_ns"`
}

// ReadEntry reads one file of pad's registry.
func ReadEntry(path string) (consent.Registration, error) {
	e, info, err := file.ReadEntry[entry](path)
	if err != nil {
		return consent.Registration{}, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	stamp := strconv.FormatInt(info.ModTime().UnixNano(), 10)
	return consent.Registration{Socket: e.Socket, Cwd: e.Cwd, Path: path, Stamp: stamp, MountNamespace: e.MountNamespace}, nil
}
