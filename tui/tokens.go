package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/token"
	"interlock/theme"
)

func tokensView() view {
	return view{
		area: model.AreaTokens, title: "Tokens",
		columns: []column{
			{title: "FILE", least: 20},
			{title: "STATE"},
			{title: "UNTIL", quiet: true},
			{title: "DETAIL", least: 14, spare: 1, quiet: true},
		},
		orders: []string{"folder", "urgency"},
		rows:   (*console).tokenRows,
		empty: func(*console) []line {
			return []line{
				say(theme.Strong, "No project here keeps approval tokens."), nil,
				say(theme.Plain, "A token that a tool such as GENTYR leaves in a project's .claude/ is standing permission. "+
					"Those of each session's project appear here. For other projects, set tokens.folders in config.toml."),
			}
		},
	}
}

// tokenRows puts each folder's files under a heading with its protection.
func (c *console) tokenRows(order int) []row {
	var groups [][]row
	byFolder := c.snap.TokensByFolder()
	for i := range c.snap.TokenFolders {
		f := &c.snap.TokenFolders[i]
		heading := row{
			id: f.Path, banner: true, name: f.Path, keywords: f.Path,
			cells:   []span{{c.tilde(f.Path), theme.Strong}, muted("  " + f.Protection())},
			explain: func() explanation { return c.explainTokenFolder(f) },
		}
		var files []row
		for _, t := range byFolder[f.Path] {
			r := c.tokenRow(t, f)
			heading.keywords += " " + r.name + " " + r.worst.text
			heading.worst.tone, files = max(heading.worst.tone, r.worst.tone), append(files, r)
		}
		groups = append(groups, append([]row{heading}, files...))
	}
	if order > 0 {
		slices.SortStableFunc(groups, func(a, b []row) int { return cmp.Compare(urgency(b[0]), urgency(a[0])) })
	}
	return append(c.banners(func(p *model.Problem) bool { return p.Area == model.AreaTokens }), slices.Concat(groups...)...)
}

func (c *console) tokenRow(t *model.Token, f *model.TokenFolder) row {
	name, cell := strings.TrimSuffix(t.Name(), ".json"), c.tokenCell(t)
	return row{
		id: t.Path, name: name, worst: cell, keywords: t.Path, target: t.Target(), token: t,
		cells:   []span{plain(name), cell, muted(t.Expiry()), muted(t.Detail())},
		explain: func() explanation { return c.explainToken(t, f) },
	}
}

func (c *console) tokenCell(t *model.Token) span {
	switch word := string(t.State); {
	case t.State == token.Corrupt:
		return state(c.theme.Alert, word, theme.Bad)
	case t.Standing > 0:
		return state(c.theme.On, word, theme.Live)
	case t.State == token.Active:
		return state(c.theme.Off, "in use", theme.Muted)
	case t.State == token.Missing:
		return state(c.theme.None, word, theme.Muted)
	default:
		return state(c.theme.Off, word, theme.Muted)
	}
}

func (c *console) explainTokenFolder(f *model.TokenFolder) (e explanation) {
	effect := "Files can be created and deleted here."
	switch {
	case f.Protected:
		effect = "Files here can be overwritten, but neither created nor deleted."
	case f.Claimed == token.ClaimsProtected:
		effect += " Newer GENTYR installs protect only other folders, so the claim may still be true of those."
	}
	e.add(say(theme.Plain, c.tilde(f.Path)+" is "+f.Protection()+". "+effect))
	e.add(say(theme.Muted, "Note that "+token.DatabaseLimit+"."))
	return e
}

func (c *console) explainToken(t *model.Token, f *model.TokenFolder) (e explanation) {
	e.add(say(theme.Plain, strings.TrimSpace(t.Name()+" "+tokenMeaning(t)+" "+tokenStep(t))))
	if t.Name() == "bypass-approval-token.json" {
		e.add(say(theme.Muted, "Note that "+token.DatabaseLimit+"."))
	}
	for _, entry := range t.Entries {
		word := string(entry.State)
		if entry.State == token.Active {
			word = map[bool]string{true: "pending", false: "approved"}[entry.Pending]
		}
		parts := []string{fmt.Sprintf("%-8s", word)}
		for _, field := range entry.Fields {
			parts = append(parts, field.Name+"="+field.Value)
		}
		if entry.State == token.Active {
			parts = append(parts, "until "+entry.Until.Local().Format(time.DateTime))
		}
		e.add(say(theme.Muted, strings.Join(parts, " ")))
	}
	e.note("File", c.tilde(t.Path))
	e.note("Folder", f.Protection())
	e.note("Expiry", t.Expiry())
	for _, field := range t.Fields {
		e.note(field.Name, field.Value)
	}
	return e
}

func tokenMeaning(t *model.Token) string {
	switch {
	case t.State == token.Corrupt:
		return "is corrupt: " + t.Fault + "."
	case t.State == token.Missing:
		return "does not exist, so it grants nothing. `interlock token init` creates it."
	case t.State == token.Empty:
		return "is empty: it grants nothing."
	case t.State == token.Expired:
		return "has expired: it grants nothing."
	case !t.Grants:
		return "holds state, not a permission."
	case len(t.Entries) > 0:
		return "holds standing permission: " + t.Detail() + "."
	}
	return "is standing permission until " + t.Expiry() + "."
}

func tokenStep(t *model.Token) string {
	switch {
	case !t.Clear.Allows(true):
		return "It is never cleared."
	case t.State == token.Empty || t.Identity == "":
		return ""
	case t.Expired > 0 && t.State != token.Expired && t.Clear.Allows(false):
		return "Press c to clear it all, or C for only what has expired."
	}
	return "Press c to clear it."
}

func (c *console) explainSessionTokens(e *explanation, s *model.Session) {
	at := slices.IndexFunc(c.snap.TokenFolders, func(f model.TokenFolder) bool { return slices.Contains(f.Projects, s.Cwd) })
	if at < 0 {
		return
	}
	var files []string
	standing := 0
	for i := range c.snap.Tokens {
		if t := &c.snap.Tokens[i]; t.Standing > 0 && t.Folder == c.snap.TokenFolders[at].Path {
			standing += t.Standing
			files = append(files, strings.TrimSuffix(t.Name(), ".json")+" until "+t.Expiry())
		}
	}
	if standing > 0 {
		e.add(say(theme.Live, fmt.Sprintf("Its project has %s: %s.", text.Count(standing, "active token"), strings.Join(files, ", "))))
	}
}

func tokenKeys() []binding {
	const area = model.AreaTokens
	return []binding{
		{
			Binding: keys("c", "clear the token (asks first for a file that holds state)", "c"), hint: "clear", area: area, acts: true,
			why: func(c *console) string {
				rows, _ := c.clearable()
				return unless(len(rows) > 0, "No file that can be cleared is selected.")
			},
			run: (*console).clearTokens,
		},
		{
			Binding: keys("C", "clear every expired token and approval", "C"), hint: "clear expired", area: area, acts: true,
			run: func(c *console) tea.Cmd {
				return c.send(model.Action{Verb: model.TokenClear, Token: model.TokenOptions{Expired: true}})
			},
		},
	}
}

// clearable are the chosen rows that c acts on, and whether one holds state.
func (c *console) clearable() (rows []*row, state bool) {
	for _, r := range c.list().chosen() {
		if t := r.token; t != nil && t.State != token.Missing && t.Clear.Allows(true) {
			rows, state = append(rows, r), state || !t.Grants
		}
	}
	return rows, state
}

// clearTokens withdraws a permission at once. Forgetting state is no move
// toward safety, so that asks first.
func (c *console) clearTokens() tea.Cmd {
	rows, state := c.clearable()
	a := actionOn(model.TokenClear, rows)
	if !state {
		return c.send(a)
	}
	c.ask(a, "Clear "+names(rows, "file")+"?", "State cannot be brought back. Cooldowns kept in it start over, so jobs may start at once.")
	return nil
}
