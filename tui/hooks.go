package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/verdict"
	"interlock/theme"
)

// indexHooks gives each session's hooks, the worst first.
func indexHooks(s *model.Snapshot) map[string][]*model.Hook {
	index := map[string][]*model.Hook{}
	for i := range s.Hooks {
		index[s.Hooks[i].Session] = append(index[s.Hooks[i].Session], &s.Hooks[i])
	}
	for _, hooks := range index {
		slices.SortStableFunc(hooks, func(a, b *model.Hook) int { return cmp.Compare(b.Urgency(), a.Urgency()) })
	}
	return index
}

// worstFirst puts a warning on a declaration just after the results that need attention.
func worstFirst(a, b *model.Hook) int {
	rank := func(h *model.Hook) int {
		if hasOnlyWarning(h) {
			return 2*int(verdict.Warning) - 1
		}
		return 2 * int(h.Urgency())
	}
	return cmp.Compare(rank(b), rank(a))
}

func hasOnlyWarning(h *model.Hook) bool { return len(h.Findings) > 0 && !h.Verdict.Alarming() }

// declaredHook is one hook in every session that has it, the worst and then the latest first.
type declaredHook []*model.Hook

func declarationKey(h *model.Hook) string {
	if h.Reading || h.Overdue {
		return h.Name + "\n" + h.Session
	}
	return strings.Join([]string{h.Subject(), h.File, h.Command}, "\n") // An older host gives no id.
}

func groupByDeclaration(hooks []model.Hook) (groups []declaredHook) {
	indexOf := map[string]int{}
	for i := range hooks {
		key := declarationKey(&hooks[i])
		at, known := indexOf[key]
		if !known {
			at, indexOf[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], &hooks[i])
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *model.Hook) int { return cmp.Or(worstFirst(a, b), b.At.Compare(a.At)) })
	}
	return groups
}

func (d declaredHook) latest() time.Time {
	return slices.MaxFunc(d, func(a, b *model.Hook) int { return a.At.Compare(b.At) }).At
}

// where names the sessions that have the hook's worst result.
func (d declaredHook) where() string {
	alike := 0
	for _, h := range d {
		if h.Verdict == d[0].Verdict {
			alike++
		}
	}
	switch {
	case len(d) == 1:
		return d[0].SessionName
	case alike == len(d):
		return fmt.Sprint("all ", len(d))
	}
	return fmt.Sprintf("%d of %d", alike, len(d))
}

// hooksView has a row for each declared hook, whatever number of sessions have it.
type hooksView struct{ list }

func newHooksView() *hooksView {
	return &hooksView{list{
		area: model.AreaHooks, title: "Hooks", orders: []string{"urgency", "name", "newest"},
		ownColumns: []column{
			{title: "HOOK", least: 14},
			{title: "EVENT", least: 12, spare: 1},
			{title: "RESULT", least: 14},
			{title: "SESSIONS", least: 8},
			{title: "RECENT", spare: 3, quiet: true},
			{title: "DECLARED IN", least: 20, spare: 4, roomy: true, path: true},
			{title: "REASON", least: 16, spare: 2},
		},
	}}
}

func (v *hooksView) rows(h hostScene) []row {
	groups := groupByDeclaration(h.snap.Hooks)
	slices.SortStableFunc(groups, []func(a, b declaredHook) int{
		func(a, b declaredHook) int { return worstFirst(a[0], b[0]) },
		func(a, b declaredHook) int { return cmp.Compare(a[0].Name, b[0].Name) },
		func(a, b declaredHook) int { return b.latest().Compare(a.latest()) },
	}[v.order])
	rows, hasRow := make([]row, 0, len(groups)), map[*model.Problem]bool{}
	for _, group := range groups {
		r := hookWords{h}.row(group)
		for _, p := range r.problems {
			hasRow[p] = true
		}
		rows = append(rows, r)
	}
	return append(banners(h, func(p *model.Problem) bool { return p.Area == model.AreaHooks && !hasRow[p] }), rows...)
}

func (*hooksView) empty(s scene) []line {
	agents := cmp.Or(s.listAgents("and", func(a model.AgentName) string { return a.Title }), "your agents")
	return []line{
		say(theme.Strong, "No live session has hooks."), nil,
		say(theme.Plain, "A hook is a command that an agent runs at some point of its work, such as before each tool. "+
			"Those of "+agents+" appear here with no set-up. "+
			"To see every run of one, put `interlock hook run --` before its command."),
	}
}
