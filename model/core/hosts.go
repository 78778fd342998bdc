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
	if !res.HasGuard {
		explainOlderHost(host, a.Verb, &res)
	}
	if slices.ContainsFunc(res.Outcomes, func(o model.Outcome) bool { return o.Code == model.CodeUnreachable || o.Code == model.CodeUnknown }) {
		c.audit(a.Verb, &res)
	}
	return res
}

// explainOlderHost adds to a host's answer what its lack of a guard means.
func explainOlderHost(host string, verb model.Verb, res *model.Result) {
	const older = "runs an older interlock, which has no guard and cannot halt"
	switch verb {
	case model.Halt, model.Unhalt, model.InstallGuard, model.UninstallGuard:
		for i, o := range res.Outcomes {
			if o.Code == model.CodeUsage {
				res.Outcomes[i] = model.Refused.Because("older-host", "nothing was done: %s %s. Upgrade it there", host, older).On(host, "")
			}
		}
	case model.Disarm, model.Lockdown:
		if slices.ContainsFunc(res.Outcomes, model.Outcome.OK) {
			res.Warn("%s %s, so other sessions may still push to those there", host, older)
		}
	default:
	}
}
