package core

import (
	"slices"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/text"
)

// guardFile is one settings file, and the agent that knows its format.
type guardFile struct {
	agent *agent
	path  string
}

// guardFiles finds the settings files that an install or an uninstall is about.
func (r *reader) guardFiles(names []string, res *model.Result) (files []guardFile) {
	var known []string
	for _, agent := range r.agents {
		if agent.guardless || r.w.Guard == nil {
			continue
		}
		known = append(known, agent.Name)
		named := slices.Contains(names, agent.Name)
		if !named && len(names) > 0 {
			continue
		}
		if agent.guardFault != "" {
			res.Add(model.Failed.Because(model.GuardBroken.Code, "the guard is broken: %s", agent.guardFault).On(agent.Name, ""))
			continue
		}
		setups := gather(r, func() []string {
			var paths []string
			for _, d := range agent.Guard.Settings.OfProfiles(r.newScope()) {
				paths = append(paths, d.UserFile)
			}
			return paths
		})
		if len(setups) == 0 && named {
			setups = []string{agent.Guard.Settings.DefaultFile()}
		}
		for _, path := range setups {
			files = append(files, guardFile{agent, path})
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			res.Add(model.Refused.Because("no-guard", "this interlock has no guard for %q, only for %s", name, text.List(known)).On(name, ""))
		}
	}
	if _, err := r.config(); err != nil && !config.IsComplete(err) {
		res.Add(model.Failed.Because(model.BadConfig.Code, "a profile that is new in the config may have been missed: %v", err).On("all", ""))
	}
	return files
}

func (c *Core) installGuard(a model.Action, res *model.Result) {
	r := c.newReader()
	files := r.guardFiles(a.Agents, res)
	if len(files) == 0 {
		if len(res.Outcomes) == 0 {
			res.Add(model.Failed.Because("no-agent", "no agent is set up here: start one once, or name it with --agent").On("all", ""))
		}
		return
	}
	binary, warning, err := c.w.Guard.Binary()
	if err != nil {
		res.Add(model.Failed.Because("no-binary", "nothing was installed, because this program's own path is unknown: %v", err).On("all", ""))
		return
	}
	effect := model.GuardEffect(r.allowsUnarmed(), c.inboundRows(gather(r, r.discover).sessions, true))
	if !a.DryRun {
		c.prepareState()
	}
	proposed := map[string][]byte{}
	for _, f := range files {
		var content []byte
		changed, err := c.w.Guard.Settings.Edit(f.path, a.DryRun, func(old []byte) (_ []byte, err error) {
			content, err = f.agent.Guard.Settings.Add(old, binary)
			return content, err
		})
		hooks, next := "two hooks", "Running sessions take them up within seconds. "+effect
		if after := f.agent.Guard.AfterInstall; after != "" {
			hooks, next = "hooks", after
		}
		o := model.Unchanged.Because("installed-already", "the guard is already in %s", f.path)
		switch {
		case err != nil:
			o = model.Failed.Because("write-failed", "%v", err)
		case changed && a.DryRun:
			proposed[f.path] = content
			o = model.Unchanged.Because("installed", "would add %s that run %s to %s. %s", hooks, binary, f.path, next)
		case changed:
			o = model.Done.Because("installed", "added %s that run %s to %s. %s", hooks, binary, f.path, next)
		}
		res.Add(o.On(f.path, ""))
	}
	if warning != "" {
		res.Warn("%s", warning)
	}
	after, is := c.newReader(), "is"
	if a.DryRun {
		after.proposed, is = proposed, "would be"
	}
	for _, setup := range gather(after, after.guardSetups) {
		if !slices.ContainsFunc(files, func(f guardFile) bool { return f.agent.Name == setup.Agent }) {
			continue
		}
		if setup.Fault != "" && res.OK() {
			res.Add(model.Failed.Because(model.GuardBroken.Code, "the guard %s installed, but broken: %s", is, setup.Fault).On(setup.File, ""))
		}
		if setup.Fault == "" && setup.Untrusted != "" {
			res.Warn("the guard %s off in %s: %s", is, setup.Agent, setup.Untrusted)
		}
	}
}

func (c *Core) uninstallGuard(a model.Action, res *model.Result) {
	r := c.newReader().withoutProjects()
	agentOf := map[int]string{} // by pid
	halted := gather(r, func() (names []string) {
		for _, s := range r.discover().sessions {
			if agent := s.agent(); agent != nil {
				agentOf[s.entry.PID] = agent.Name
			}
			if s.decision.Lives && r.haltOf(s) != nil {
				names = append(names, s.name())
			}
		}
		return names
	})
	switch fault := r.stateFault(); {
	case fault != nil: // Nothing else would let the agents work again.
		res.Warn("a halt or a lockdown may stand, and holds nothing without the guard: %v", fault)
	case r.lockedDown():
		res.Add(model.Refused.Because("lockdown", "the guard stays, because the lockdown halts sessions through it: `interlock lockdown --release` ends that").On("all", ""))
		return
	case len(halted) > 0:
		res.Add(model.Refused.Because("halted", "the guard stays while a halt stands (%s): `interlock resume --all` ends those", text.List(halted)).On("all", ""))
		return
	}
	for _, f := range r.guardFiles(a.Agents, res) {
		changed, err := c.w.Guard.Settings.Edit(f.path, a.DryRun, f.agent.Guard.Settings.Remove)
		o := model.Unchanged.Because("not-installed", "the guard is not in %s", f.path)
		const effect = "Nothing then refuses a push to that agent's sessions, armed or not, and none can be halted."
		switch {
		case err != nil:
			o = model.Failed.Because("write-failed", "%v", err)
		case changed && a.DryRun:
			o = model.Unchanged.Because("uninstalled", "would remove the guard from %s. %s", f.path, effect)
		case changed:
			o = model.Done.Because("uninstalled", "removed the guard from %s. %s", f.path, effect)
			// A guard that is installed again must be heard from again.
			c.w.Guard.Memory.Forget(c.w.PIDDomain, func(pid int) bool { return agentOf[pid] != "" && agentOf[pid] != f.agent.Name })
		}
		res.Add(o.On(f.path, ""))
	}
	if len(res.Outcomes) == 0 {
		res.Add(model.Unchanged.Because("not-installed", "no agent is set up here").On("all", ""))
	}
}

// prepareState makes the state that the guard and a halt need, while the disk has room.
func (c *Core) prepareState() {
	_ = c.opts.Write("prepare the state", func() error { // Only read-only mode can refuse.
		if c.w.Guard.Prepare != nil {
			c.w.Guard.Prepare()
		}
		return nil
	})
}
