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
	if slices.ContainsFunc(res.Outcomes, func(o model.Outcome) bool { return o.Code == model.CodeUnreachable || o.Code == model.CodeUnknown }) {
		c.audit(a.Verb, &res)
	}
	return res
}
