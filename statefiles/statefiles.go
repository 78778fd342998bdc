// Package statefiles is interlock's hands. The packages below it are the only
// code that writes state, and each also reads the format that it writes.
package statefiles

import (
	"path/filepath"

	"interlock/model"
)

// Dir is this machine's state folder. No variable moves it: an ssh login, a
// hook and the desktop must all find the same one. Homes may be shared between
// machines, so each has its own.
func Dir(home, machineID string) string {
	return filepath.Join(home, ".local", "state", "interlock", model.Digest("interlock", machineID))
}
