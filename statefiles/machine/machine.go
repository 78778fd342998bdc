// Package machine finds this machine's state folder where its id cannot tell:
// on a machine that has none, and in a sandbox that hides it. For that, each
// folder records which machine last used it.
package machine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"interlock/statefiles/internal/disk"
)

const version, fileName = 1, "machine.json"

// Record is what a process can see of its machine.
type Record struct {
	// HasID is set if it sees a machine id, after which its folder is then named.
	HasID    bool   `json:"has_id"`
	BootID   string `json:"boot_id"`
	HostName string `json:"host_name"`
}

// folder is a state folder. record is nil for one that the first release left.
type folder struct {
	dir    string
	record *Record
}

// siblings lists every state folder beside dir, dir too.
func siblings(dir string) (folders []folder) {
	paths, _ := disk.Matching(filepath.Dir(dir), "*")
	for _, sibling := range paths {
		folders = append(folders, folder{sibling, read(sibling)})
	}
	return folders
}

func read(dir string) *Record {
	record, _ := disk.ReadJSON[Record](filepath.Join(dir, fileName), version)
	return record
}

// FindDir returns the state folder of a process that sees no machine id.
// byHostName is the folder that is named after its host name.
func FindDir(byHostName string, self Record) string {
	return choose(siblings(byHostName), byHostName, self)
}

func choose(folders []folder, byHostName string, self Record) string {
	hasID := func(f folder) bool { return f.record != nil && f.record.HasID }
	thisBoot := func(f folder) bool { return f.record != nil && self.BootID != "" && f.record.BootID == self.BootID }
	for _, isOurs := range []func(folder) bool{
		// This machine has an id, which we cannot see.
		func(f folder) bool { return hasID(f) && thisBoot(f) },
		func(f folder) bool { return hasID(f) && f.record.HostName == self.HostName },
		// It has none, and may have had another name.
		thisBoot,
		func(f folder) bool { return f.dir == byHostName },
	} {
		if at := slices.IndexFunc(folders, isOurs); at >= 0 {
			return folders[at].dir
		}
	}
	if unclaimed := slices.DeleteFunc(folders, hasID); len(unclaimed) == 1 {
		return unclaimed[0].dir
	}
	return byHostName
}

// FormerDir gives the folder that this machine has used in this boot, before it gained an id,
// or "". byID is the folder that is named after that id. It is begun only after the next boot, so
// that running sessions keep their halts.
func FormerDir(byID string, self Record) string {
	if _, err := os.Lstat(byID); !errors.Is(err, fs.ErrNotExist) || self.BootID == "" {
		return ""
	}
	for _, f := range siblings(byID) {
		if f.record != nil && *f.record == (Record{BootID: self.BootID, HostName: self.HostName}) {
			return f.dir
		}
	}
	return ""
}

// Claim records that self uses the folder. A process that sees no id leaves the
// record of one that does as it is.
func Claim(dir string, self Record) error {
	old := read(dir)
	if old != nil && (*old == self || (old.HasID && !self.HasID)) {
		return nil
	}
	return disk.WriteJSON(filepath.Join(dir, fileName), version, self)
}

// Anonymous lists the other folders that were made without a machine id. Any of
// them may be this machine's.
func Anonymous(ownDir string) (dirs []string) {
	for _, f := range siblings(ownDir) {
		if f.dir != ownDir && f.record != nil && !f.record.HasID {
			dirs = append(dirs, f.dir)
		}
	}
	return dirs
}
