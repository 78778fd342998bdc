package cli

// This file is about HOST:SESSION.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/config"
	"interlock/model/core"
	"interlock/model/crash"
	"interlock/model/text"
)

// answer is what one host has made of its part of an action. host is "" for this machine.
type answer struct {
	host   string
	result func() model.Result
}

// ask sends an action to all of its hosts at once. done ends the connections.
func (a *app) ask(action model.Action, r reach) (local wire.Local, answers []answer, done func(), err error) {
	isForThisMachine := len(a.hosts) == 0
	byHost := a.splitTargets(action)
	local, hosts, done, err := a.open(core.Options{Via: model.ViaCLI}, r)
	for _, host := range hosts {
		part, result := action, make(chan model.Result, 1)
		part.Host = host
		if byHost != nil {
			part.Targets = byHost[host]
		}
		crash.Go(func() { result <- local.Do(part) })
		answers = append(answers, answer{host, func() model.Result {
			res := <-result
			if host == "" && isForThisMachine && action.Verb.NamesSessions() {
				a.pointToOtherHosts(local, res.Outcomes)
			}
			return res
		}})
	}
	return local, answers, done, err
}

// splitTargets gives each host its own targets, and makes those the command's hosts. It gives
// nil if no target could name a host. Beside --host, a target can name only one of the hosts given,
// so that nothing is done on a host that the user has left out.
func (a *app) splitTargets(action model.Action) map[string][]model.Target {
	hasColon := func(t model.Target) bool { return strings.Contains(t.Name, ":") }
	if (!action.Verb.NamesSessions() && action.Verb != model.Acknowledge) || !slices.ContainsFunc(action.Targets, hasColon) {
		return nil
	}
	local, err := a.local()
	if err != nil {
		return nil // The action is about to fail in the same way.
	}
	known, byDefault := a.hosts, a.hosts
	if len(a.hosts) == 0 {
		cfg, _ := local.LoadConfig()
		known, byDefault = append([]string{config.Local}, cfg.Hosts...), []string{config.Local}
	}
	here := sync.OnceValue(func() []model.Session { return local.Snapshot().Sessions })
	isNameHere := func(name string) bool {
		return slices.Contains(byDefault, config.Local) && slices.ContainsFunc(here(), func(s model.Session) bool { return s.Name == name || s.ID == name })
	}
	byHost, used := map[string][]model.Target{}, []string{}
	for _, t := range action.Targets {
		hosts := byDefault
		if host, session := cutHost(t.Name, known); host != "" && !isNameHere(t.Name) {
			hosts, t.Name = []string{host}, session
		}
		for _, host := range hosts {
			byHost[hostNamed(host)], used = append(byHost[hostNamed(host)], t), append(used, host)
		}
	}
	a.hosts = used
	return byHost
}

// cutHost takes the longest host that fits, since a host's name may have a colon of its own.
func cutHost(name string, hosts []string) (host, session string) {
	for _, candidate := range hosts {
		if rest, fits := strings.CutPrefix(name, candidate+":"); fits && rest != "" && len(candidate) > len(host) {
			host, session = candidate, rest
		}
	}
	return host, session
}

// pointToOtherHosts has the error about a session that is not here say where it is.
func (a *app) pointToOtherHosts(local wire.Local, outcomes []model.Outcome) {
	isNotFound := func(o model.Outcome) bool { return o.Code == model.CodeNotFound }
	if !slices.ContainsFunc(outcomes, isNotFound) {
		return
	}
	cfg, _ := local.LoadConfig()
	names := slices.DeleteFunc(slices.Clone(cfg.Hosts), func(name string) bool { return name == config.Local || config.CheckHost(name) != nil })
	if len(names) == 0 {
		return
	}
	// An error should not keep the user waiting for a host that is down.
	const patience = 3 * time.Second
	fleet := &remote.Fleet{Mode: remote.Once, ReadOnly: true}
	fleet.Connect(names, cfg.Remote)
	defer fleet.Close()
	defer time.AfterFunc(patience, fleet.Close).Stop()
	hosts := fleet.List()
	for i, o := range outcomes {
		if isNotFound(o) {
			outcomes[i].Message = cmp.Or(whereElse(o.Target, hosts), o.Message)
		}
	}
}

// whereElse is "" if every host has answered, and none has such a session.
func whereElse(name string, hosts []model.Host) string {
	var found, unseen []string
	for _, h := range hosts {
		fits := func(s model.Session) bool { return s.Name == name || strings.HasPrefix(s.ID, name) }
		switch word := text.ShellWord(h.Name + ":" + name); {
		case h.Last == nil:
			unseen = append(unseen, word)
		case name != "" && slices.ContainsFunc(h.Last.Sessions, fits):
			found = append(found, word)
		}
	}
	switch {
	case len(found) > 0:
		return fmt.Sprintf("no session matches %q on this machine. For the one on another host, write %s", name, strings.Join(found, " or "))
	case len(unseen) > 0:
		return fmt.Sprintf("no session matches %q on this machine, and not every host has answered. If it is on one of those, write %s", name, strings.Join(unseen, " or "))
	}
	return ""
}
