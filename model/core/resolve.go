package core

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/text"
)

// chosen is a session that an action names.
type chosen struct {
	*session
	// seen is the identity that the operator saw, if that is known.
	seen string
}

// replaced reports whether another session has taken the place of the one seen.
func (c chosen) replaced() bool { return c.seen != "" && c.seen != c.identity() }

func (c chosen) refuseReplaced() model.Outcome {
	return c.outcome(model.Refused, "changed", "%s is no longer the session that was shown: look again", c.name())
}

// resolve finds the sessions that targets name, and reports the names that fit
// none. One ambiguous name makes it return nothing at all. A caller must judge a
// named session again before it relies on its auto_arm.
func (r *reader) resolve(targets []model.Target, res *model.Result) []chosen {
	return r.settled(withoutUnlisted(r.resolveBy(shareConsent, r.calling, toAct, targets, res), res))
}

func shareConsent(a, b *session) bool {
	return a == b || (a.key == b.key && !a.lacksDirectory() && !a.hasNoConsent())
}

func isSame(a, b *session) bool { return a == b }

// withoutUnlisted refuses an action on each session that has not begun, or that has left no arm file.
func withoutUnlisted(found []chosen, res *model.Result) []chosen {
	return slices.DeleteFunc(found, func(s chosen) bool {
		if s.hasNoConsent() {
			res.Add(s.refuseUnlisted())
		}
		return s.hasNoConsent()
	})
}

// resolveAny is resolveProcesses for a look, which any session with a row can be given.
func (r *reader) resolveAny(targets []model.Target, res *model.Result) []chosen {
	return r.resolveBy(isSame, r.callingProcess, toLook, targets, res)
}

// resolveProcesses is resolve for an action on the agent's process. It tells apart
// the sessions that share an arm file.
func (r *reader) resolveProcesses(targets []model.Target, res *model.Result) []chosen {
	return r.settled(withoutUnlisted(r.resolveBy(isSame, r.callingProcess, toAct, targets, res), res))
}

func (r *reader) callingProcess() (*session, error) {
	s, err := r.callingSession()
	if err == nil && s.entry == nil {
		err = errors.New("this command does not run inside a session: name one, or give --all")
	}
	return s, err
}

func (r *reader) resolveBy(same func(a, b *session) bool, calling func() (*session, error), why purpose, targets []model.Target, res *model.Result) (found []chosen) {
	if len(targets) == 0 && r.w.Caller == (Caller{}) {
		res.Add(model.Refused.Because(model.CodeUsage, "name a session: there is no calling one on another host"))
		return nil
	}
	if len(targets) == 0 {
		s, err := calling()
		if err != nil {
			res.Add(model.Failed.Because("no-session", "%v", err))
			return nil
		}
		return []chosen{{session: s}}
	}
	// No project is read, so that one which does not answer delays no other session.
	// A whole id wins over any name, so the sessions that only a scan would find cannot matter to it.
	r.skipScan = !slices.ContainsFunc(targets, func(t model.Target) bool { return !strings.HasPrefix(t.Name, "sess-") })
	all, ambiguous := gather(r.withoutProjects(), r.discover), false
	isNoID := func(t model.Target) bool {
		return !slices.ContainsFunc(all.sessions, func(s *session) bool { return s.id == t.Name })
	}
	if r.skipScan && slices.ContainsFunc(targets, isNoID) {
		*r = *r.newReader().withoutProjects() // What was worked out without the scan must not be used again.
		all = gather(r, r.discover)
	}
	r.skipScan = false
	for _, t := range targets {
		fits := r.candidates(all, t.Name, why)
		switch {
		case len(fits) == 0:
			res.Add(model.Failed.Because(model.CodeNotFound, "no session matches %q: `interlock status` lists them", t.Name).On(t.Name, ""))
			for _, p := range gather(r, r.discover).blindSpots() {
				res.Warn("it may have been missed: %s", p.Message)
			}
		case slices.ContainsFunc(fits, func(s *session) bool { return !same(s, fits[0]) }):
			o := model.Refused.Because(model.CodeAmbiguous, "%q fits %d sessions, so nothing was changed: use an id", t.Name, len(fits))
			for _, s := range fits {
				o.Candidates = append(o.Candidates, text.Clean(fmt.Sprintf("%s  %s  %s", s.id, s.name(), s.cwd)))
			}
			res.Add(o.On(t.Name, ""))
			ambiguous = true
		case !slices.ContainsFunc(found, func(c chosen) bool { return same(c.session, fits[0]) }):
			found = append(found, chosen{fits[0], t.Identity})
		}
	}
	if ambiguous {
		return nil
	}
	return found
}

// purpose decides which session gets a name that fits several.
type purpose int

const (
	toAct purpose = iota
	toLook
	toReap
)

// candidates are the sessions that a name may mean. A live one wins over those that have ended,
// except for a reap. One that has no row is meant only if no other fits.
func (r *reader) candidates(found discovery, name string, why purpose) []*session {
	fits := matchSessions(found.sessions, name)
	lives := func(s *session) bool { return s.decision.Lives }
	isSettled := len(fits) > 0 && (why == toAct || fits[0].id == name || (why == toLook && slices.ContainsFunc(fits, lives)))
	if !isSettled {
		fits = gather(r, func() []*session {
			ended := slices.DeleteFunc(r.ended(found), func(s *session) bool { return !s.hasNoConsent() })
			withRow := slices.DeleteFunc(slices.Clone(ended), func(s *session) bool { return len(r.unseenDeaths([]*session{s})) == 0 })
			left := r.leftovers(found)
			if fits := matchSessions(eachOnce(found.sessions, withRow, r.starting(), sessionsOf(unspared(left))), name); len(fits) > 0 {
				return fits
			}
			return matchSessions(eachOnce(ended, sessionsOf(left)), name)
		})
	}
	if preferred := slices.DeleteFunc(slices.Clone(fits), func(s *session) bool { return lives(s) == (why == toReap) }); len(preferred) > 0 {
		return preferred
	}
	return fits
}

// eachOnce joins lists, and keeps the first session with each id.
func eachOnce(lists ...[]*session) []*session {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(s *session) bool {
		isRepeat := seen[s.id]
		seen[s.id] = true
		return isRepeat
	})
}

func matchSessions(sessions []*session, name string) []*session {
	return bestFit(sessions, name,
		func(s *session) bool { return text.Clean(s.id) == name },
		func(s *session) bool {
			return s.name() == name || text.Clean(s.name()) == name || (s.pid() > 0 && strconv.Itoa(s.pid()) == name)
		},
		func(s *session) bool {
			return strings.HasPrefix(s.id, name) || string(s.key) == name || (s.entry != nil && s.entry.SessionID == name)
		},
	)
}

// bestFit returns what passes the first test that anything passes.
func bestFit[T any](all []T, name string, tests ...func(T) bool) (fits []T) {
	if name == "" {
		return nil
	}
	for _, test := range tests {
		for _, item := range all {
			if test(item) {
				fits = append(fits, item)
			}
		}
		if len(fits) > 0 {
			break
		}
	}
	return fits
}
