package core

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"interlock/model"
	"interlock/model/consent"
)

func (c *Core) reap(a model.Action, res *model.Result) {
	if len(a.Targets) > 0 {
		r := c.newReader()
		for _, s := range r.resolveBy(shareConsent, r.calling, toReap, a.Targets, res) {
			died := !s.decision.Lives && s.agent() != nil && r.reapDeaths([]*session{s.session}, a.DryRun, res)
			if !s.hasNoConsent() {
				c.rejudge(s.session)
			}
			if s.hasFile() || !died {
				res.Add(c.reapSession(s, a))
			}
			if pid := s.pid(); pid > 0 {
				c.newReader().reapHalts(discovery{}, pid, a.DryRun, res)
			}
		}
		return
	}
	a.Force = false // only ever for a session that is named
	r := c.newReader()
	found := gather(r, r.discover)
	r.reapHalts(found, 0, a.DryRun, res) // The halt of a process goes by that process alone.
	blindSpots := found.blindSpots()
	for _, p := range blindSpots {
		if p.Code == model.SourceFailing.Code || p.Code == model.EvidenceOverdue.Code {
			// Sessions that we cannot see may be what keeps a disarm alive.
			res.Add(model.Failed.Because(p.Code, "nothing was cleaned up: %s", p.Message).On("all", ""))
			return
		}
	}
	done := map[consent.Key]bool{}
	for _, s := range found.sessions {
		if !s.decision.Stale || done[s.key] {
			continue
		}
		done[s.key] = true
		if len(blindSpots) > 0 && s.key.Headless() && s.evidence.File.Record.Disarmed {
			res.Add(s.outcome(model.Failed, blindSpots[0].Code, "%s was kept, because its disarm may still be needed: %s", s.name(), blindSpots[0].Message))
		} else {
			res.Add(c.reapSession(chosen{session: s}, a))
		}
	}
	r.reapDeaths(gather(r, func() []*session { return r.ended(found) }), a.DryRun, res)
	r.reapLeftovers(found, a.DryRun, res)
	if len(res.Outcomes) == 0 {
		res.Add(model.Unchanged.Because(model.CodeNoneStale, "nothing to clean up").On("all", ""))
	}
}

func (c *Core) reapSession(s chosen, a model.Action) model.Outcome {
	judged := s.evidence.File.Version
	act := func(s chosen) model.Outcome {
		why, code := s.decision.OwnerReason.Words(), string(s.decision.OwnerReason)
		switch {
		case !s.hasFile():
			return s.outcome(model.Unchanged, "no-file", "%s has no arm file", s.name())
		case s.evidence.File.Version != judged:
			return s.outcome(model.Unchanged, "changed", "%s was kept, because its arm file was written meanwhile", s.name())
		case s.decision.State == consent.Unreadable && s.evidence.Lockdown:
			return s.outcome(model.Refused, "lockdown", "%s was kept, because of the lockdown", s.name())
		case s.decision.State == consent.Unreadable && a.Force:
			why, code = s.evidence.File.Fault, "forced"
		case s.decision.State == consent.Unreadable:
			return s.outcome(model.Refused, "unreadable",
				"%s was kept, because its unreadable file may be a disarm: `interlock reap --force %s` removes it", s.name(), s.id)
		case !s.decision.Stale:
			return s.outcome(model.Refused, "not-stale", "%s was kept, because its arm file is in force: `interlock reset` removes it", s.name())
		}
		if err := c.keepDisarmForJob(s.session, a.DryRun); err != nil {
			return s.outcome(model.Failed, "write-failed", "the disarm of %s was kept: %v", s.name(), err)
		}
		if a.DryRun {
			return s.outcome(model.Unchanged, code, "would clean up after %s (%s): %s", s.name(), s.key, why)
		}
		if err := c.w.Arms.Remove(s.key, s.evidence.File); err != nil {
			return s.writeFailed(err)
		}
		c.rejudge(s.session)
		return s.outcome(model.Done, code, "cleaned up after %s (%s)%s", s.name(), why, s.nowAuto())
	}
	if a.DryRun || s.hasNoConsent() {
		return act(s)
	}
	return c.locked(s, act)
}

// reapLeftovers removes pad's registry files and chat consents whose socket is proven dead, and
// the temporary files of writers that crashed.
func (r *reader) reapLeftovers(found discovery, dryRun bool, res *model.Result) {
	discard := func(path, stamp, code, what string) {
		name := filepath.Base(path)
		if dryRun {
			res.Add(model.Unchanged.Because(code, "would remove %s: %s", name, what).On(name, ""))
			return
		}
		switch err := r.w.Arms.Discard(path, stamp); {
		case err == nil:
			res.Add(model.Done.Because(code, "removed %s (%s)", name, what).On(name, ""))
		case !errors.Is(err, consent.ErrChanged) && !errors.Is(err, fs.ErrNotExist):
			res.Add(model.Failed.Because("write-failed", "%s was kept: %v", name, err).On(name, ""))
		}
	}
	living := map[consent.Key]bool{}
	for _, s := range found.sessions {
		living[s.key] = s.decision.Lives
	}
	for _, entry := range found.padEntries {
		// Without a socket, or with one that was seen in another mount namespace, nothing proves that the session has ended.
		isFromOutside := r.isFromOutside(consent.Record{Socket: entry.Socket, MountNamespace: entry.MountNamespace})
		if entry.Socket != "" && !isFromOutside && !living[entry.key] {
			discard(entry.Path, entry.Stamp, "dead-registration", "the record of an ended session")
		}
	}
	chats, err := r.staleChats(found)
	if err != nil {
		res.Warn("chat consents were not looked for: %v", err)
	}
	for _, path := range slices.Sorted(maps.Keys(chats)) {
		discard(path, strconv.FormatInt(chats[path].Written, 10), "stale-chat-consent", "the chat consent of an ended session")
	}
	litter, err := r.w.Arms.Litter(r.now())
	if err != nil {
		res.Warn("temporary files were not looked for: %v", err)
	}
	for _, path := range litter {
		discard(path, "", "temporary-file", "left by an interrupted write")
	}
}
