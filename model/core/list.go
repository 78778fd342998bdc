package core

import (
	"cmp"
	"fmt"

	"interlock/model"
	"interlock/model/text"
)

func onlyLooks(verb model.Verb) bool {
	return verb == model.ListLog || verb == model.ListHooks || verb == model.ListTokens
}

// list answers a verb that only looks, here or on the action's host.
func (c *Core) list(a model.Action) (res model.Result) {
	if a.Host != "" {
		return c.listRemote(a)
	}
	listing, err := c.listHere(a)
	if err != nil {
		res.Add(model.Failed.Because("not-listed", "%v", err))
		return res
	}
	listing.Home = text.Clean(c.w.Home)
	res.Listing = &listing
	res.Add(model.Done.Because("listed", "listed"))
	return res
}

func (c *Core) listHere(a model.Action) (listing model.Listing, err error) {
	switch a.Verb {
	case model.ListLog:
		listing.Log, err = c.Log(max(a.Lines, 0))
		if err != nil {
			return listing, fmt.Errorf("the audit log cannot be read: %w", err)
		}
	case model.ListHooks:
		// A caller on another machine has no directory here, and gets that of a login.
		asCaller := *c
		asCaller.w.Caller.Cwd = cmp.Or(c.w.Caller.Cwd, c.w.Home)
		listing.Hooks, listing.Problems = asCaller.HookList()
	default:
		project := ""
		if len(a.Targets) > 0 {
			project = a.Targets[0].Name
		}
		var s model.Snapshot
		s, err = c.Tokens(project)
		listing = model.Listing{Tokens: s.Tokens, TokenFolders: s.TokenFolders, Problems: s.Problems}
	}
	return listing, err
}

func (c *Core) listRemote(a model.Action) (res model.Result) {
	if c.w.Hosts == nil {
		res.Add(model.Refused.Because(model.CodeUsage, "%q is not one of the hosts", a.Host))
		return res
	}
	host := a.Host
	a.Host = ""
	res = c.w.Hosts.Do(host, a)
	if res.Listing != nil {
		return res
	}
	for i, o := range res.Outcomes {
		// A core that does not know the verb calls it bad usage, or a change that it may not make.
		if o.Status != model.Failed {
			const older = "%s runs an older interlock, which cannot list this for another machine. Upgrade it there, or run the command through ssh"
			res.Outcomes[i] = model.Refused.Because("older-host", older, host).On(host, "")
		}
	}
	return res
}
