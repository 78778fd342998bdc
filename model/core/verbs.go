package core

import (
	"slices"

	"interlock/model"
)

// handler carries out one verb on this machine.
type handler struct {
	run func(*Core, model.Action, *model.Result)
	// unlogged, if set, picks the results that are left out of the audit log.
	unlogged func(model.Result) bool
}

var handlers = map[model.Verb]handler{
	model.Arm:             {run: (*Core).arm},
	model.Disarm:          {run: (*Core).disarm},
	model.Reset:           {run: (*Core).reset},
	model.Reap:            {run: (*Core).reap},
	model.Halt:            {run: (*Core).halt},
	model.Unhalt:          {run: (*Core).unhalt},
	model.Step:            {run: (*Core).step},
	model.Deny:            {run: (*Core).deny},
	model.Allow:           {run: (*Core).allow},
	model.Pause:           {run: (*Core).pause},
	model.Resume:          {run: (*Core).resume},
	model.Lockdown:        {run: (*Core).startLockdown},
	model.ReleaseLockdown: {run: (*Core).releaseLockdown},
	model.Freeze:          {run: (*Core).freezeAll},
	model.Kill:            {run: (*Core).kill},
	model.ReapProcesses:   {run: (*Core).reapProcesses},
	model.ListProcesses:   {run: (*Core).listProcesses},
	model.InstallGuard:    {run: (*Core).installGuard},
	model.UninstallGuard:  {run: (*Core).uninstallGuard},
	model.Acknowledge:     {run: (*Core).ack},
	model.TokenClear:      {run: (*Core).clearTokens},
	model.TokenInit:       {run: onEachPath((*reader).initTokens)},
	model.TokenSet:        {run: onEachPath(ownToken((*Core).setToken))},
	model.TokenConsume:    {run: onEachPath(ownToken((*Core).consumeToken))},
	model.ListLog:         {run: listing((*Core).listLog)},
	model.ListSessionLog:  {run: (*Core).listSessionLog},
	model.ListTimeline:    {run: (*Core).listTimeline},
	model.ListHooks:       {run: listing((*Core).listHooks)},
	model.ListTokens:      {run: listing((*Core).listTokens)},
	// One entry a frame would soon push everything else out of the log.
	model.Commit: {run: (*Core).commit, unlogged: model.Result.OK},
	// A reconnection was only a question.
	model.FirstConnect: {
		run:      func(c *Core, _ model.Action, res *model.Result) { c.firstConnect(res) },
		unlogged: func(res model.Result) bool { return res.Outcomes[0].Status == model.Unchanged },
	},
}

// Do checks an action against fresh evidence, applies it and audits it.
func (c *Core) Do(a model.Action) (res model.Result) {
	switch {
	case a.Verb.Has(model.OnlyLooks) || a.DryRun && a.Verb.Has(model.HasDryRun):
		return c.handle(a, false)
	case a.DryRun:
		res.Add(model.Refused.Because(model.CodeUsage, "%s has no dry run", a.Verb))
	default:
		err := c.opts.Write(string(a.Verb), func() error {
			res = c.handle(a, true)
			c.completeFreeze(a, &res)
			return nil
		})
		if err != nil {
			res.Add(model.Refused.Because("read-only", "%v", err))
		}
	}
	return res
}

// handle gives an action to its host or its handler.
func (c *Core) handle(a model.Action, audited bool) (res model.Result) {
	if a.Host != "" {
		return c.doRemote(a)
	}
	h, known := handlers[a.Verb]
	if !known {
		res.Add(model.Refused.Because(model.CodeUsage, "this version of interlock has no action %q", a.Verb))
		return res
	}
	h.run(c, a, &res)
	if audited && (h.unlogged == nil || !h.unlogged(res)) {
		c.audit(a.Verb, &res)
	}
	return res
}

// completeFreeze follows an old verb with a new one, so that an older host does what it can
// and what it cannot is reported.
func (c *Core) completeFreeze(a model.Action, res *model.Result) {
	if !a.Freeze || slices.ContainsFunc(res.Outcomes, model.Outcome.Unanswered) {
		return
	}
	switch {
	case a.Verb == model.Lockdown && c.w.Caller != (Caller{}): // A caller on another machine sends the second verb itself.
		frozen := c.handle(model.Action{Verb: model.Freeze, Host: a.Host}, true)
		res.Add(frozen.Outcomes...)
		res.Warnings = append(res.Warnings, frozen.Warnings...)
	case a.Verb == model.Halt && a.Host != "" && res.HasGuard:
		if answer := c.doRemote(model.Action{Verb: model.ListProcesses, Host: a.Host}); len(answer.Outcomes) > 0 && answer.Outcomes[0].Code == "older-host" {
			res.Add(model.Failed.Because("older-host", "%s runs an older interlock, which does NOT FREEZE detached processes. Upgrade it there", a.Host).On(a.Host, ""))
		}
	}
}
