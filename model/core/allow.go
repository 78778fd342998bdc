package core

// This file gives, reads and ends allowances.

import (
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/text"
)

// mostGrants bounds one session's file.
const mostGrants = 64

func (c *Core) allowances() AllowanceStore {
	if c.w.Guard == nil {
		return nil
	}
	return c.w.Guard.Allowances
}

// grantsOf gives those that no disarm has ended, whether or not they have run out.
func (r *reader) grantsOf(s *session) ([]model.Grant, error) {
	store := r.allowances()
	if store == nil || !r.haltable(s) {
		return nil, nil
	}
	// One look at the folder spares a look for each session.
	paths, err := evidence.Folder(r.cache, store.Folder(), func(string) ([]string, error) { return store.List() })
	if len(paths) == 0 || !slices.Contains(paths, store.Path(r.owner(s))) {
		return nil, err
	}
	grants, err := evidence.File(r.cache, store.Path(r.owner(s)), store.Read)
	if grants == nil || grants.Owner != r.owner(s) || grants.Owner.Start == "" {
		return nil, err
	}
	file := s.evidence.File
	return slices.DeleteFunc(slices.Clone(grants.All), func(g model.Grant) bool { return file.SaysNo() && (file.Version != g.ArmFile || g.ArmFile == "") }), nil
}

// grantsInForce also has a live view look again when one of them runs out.
func (r *reader) grantsInForce(s *session) []model.Grant {
	grants, _ := r.grantsOf(s)
	return slices.DeleteFunc(grants, func(g model.Grant) bool {
		left := g.Left(r.moment())
		if left > 0 && left != gate.Forever {
			r.cache.DueAt(r.now().Add(left))
		}
		return left <= 0 || s.evidence.Lockdown
	})
}

// allowed is nil for a session that has no allowance in force.
func (r *reader) allowed(s *session) *guard.Allowances {
	var all guard.Allowances
	for _, g := range r.grantsInForce(s) {
		all = append(all, cleanAllowance(g.Allowance))
	}
	cfg, err := r.config()
	isDisarmed := s.decision.State == consent.Disarmed || s.decision.State == consent.Unreadable
	if routes := cfg.Guard.AlwaysAllow.Routes(); err == nil && len(routes) > 0 && !isDisarmed && !s.evidence.Lockdown {
		all = append(all, guard.Allowance{Routes: routes, Always: true})
	}
	if len(all) == 0 {
		return nil
	}
	return &all
}

func cleanAllowance(a guard.Allowance) guard.Allowance {
	clean := guard.Allowance{Until: fitForJSON(a.Until)}
	for _, route := range a.Routes {
		clean.Routes = append(clean.Routes, guard.RouteName(text.Cut(string(route), 32)))
	}
	for _, name := range a.From {
		clean.From = append(clean.From, text.Cut(name, guard.LongestSender))
	}
	return clean
}

// wasAllowed reports whether a grant was in force for the push when that came.
func (r *reader) wasAllowed(s *session, push guard.Push) bool {
	grants, _ := r.grantsOf(s)
	return slices.ContainsFunc(grants, func(g model.Grant) bool {
		return g.Covers(push) && !push.At.Before(g.Term.Since) && (g.Until.IsZero() || push.At.Before(g.Until.Add(time.Second)))
	})
}

// addAllowed completes a live session's row, and gives the problems with its allowances and limits.
func (r *reader) addAllowed(row *model.Session, s *session, g guarding) (problems []model.Problem) {
	for _, grant := range r.grantsInForce(s) {
		if grant.Caller != "" && !row.Armed && !row.SelfArmed {
			row.ArmedBy, row.SelfArmed = text.Clean(grant.CallerName), grant.Caller == row.ID
		}
	}
	if _, err := r.grantsOf(s); err != nil && !isOverdue(err) {
		problems = append(problems, s.problem(model.UnreadableAllowance, "its allowances let nothing in: "+err.Error(), err.Error()))
	}
	if cfg, _ := r.config(); (row.Allowed != nil || limitsOf(cfg) != guard.Limits{}) && r.isOlderGuard(g) {
		problems = append(problems, model.GuardOutdated.New(model.Digest(g.Binary), "the guard "+g.Binary+" is an older interlock, which knows no limit and no allowance"))
	}
	return problems
}

func (r *reader) isOlderGuard(g guarding) bool {
	if r.w.Guard == nil || r.w.Guard.IsOlder == nil || (g.status != guard.On && g.status != guard.Unheard) {
		return false
	}
	isOlder, _ := evidence.File(r.cache, g.Binary, func(path string) (bool, error) { return r.w.Guard.IsOlder(path), nil })
	return isOlder
}

func (c *Core) allow(a model.Action, res *model.Result) {
	if err := model.CheckAllowance(a.Allow, a.For); err != nil {
		res.Add(model.Refused.Because("bad-allowance", "%v", err))
		return
	}
	for _, s := range c.newReader().resolveProcesses(a.Targets, res) {
		r := c.newReader().withoutProjects()
		g := gather(r, func() guarding { return r.guarding(s.session) })
		switch {
		case c.allowances() == nil || !c.haltable(s.session) || s.evidence.Agent != consent.Running:
			res.Add(s.outcome(model.Refused, "no-proof", "%s cannot be allowed anything without proof that its agent runs here", s.name()))
		case s.agent().Guard.Judging == Judging(NoRoutes{}):
			res.Add(s.outcome(model.Refused, "no-routes", "there is nothing to allow: no way is known to push to %s", s.name()))
		case gather(r, func() bool { return r.isOlderGuard(g) }):
			res.Add(s.outcome(model.Refused, "older-guard", "nothing was allowed: the guard of %s is an older interlock, %s. Run `interlock guard install`", s.name(), g.Binary))
		default:
			outcome := c.locked(s, func(s chosen) model.Outcome { return c.grant(s.session, a) })
			if outcome.OK() && (g.status == guard.Off || g.status == guard.Broken) {
				res.Warn("only the guard honours an allowance, and in %s it is %s: %s", s.name(), g.status, g.reason)
			} else if outcome.OK() && s.decision.Armed() && !s.armedEarlier() {
				res.Warn("%s is armed, and so takes every push in any case", s.name())
			}
			res.Add(outcome)
		}
	}
}

// grant is called under the lock of the arm files. It replaces a grant for the same pushes.
func (c *Core) grant(s *session, a model.Action) model.Outcome {
	r := c.newReader().withoutProjects()
	if s.evidence.Lockdown {
		return s.outcome(model.Refused, "lockdown", "%s is unchanged, %s", s.name(), r.lockdownExcuse())
	}
	if s.decision.State == consent.Unreadable {
		return s.outcome(model.Refused, "unreadable", "%s is unchanged, because its arm file is unreadable: disarm or reset it first", s.name())
	}
	grant := model.Grant{Allowance: cleanAllowance(a.Allow), Term: gate.NewHold(c.moment(), a.For), ArmFile: s.evidence.File.Version}
	grant.Until = grant.Term.Until
	grant.Caller, grant.CallerName = c.callerForLog()
	old := gather(r, func() []model.Grant {
		grants, _ := r.grantsOf(s) // A damaged file starts afresh.
		return grants
	})
	old = slices.DeleteFunc(old, func(g model.Grant) bool { return g.Words() == grant.Words() })
	if err := c.allowances().Write(model.Grants{Owner: r.owner(s), All: append(old[max(len(old)+1-mostGrants, 0):], grant)}); err != nil {
		return s.outcome(model.Failed, "write-failed", "nothing was allowed to %s: %v", s.name(), err)
	}
	term := "until it is disarmed or ends"
	if a.For > 0 {
		term = "for " + a.For.String()
		if a.For%time.Minute == 0 {
			term = "for " + model.Minutes(a.For)
		}
	}
	return s.outcome(model.Done, "allowed", "%s now takes %s, %s", s.name(), grant.Words(), term)
}

// endAllowances ends those of a session and of all that share its arm file.
func (c *Core) endAllowances(s *session) (had bool, err error) {
	store := c.allowances()
	if store == nil {
		return false, nil
	}
	paths, err := store.List()
	if len(paths) == 0 {
		return false, err
	}
	c.findSharers(s)
	r := c.newReader()
	for _, one := range append([]*session{s}, s.sharers...) {
		if !c.haltable(one) {
			continue
		}
		if path := store.Path(r.owner(one)); slices.Contains(paths, path) {
			if err := store.Remove(path); err != nil {
				return true, err
			}
			had = true
		}
	}
	return had, nil
}

// endAllAllowances needs to find no session, so it also reaches those that cannot be seen.
func (c *Core) endAllAllowances(res *model.Result) {
	store := c.allowances()
	if store == nil {
		return
	}
	paths, err := store.List()
	for _, path := range paths {
		if removeErr := store.Remove(path); removeErr != nil {
			err = fmt.Errorf("%s cannot be removed: %w", path, removeErr)
		}
	}
	if err != nil {
		res.Add(model.Failed.Because("write-failed", "an allowance may still let pushes in: %v", err).On("allowances", ""))
	} else if len(paths) > 0 {
		res.Add(model.Done.Because("allowances-ended", "ended the allowances of %s", text.Count(len(paths), "session")).On("allowances", ""))
	}
}

// reapAllowances removes those whose process has ended.
func (r *reader) reapAllowances() {
	store := r.allowances()
	if store == nil {
		return
	}
	paths, _ := store.List()
	for _, path := range paths {
		if grants, _ := store.Read(path); grants == nil || !r.mayStillRun(grants.Owner) {
			_ = store.Remove(path) // It allows nothing in any case.
		}
	}
}
