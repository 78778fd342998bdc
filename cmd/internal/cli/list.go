package cli

import (
	"cmp"
	"fmt"
	"slices"

	"interlock/cmd/internal/remote"
	"interlock/model"
	"interlock/model/config"
	"interlock/model/text"
)

// hostListing is one host's answer. host is empty for this machine.
type hostListing struct {
	model.Listing
	host string
}

// listings are the answers to a command that lists.
type listings struct {
	answers []hostListing
	// unreachable has a problem for each host that was not reached.
	unreachable []model.Problem
	// several is set if more than one host was asked.
	several bool
	// failure is the command's exit status if a host gave no listing.
	failure error
}

// list asks each host for a listing, and says on standard error which gave none.
func (a *app) list(action model.Action) (all listings, err error) {
	local, answers, done, err := a.ask(action, reach{remote.ActOnly, false})
	if err != nil {
		return all, err
	}
	defer done()
	all.several = len(answers) > 1
	for _, answer := range answers {
		host, res := answer.host, answer.result()
		switch {
		case res.Listing != nil:
			all.answers = append(all.answers, hostListing{*res.Listing, host})
		case res.Outcomes[0].Code == model.CodeUnreachable:
			p := unreachableProblem(local.Fleet.List(), host)
			a.warn("%s. %s", p.Message, p.Advice)
			all.unreachable = append(all.unreachable, p)
			all.failure = exit(exitNo)
		default:
			a.report(hostPrefix(host, all.several), res)
			all.failure = exit(exitNo)
		}
	}
	if len(all.answers)+len(all.unreachable) == 0 {
		return all, all.failure
	}
	return all, nil
}

func unreachableProblem(hosts []model.Host, name string) model.Problem {
	h := hosts[slices.IndexFunc(hosts, func(h model.Host) bool { return h.Name == name })]
	p := model.HostUnreachable.New(name, fmt.Sprintf("%s is unreachable: %s", name, h.Cause), h.Mend)
	p.Advice = h.Mend
	return p
}

// merged has the hooks, tokens and problems of all hosts, in lists that are never null.
func (all listings) merged() model.Snapshot {
	m := model.Snapshot{
		Hooks: []model.Hook{}, Tokens: []model.Token{}, TokenFolders: []model.TokenFolder{},
		Problems: append([]model.Problem{}, all.unreachable...),
	}
	for _, l := range all.answers {
		rows := &model.Snapshot{Hooks: l.Hooks, Tokens: l.Tokens, TokenFolders: l.TokenFolders, Problems: l.Problems}
		m.Hosts = append(m.Hosts, model.Host{Name: l.host, State: model.Connected, Last: rows})
	}
	return m.Merged()
}

// printEach prints each answer, under its host's name unless this machine alone was asked.
func (a *app) printEach(all listings, printOne func(hostListing)) {
	gap := ""
	for _, l := range all.answers {
		if l.host != "" || all.several {
			fmt.Fprintf(a.out, "%s%s:\n", gap, text.Clean(cmp.Or(l.host, config.Local)))
			gap = "\n"
		}
		printOne(l)
	}
}
