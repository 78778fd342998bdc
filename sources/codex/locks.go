package codex

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/internal/file"
	"interlock/sources/procs"
)

const (
	lockFolder, lockSuffix = "thread-writer-locks", ".lock"
	// No event tells that a lock has been taken. So one that is not held is looked at
	// again every lookAgain while it is young, or while a `codex` that may resume its
	// thread is.
	lookAgain              = 250 * time.Millisecond
	youngLock, youngLaunch = 2 * time.Second, 15 * time.Second
)

// lock is the file that the process which runs a thread keeps locked.
type lock struct {
	id, path string
	// made is in milliseconds since 1970.
	made int64
	// holder is the zero value unless the lock is held.
	holder consent.Process
}

// loaded is the earliest time at which the holder can have taken up the thread.
func (l lock) loaded() time.Time {
	return time.UnixMilli(max(l.made, procs.StartTime(l.holder).UnixMilli()))
}

func lockPath(profile, id string) string { return filepath.Join(profile, lockFolder, id+lockSuffix) }

// isThreadID keeps anything else out of the paths that are made from an id.
func isThreadID(id string) bool { return len(id) == 36 && strings.Trim(id, "0123456789abcdef-") == "" }

func readLock(profile, id string) (l lock, exists bool) {
	info, err := os.Stat(lockPath(profile, id))
	if err != nil || !isThreadID(id) {
		return l, false
	}
	return lock{id: id, path: lockPath(profile, id), made: info.ModTime().UnixMilli()}, true
}

func listLocks(dir string) (locks []lock, err error) {
	names, err := file.Names(dir)
	slices.Sort(names)
	for _, name := range names {
		if l, exists := readLock(filepath.Dir(dir), strings.TrimSuffix(name, lockSuffix)); exists {
			locks = append(locks, l)
		}
	}
	return locks, err
}

// daemonField reads one field of a JSON file in the daemon's folder.
func daemonField(scope *core.Scope, profile, name, field string) gjson.Result {
	value, _ := evidence.FileWith(scope.Cache, filepath.Join(profile, "app-server-daemon", name), field, func(path, field string) (gjson.Result, error) {
		content, _, err := file.Read(path)
		return gjson.GetBytes(content, field), err
	})
	return value
}

// daemonOf is the profile's shared daemon, or the zero value if that does not run.
func daemonOf(scope *core.Scope, profile string) consent.Process {
	pid := int(daemonField(scope, profile, "daemon.pid", "pid").Int())
	if p := scope.Process(pid); p.Life == consent.LifeRunning && p.HasName(programs) && launchOf(scope, p.PID).listens() {
		return p
	}
	return consent.Process{}
}

// removedLocks are those that a process still holds, though their files have been removed.
func removedLocks(profile string, holder consent.Process) (locks []lock) {
	for path, modified := range (procs.System{}).RemovedFiles(holder.PID, lockSuffix) {
		if id := strings.TrimSuffix(filepath.Base(path), lockSuffix); isThreadID(id) && filepath.Base(filepath.Dir(path)) == lockFolder {
			locks = append(locks, lock{id: id, path: lockPath(profile, id), made: modified.UnixMilli(), holder: holder})
		}
	}
	slices.SortFunc(locks, func(a, b lock) int { return cmp.Compare(a.id, b.id) })
	return locks
}

// heldLocks gives one lock for each live thread of a profile.
func (a *Agent) heldLocks(scope *core.Scope, profile string) []lock {
	dir := filepath.Join(profile, lockFolder)
	locks, err := evidence.Folder(scope.Cache, dir, listLocks)
	scope.Report(model.SourceFailing, dir, err)
	held := a.withHolders(scope, profile, locks)
	// A lock that has come and gone leaves the list as it was before.
	changed, _ := evidence.Folder(scope.Cache, dir, modTime)
	for _, p := range a.processes(scope) {
		if launchOf(scope, p.PID).profile != profile {
			continue
		}
		look := func(when string) []lock {
			name := fmt.Sprint("the removed locks of ", p.PID, " ", model.Digest(fmt.Sprint(locks, changed.UnixNano())), when)
			removed, _ := evidence.Unwatched(scope.Cache, name, func(string) ([]lock, error) { return removedLocks(profile, p), nil })
			return removed
		}
		if len(look("")) == 0 {
			continue
		}
		// No event tells when such a lock is let go.
		second := scope.Cache.Now().Truncate(time.Second)
		for _, l := range look(second.String()) {
			scope.Cache.DueAt(second.Add(time.Second))
			if !slices.ContainsFunc(held, func(other lock) bool { return other.id == l.id }) {
				held = append(held, l)
			}
		}
	}
	return held
}

// withHolders keeps those of the locks that are held.
func (a *Agent) withHolders(scope *core.Scope, profile string, locks []lock) (held []lock) {
	dir := filepath.Join(profile, lockFolder)
	if len(locks) == 0 {
		return nil
	}
	daemon := daemonOf(scope, profile)
	candidates := append([]consent.Process{daemon}, a.processes(scope)...)
	question := fmt.Sprint("the holders of the locks in ", dir, " ", model.Digest(fmt.Sprint(locks, daemon.PID, len(candidates))))
	look := func(string) (map[string]consent.Process, error) { return findHolders(locks, candidates) }
	holders, err := evidence.Unwatched(scope.Cache, question, look)
	isHeld := func(l lock) bool {
		holder, known := holders[l.id]
		return known && consent.JudgeProcess(scope.Process(holder.PID), holder.Start) == consent.Running
	}
	if slices.ContainsFunc(locks, func(l lock) bool { return !isHeld(l) }) && scope.Cache.Wake() != nil {
		holders, err = evidence.Unwatched(scope.Cache, question+" "+lookNumber(scope, profile, locks), look)
	}
	scope.Report(model.SourceFailing, dir, err)
	for _, l := range locks {
		if isHeld(l) {
			l.holder = holders[l.id]
			held = append(held, l)
		}
	}
	return held
}

func modTime(dir string) (time.Time, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// lookNumber changes every lookAgain while a lock may be about to be taken.
func lookNumber(scope *core.Scope, profile string, locks []lock) string {
	launched, _ := evidence.Folder(scope.Cache, launchDir(profile), modTime)
	until := launched.Add(youngLaunch)
	for _, l := range locks {
		if old := time.UnixMilli(l.made).Add(youngLock); old.After(until) {
			until = old
		}
	}
	if now := scope.Cache.Now(); now.Before(until) && until.Sub(now) <= youngLaunch {
		until = now.Truncate(lookAgain)
		scope.Cache.DueAt(until.Add(lookAgain))
	}
	return strconv.FormatInt(until.UnixMilli(), 10)
}

// findHolders looks at the candidates in turn. It asks the kernel's table of locks only
// about those that none of them holds, since reading that takes several milliseconds.
func findHolders(locks []lock, candidates []consent.Process) (map[string]consent.Process, error) {
	var system procs.System
	holders, unplaced := map[string]consent.Process{}, map[string]string{}
	for _, l := range locks {
		unplaced[l.id] = l.path
	}
	place := func(path string, holder consent.Process) {
		if id := strings.TrimSuffix(filepath.Base(path), lockSuffix); unplaced[id] != "" {
			holders[id] = holder
			delete(unplaced, id)
		}
	}
	for _, p := range candidates {
		for _, path := range system.LockedFiles(p.PID, lockSuffix) {
			place(path, p)
		}
		if len(unplaced) == 0 {
			return holders, nil
		}
	}
	pids, err := system.LockHolders(slices.Collect(maps.Values(unplaced)))
	if err != nil {
		return holders, fmt.Errorf("the threads of Codex are not listed, because who holds their locks cannot be told: %w", err)
	}
	for path, pid := range pids {
		place(path, system.Process(pid))
	}
	return holders, nil
}
