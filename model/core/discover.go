package core

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
)

// registration is a registry entry with the key that it is filed under.
type registration struct {
	consent.Registration
	key consent.Key
}

// discovery is the union of Claude Code's registries, pad's and the arm files.
type discovery struct {
	sessions   []*session
	agents     []*registration // Claude Code's entries, dead ones too
	padEntries []*registration
	// problems are the reasons why sessions may be missing.
	problems []model.Problem
}

func (r *reading) discover() discovery {
	var d discovery
	cfg, err := r.config()
	if err != nil {
		d.problems = append(d.problems, model.BadConfig.New("", err.Error()))
	}
	for _, dir := range r.registryDirs() {
		d.agents = append(d.agents, r.registry(dir, r.w.Registry.Claude, &d.problems)...)
	}
	keys, err := try(r.armKeys, r.w.PadDir, func(string) ([]consent.Key, error) { return r.w.Arms.Keys() })
	if err != nil {
		d.problems = append(d.problems, failing(r.w.PadDir, err))
	} else {
		d.padEntries = r.registry(r.w.PadDir, r.w.Registry.Pad, &d.problems)
	}

	for _, s := range r.merge(d, keys) {
		r.judge(s)
		if s.listed() {
			d.sessions = append(d.sessions, s)
		}
	}
	slices.SortFunc(d.sessions, func(a, b *session) int {
		return cmp.Or(cmp.Compare(a.name(), b.name()), cmp.Compare(a.id, b.id))
	})
	d.problems = append(d.problems, r.unregistered(d, cfg.Processes.Agents)...)
	return d
}

func (r *reading) registryDirs() []string {
	cfg, _ := r.config()
	var dirs []string
	for _, profile := range slices.Concat(r.w.ClaudeDirs, cfg.ClaudeDirs) {
		dir := filepath.Join(config.Expand(profile, r.w.Home), "sessions")
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

type entryReader func(path string) (consent.Registration, error)

func (r *reading) registry(dir string, read entryReader, problems *[]model.Problem) (entries []*registration) {
	paths, err := try(r.listings, dir, r.w.Registry.List)
	if err != nil {
		*problems = append(*problems, failing(dir, err))
	}
	for _, path := range paths {
		entry, err := r.registration(path, read)
		switch {
		case err == nil:
			entries = append(entries, entry)
		case !errors.Is(err, fs.ErrNotExist):
			*problems = append(*problems, model.BadRegistryFile.New(path, err.Error()))
		}
	}
	return entries
}

func (r *reading) registration(path string, read entryReader) (*registration, error) {
	return try(r.registrations, path, func(path string) (*registration, error) {
		entry, err := read(path)
		return &registration{entry, consent.KeyOf(entry.Socket, entry.Cwd)}, err
	})
}

// merge makes one session of everything that shares a key. Only agents without
// a socket that live in one directory stay apart: they share a file, not a row.
func (r *reading) merge(d discovery, keys []consent.Key) []*session {
	byKey := make(map[consent.Key]*session, len(d.agents))
	occupants := r.occupants(d.agents)
	var all []*session
	add := func(key consent.Key, entry *registration) *session {
		s := &session{key: key, id: string(key), entry: entry, occupants: occupants}
		all = append(all, s)
		if byKey[key] == nil {
			byKey[key] = s
		}
		return s
	}
	for _, entry := range d.agents {
		life := r.agentLife(entry)
		switch first := byKey[entry.key]; {
		case first == nil:
			add(entry.key, entry)
		case life.Owner() == consent.Dead || sameProcess(first.entry, entry):
		case r.agentLife(first.entry).Owner() == consent.Dead:
			first.entry = entry
		case entry.key.Headless():
			first.id = fmt.Sprintf("%s.%d", first.key, first.entry.PID)
			add(entry.key, entry).id = fmt.Sprintf("%s.%d", entry.key, entry.PID)
		case life == consent.Running:
			first.entry = entry // the path is ours here, whatever it means in a container
		}
	}
	for _, entry := range d.padEntries {
		if entry.Socket != "" && byKey[entry.key] == nil {
			add(entry.key, entry)
		}
	}
	for _, key := range keys {
		if byKey[key] == nil {
			add(key, nil)
		}
	}
	return all
}

// occupants finds a living agent for each directory that has one.
func (r *reading) occupants(agents []*registration) map[string]*registration {
	byDir := make(map[string]*registration, len(agents))
	for _, entry := range agents {
		if byDir[entry.Cwd] == nil && r.agentLife(entry).Owner() != consent.Dead {
			byDir[entry.Cwd] = entry
		}
	}
	return byDir
}

func sameProcess(a, b *registration) bool {
	return a.PID == b.PID && a.ProcStart == b.ProcStart && a.PIDDomain == b.PIDDomain
}

func (c *Core) foreign(domain string) bool { return domain != "" && domain != c.w.PIDDomain }

// agentLife is what a registry entry proves of the agent's process.
func (r *reading) agentLife(entry *registration) consent.Reason {
	switch {
	case entry == nil || entry.PID == 0:
		return ""
	case r.foreign(entry.PIDDomain):
		return consent.OtherDomain
	}
	return consent.JudgeProcess(r.process(entry.PID), entry.ProcStart)
}

// unregistered reports the running agents that no session accounts for.
func (r *reading) unregistered(d discovery, names []string) (problems []model.Problem) {
	if r.agents == nil {
		found, err := r.w.Processes.Named(names)
		r.agents = &tried[[]consent.Process]{found, err}
	}
	if r.agents.err != nil {
		return []model.Problem{failing("processes", r.agents.err)}
	}
	if len(r.agents.value) == 0 {
		return nil
	}
	pids, starts := map[int]bool{}, map[string]bool{}
	for _, s := range d.sessions {
		switch {
		case s.entry != nil && s.evidence.Foreign:
			starts[s.entry.ProcStart] = true // its pid differs out here; its start time does not
		case s.decision.Lives || s.evidence.Agent == consent.Running:
			pids[s.pid()] = true
		}
	}
	delete(pids, 0)
	// Once accounted for, a process stays so until the next scan: an agent
	// removes its entry a moment before it exits.
	r.agents.value = slices.DeleteFunc(r.agents.value, func(p consent.Process) bool {
		return pids[p.PID] || pids[p.Parent] || starts[p.Start] ||
			consent.JudgeProcess(r.process(p.PID), p.Start) != consent.Running
	})
	for _, p := range r.agents.value {
		message := fmt.Sprintf("%s (pid %d) is running but is in no registry", p.Name, p.PID)
		problems = append(problems, model.UnregisteredAgent.New(strconv.Itoa(p.PID), message, p.Start))
	}
	return problems
}
