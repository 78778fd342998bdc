package core

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/evidence"
)

// registration is a registry's entry, with the arm file that it is filed under.
type registration struct {
	*consent.Registration
	// agent is nil for an entry of pad's own registry.
	agent *agent
	key   consent.Key
	// dir is the directory that key was made from, if it is a headless one.
	dir string
}

// discovery is the union of the agents' registries, pad's and the arm files.
type discovery struct {
	sessions     []*session
	agentEntries []*registration // dead ones too
	padEntries   []*registration
	searched     []string
	// problems are the reasons why sessions may be missing. overdue are the paths
	// that add to them by not answering.
	problems []model.Problem
	overdue  []string
	// configComplete is set unless a mistake in the config may hide a profile.
	configComplete bool
}

// blindSpots says in words each reason why sessions may be missing.
func (d discovery) blindSpots() []model.Problem {
	spots := slices.DeleteFunc(slices.Clone(d.problems), func(p model.Problem) bool { return p.Code == model.BadConfig.Code && d.configComplete })
	for _, path := range d.overdue {
		spots = append(spots, overdueProblem(path))
	}
	return spots
}

// discover finds and judges every session. It must come first in its pass.
func (r *reader) discover() discovery {
	var d discovery
	scope := r.newScope()
	_, err := r.config()
	scope.Report(model.BadConfig, "", err)
	d.configComplete = config.IsComplete(err)
	d.agentEntries = r.agentEntries(scope)

	keys, err := evidence.Folder(r.cache, r.w.PadDir, func(string) ([]consent.Key, error) { return r.w.Arms.Keys() })
	scope.Report(model.SourceFailing, r.w.PadDir, err)
	if err == nil {
		d.padEntries = r.register(nil, r.w.Pad.Sessions(scope))
	} else {
		scope.searched = append(scope.searched, r.w.PadDir)
	}
	scan := r.scan(scope)
	d.overdue = r.cache.Overdue()

	sessions := r.merge(d, keys)
	for _, s := range sessions {
		r.judge(s)
	}
	d.problems = append(distinct(scope.problems), r.unregistered(scan, sessions)...)
	d.searched = scope.searched
	d.sessions = r.withoutMoved(slices.DeleteFunc(sessions, func(s *session) bool { return !s.listed() }))
	slices.SortFunc(d.sessions, func(a, b *session) int {
		return cmp.Or(cmp.Compare(a.name(), b.name()), cmp.Compare(a.id, b.id))
	})
	linkSharers(d.sessions)
	return d
}

// linkSharers tells each session without a socket which others its arm file covers.
func linkSharers(sessions []*session) {
	byKey := map[consent.Key][]*session{}
	for _, s := range sessions {
		if s.key.Headless() && s.entry != nil && s.decision.Lives {
			byKey[s.key] = append(byKey[s.key], s)
		}
	}
	for _, s := range sessions {
		s.sharers = byKey[s.key]
	}
}

func (r *reader) agentEntries(scope *Scope) (entries []*registration) {
	for _, agent := range r.agents {
		entries = append(entries, r.register(agent, agent.Sessions(scope))...)
	}
	return entries
}

// register works out the arm file of each entry.
func (r *reader) register(agent *agent, entries []*consent.Registration) []*registration {
	registered := make([]*registration, len(entries))
	for i, entry := range entries {
		dir := entry.Cwd
		if entry.Socket == "" {
			dir = r.enteredDir(entry)
		}
		registered[i] = &registration{Registration: entry, agent: agent, key: consent.KeyOf(entry.Socket, dir), dir: dir}
	}
	return registered
}

// merge makes one session of everything that shares a key. Only agents without
// a socket that live in one directory stay apart: they share a file, not a row.
// A thread goes by its own id, which is the one that its agent shows.
func (r *reader) merge(d discovery, keys []consent.Key) []*session {
	byKey := make(map[consent.Key]*session, len(d.agentEntries))
	occupants := sync.OnceValue(func() map[string]*registration { return r.occupants(d.agentEntries) })
	var all []*session
	add := func(key consent.Key, entry *registration) *session {
		s := &session{key: key, id: string(key), entry: entry}
		if key.Headless() { // Only such a key stands for a whole directory.
			s.occupants = occupants()
		}
		all = append(all, s)
		if byKey[key] == nil {
			byKey[key] = s
		}
		return s
	}
	for _, entry := range d.agentEntries {
		first := byKey[entry.key]
		if entry.Thread {
			continue
		}
		if first == nil {
			add(entry.key, entry)
			continue
		}
		switch life := r.agentLife(entry.Registration); {
		case life.Owner() == consent.Dead || sameProcess(first.entry, entry):
		case r.agentLife(first.entry.Registration).Owner() == consent.Dead:
			first.entry = entry
		case entry.key.Headless():
			first.id = fmt.Sprintf("%s.%d", first.key, first.entry.PID)
			add(entry.key, entry).id = fmt.Sprintf("%s.%d", entry.key, entry.PID)
		case life == consent.Running:
			first.entry = entry // The path is ours here, whatever it means in a container.
		}
	}
	for _, entry := range d.agentEntries {
		if !entry.Thread {
			continue
		}
		s := byKey[entry.key]
		if s == nil || r.agentLife(s.entry.Registration).Owner() != consent.Dead {
			s = add(entry.key, entry)
		}
		s.entry, s.id = entry, entry.SessionID
	}
	for _, entry := range d.padEntries {
		if entry.Socket == "" {
			continue
		}
		if byKey[entry.key] == nil {
			add(entry.key, entry)
		}
		byKey[entry.key].knownToPad = true
	}
	for _, key := range keys {
		if byKey[key] == nil {
			add(key, nil)
		}
	}
	return all
}

// occupants finds a living agent for each directory that has one.
func (r *reader) occupants(entries []*registration) map[string]*registration {
	byDir := make(map[string]*registration, len(entries))
	for _, entry := range entries {
		if r.agentLife(entry.Registration).Owner() == consent.Dead || entry.Cwd == "" {
			continue
		}
		for _, dir := range []string{entry.Cwd, entry.dir} {
			byDir[dir] = cmp.Or(byDir[dir], entry)
		}
	}
	return byDir
}

func sameProcess(a, b *registration) bool {
	return a.PID == b.PID && a.ProcStart == b.ProcStart && a.PIDDomain == b.PIDDomain
}

func (c *Core) foreign(domain string) bool {
	return domain != "" && domain != c.w.PIDDomain && domain != c.w.OtherPIDDomain
}

// agentLife is what a registry entry proves of the agent's process.
func (r *reader) agentLife(entry *consent.Registration) consent.Reason {
	switch {
	case entry.PID == 0:
		return ""
	case r.foreign(entry.PIDDomain):
		return consent.OtherDomain
	}
	return consent.JudgeProcess(r.process(entry.PID), entry.ProcStart)
}
