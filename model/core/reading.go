package core

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/gate"
)

// reading is evidence, gathered on demand and remembered by the path or pid it
// came from. A live view keeps one and forgets only what has changed. An action
// starts from an empty one.
type reading struct {
	*Core
	now time.Time
	// due is when the last snapshot stops being true of its own accord.
	due time.Time

	// wake asks for a new snapshot, from any goroutine. It is nil unless the
	// view is live, and then every source must finish before it answers.
	wake func()

	// Everything in files is watched by its path, everything in folders with
	// its content.
	files, folders []pathMemo

	configs       memo[tried[config.Config]]
	listings      memo[tried[[]string]]
	armKeys       memo[tried[[]consent.Key]]
	registrations memo[tried[*registration]]
	armFiles      memo[consent.File]
	sockets       memo[consent.Socket]
	switches      memo[consent.Switch]
	acks          memo[tried[[]model.Ack]]
	logs          memo[tried[[]model.Entry]]
	holds         memo[*gate.Hold]
	processes     map[int]consent.Process
	hooks         hookReading
	tokens        tokenReading

	agents   *tried[[]consent.Process] // found by a scan, so no event renews it
	notGated []model.Program           // likewise
	lockdown *bool                     // asked once for all sessions
	// owned are the sockets that a watched process listens on.
	owned map[int]string
}

// memo remembers one value for each path.
type memo[V any] map[string]V

type pathMemo interface {
	forget(path string)
	paths() []string
}

func (m memo[V]) get(path string, read func(path string) V) V {
	v, ok := m[path]
	if !ok {
		v = read(path)
		m[path] = v
	}
	return v
}

func (m memo[V]) forget(path string) { delete(m, path) }
func (m memo[V]) paths() []string    { return slices.Collect(maps.Keys(m)) }

// tried is a value or the reason that there is none.
type tried[V any] struct {
	value V
	err   error
}

func try[V any](m memo[tried[V]], path string, read func(path string) (V, error)) (V, error) {
	t := m.get(path, func(path string) tried[V] {
		v, err := read(path)
		return tried[V]{v, err}
	})
	return t.value, t.err
}

// track makes a memo that is watched and forgotten with the others in list.
func track[V any](list *[]pathMemo, m *memo[V]) {
	*m = memo[V]{}
	*list = append(*list, *m)
}

func (c *Core) read() *reading {
	r := &reading{Core: c, now: c.w.Now(), processes: map[int]consent.Process{}, owned: map[int]string{}}
	track(&r.folders, &r.listings)
	track(&r.folders, &r.armKeys)
	track(&r.files, &r.configs)
	track(&r.files, &r.registrations)
	track(&r.files, &r.armFiles)
	track(&r.files, &r.sockets)
	track(&r.files, &r.switches)
	track(&r.files, &r.acks)
	track(&r.files, &r.logs)
	track(&r.files, &r.holds)
	r.trackHooks()
	r.trackTokens()
	return r
}

// forget drops the evidence that changes have outdated.
func (r *reading) forget(changes model.Changes) {
	r.lockdown = nil
	whole := make(map[string]bool, len(changes.Folders))
	for _, dir := range changes.Folders {
		whole[dir] = true
	}
	for _, m := range slices.Concat(r.files, r.folders) {
		for _, path := range changes.Paths {
			m.forget(path)
		}
		if len(changes.Folders) == 0 {
			continue
		}
		for _, path := range m.paths() {
			if whole[path] || whole[filepath.Dir(path)] {
				m.forget(path)
			}
		}
	}
	if _, kept := r.configs[r.w.ConfigFile]; !kept { // the names to scan for may be others
		r.agents, r.notGated = nil, nil
	}
	for _, pid := range changes.Exited {
		delete(r.processes, pid)
		r.sockets.forget(r.owned[pid])
		delete(r.owned, pid)
	}
}

func (r *reading) watchlist() model.Watchlist {
	var list model.Watchlist
	for _, m := range r.files {
		list.Files = append(list.Files, m.paths()...)
	}
	for _, m := range r.folders {
		list.Folders = append(list.Folders, m.paths()...)
	}
	for pid, p := range r.processes {
		if p.Life == consent.LifeRunning {
			list.PIDs = append(list.PIDs, pid)
		}
	}
	return list
}

// dueAt asks for a new snapshot at t, when something will change without an event.
func (r *reading) dueAt(t time.Time) {
	if t.After(r.now) && (r.due.IsZero() || t.Before(r.due)) {
		r.due = t
	}
}

func (r *reading) config() (config.Config, error) {
	return try(r.configs, r.w.ConfigFile, r.w.Config)
}

func (r *reading) armFile(key consent.Key) consent.File {
	path := r.w.Arms.Path(key)
	if r.armFiles[path].Aside != "" {
		r.armFiles.forget(path) // no event on path would tell that it has gone
	}
	f := r.armFiles.get(path, func(string) consent.File { return r.w.Arms.Read(key) })
	if f.Aside != "" {
		r.armFiles[f.Aside] = f // so that it is watched
	}
	return f
}

func (r *reading) socket(path string) consent.Socket {
	return r.sockets.get(path, r.w.Processes.Socket)
}

func (r *reading) process(pid int) consent.Process {
	p, ok := r.processes[pid]
	if !ok {
		p = r.w.Processes.Process(pid)
		r.processes[pid] = p
	}
	return p
}

func (r *reading) running(pid int) bool { return r.process(pid).Life == consent.LifeRunning }

// autoArm looks for the nearest .pad.toml at or above dir.
func (r *reading) autoArm(dir string) consent.AutoArm {
	for filepath.IsAbs(dir) {
		path := filepath.Join(dir, ".pad.toml")
		if project := r.switches.get(path, r.w.Registry.Switch); project.Exists {
			return consent.ResolveAutoArm(project, path, r.userSwitch(), r.w.PadConfig)
		}
		if dir == "/" {
			break
		}
		dir = filepath.Dir(dir)
	}
	return consent.AutoArm{}
}

func (r *reading) userSwitch() consent.Switch {
	return r.switches.get(r.w.PadConfig, r.w.Registry.Switch)
}
