package core

import (
	"fmt"
	"slices"
	"time"

	"interlock/model"
)

// Hosts are the remote machines. Each has a core of its own, which checks and
// audits whatever is sent to it.
type Hosts interface {
	List() []model.Host
	Do(host string, a model.Action) model.Result
}

func (r *reader) addHosts(s *model.Snapshot) {
	s.Hosts = []model.Host{}
	if r.w.Hosts == nil {
		return
	}
	s.Hosts = append(s.Hosts, r.w.Hosts.List()...)
	for _, h := range s.Hosts {
		if h.State == model.Unreachable {
			p := model.HostUnreachable.New(h.Name, fmt.Sprintf("%s is unreachable since %s: %s", h.Name, h.Since.Local().Format(time.Stamp), h.Cause), h.Mend)
			p.Advice = h.Mend
			s.Problems = append(s.Problems, p)
		}
	}
}

// doRemote audits here only what the other side may never have heard of.
func (c *Core) doRemote(a model.Action) (res model.Result) {
	if c.w.Hosts == nil {
		res.Add(model.Refused.Because(model.CodeUsage, "%q is not one of the hosts", a.Host))
		return res
	}
	host := a.Host
	a.Host = ""
	res = c.w.Hosts.Do(host, a)
	explainOlderHost(host, a.Verb, &res)
	if !a.Verb.Has(model.OnlyLooks) && slices.ContainsFunc(res.Outcomes, model.Outcome.Unanswered) {
		c.audit(a.Verb, &res)
	}
	return res
}

// explainOlderHost adds to a host's answer what it means that its interlock is an older one.
func explainOlderHost(host string, verb model.Verb, res *model.Result) {
	const noGuard = "runs an older interlock, which has no guard and cannot halt"
	const noListing = "runs an older interlock, which cannot list this for another machine"
	for i, o := range res.Outcomes {
		// A core that does not know the verb calls it bad usage, or a change that it may not make.
		switch {
		case verb.Has(model.OnlyLooks) && res.Listing == nil && (o.Code == model.CodeUsage || o.Code == "read-only"):
			res.Outcomes[i] = model.Refused.Because("older-host", "%s %s. Upgrade it there, or run the command through ssh", host, noListing).On(host, "")
		case verb.Has(model.NeedsProcesses) && o.Code == model.CodeUsage:
			res.Outcomes[i] = model.Refused.Because("older-host", "no process was signalled: %s runs an older interlock, which cannot %s. Upgrade it there", host, verb.Words()).On(host, "")
		case verb.Has(model.NeedsHeldCalls) && o.Code == model.CodeUsage:
			res.Outcomes[i] = model.Refused.Because("older-host", "nothing was done: %s runs an older interlock, which cannot %s. Upgrade it there", host, verb.Words()).On(host, "")
		case verb.Has(model.NeedsGuard) && !res.HasGuard && o.Code == model.CodeUsage:
			res.Outcomes[i] = model.Refused.Because("older-host", "nothing was done: %s %s. Upgrade it there", host, noGuard).On(host, "")
		}
	}
	if verb.Has(model.WeakWithoutGuard) && !res.HasGuard && slices.ContainsFunc(res.Outcomes, model.Outcome.OK) {
		res.Warn("%s %s, so other sessions may still push to those there", host, noGuard)
	}
}
