package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/token"
	"interlock/theme"
)

// tokensView has a row for each file in which a project keeps an approval.
type tokensView struct{ list }

func newTokensView() *tokensView {
	return &tokensView{list{
		area: model.AreaTokens, title: "Tokens", orders: []string{"folder", "urgency"},
		ownColumns: []column{
			{title: "FILE", least: 20},
			{title: "STATE"},
			{title: "ENDS", quiet: true},
			{title: "DETAIL", least: 14, spare: 1, quiet: true},
		},
	}}
}

func (*tokensView) empty(scene) []line {
	return []line{
		say(theme.Strong, "No project here keeps approval tokens."), nil,
		say(theme.Plain, "Some tools record your approval, of a commit for example, as a file in a project's .claude/ folder. "+
			"While such a token lasts, an agent need not ask again. Those of each session's project appear here. "+
			"For other projects, set tokens.folders in config.toml."),
	}
}

// rows puts each folder's files under a heading with its protection.
func (v *tokensView) rows(h hostScene) []row {
	var groups [][]row
	byFolder := h.snap.TokensByFolder()
	for i := range h.snap.TokenFolders {
		f := &h.snap.TokenFolders[i]
		heading := row{
			id: f.Path, banner: true, name: f.Path, keywords: f.Path,
			cells:   []span{{h.tilde(f.Path), theme.Strong}, muted("  " + f.Protection())},
			explain: func() explanation { return explainTokenFolder(h.host, f) },
		}
		var files []row
		for _, t := range byFolder[f.Path] {
			r := tokenRow(h, t, f)
			heading.keywords += " " + r.name + " " + r.worst.text
			heading.worst.tone, files = max(heading.worst.tone, r.worst.tone), append(files, r)
		}
		groups = append(groups, append([]row{heading}, files...))
	}
	if v.order > 0 {
		slices.SortStableFunc(groups, func(a, b []row) int { return cmp.Compare(b[0].worst.tone, a[0].worst.tone) })
	}
	return append(banners(h, inArea(model.AreaTokens)), slices.Concat(groups...)...)
}

func tokenRow(h hostScene, t *model.Token, f *model.TokenFolder) row {
	name, cell := strings.TrimSuffix(t.Name(), ".json"), tokenCell(h.glyphs, t)
	return row{
		id: t.Path, name: name, worst: cell, keywords: t.Path, target: t.Target(), token: t,
		cells:   []span{plain(name), cell, muted(h.termOf(t)), muted(t.Detail())},
		explain: func() explanation { return explainToken(h, t, f) },
	}
}

// termOf says when a token ends or has ended, and is "" if it never does.
func (s scene) termOf(t *model.Token) string {
	if t.Until.After(s.now) {
		return "in " + age(s.now, t.Until)
	}
	return s.withAge("%s ago", t.Until)
}

func tokenCell(g *theme.Glyphs, t *model.Token) span {
	switch word := string(t.State); {
	case t.State == token.Corrupt:
		return state(g.Alert, word, theme.Bad)
	case t.Standing > 0:
		return state(g.On, word, theme.Live)
	case t.State == token.Active:
		return state(g.Off, "in use", theme.Muted)
	case t.State == token.Missing:
		return state(g.None, word, theme.Muted)
	default:
		return state(g.Off, word, theme.Muted)
	}
}

func explainTokenFolder(h *host, f *model.TokenFolder) (e explanation) {
	effect := "Files can be created and deleted here."
	switch {
	case f.Protected:
		effect = "Files here can be overwritten, but neither created nor deleted."
	case f.Claimed == token.ClaimsProtected:
		effect += " Newer GENTYR installs protect only other folders, so the claim may still be true of those."
	}
	e.add(say(theme.Plain, h.tilde(f.Path)+" is "+f.Protection()+". "+effect))
	e.add(say(theme.Muted, "Note that "+token.DatabaseLimit+"."))
	return e
}

func explainToken(h hostScene, t *model.Token, f *model.TokenFolder) (e explanation) {
	words := t.Name() + " " + tokenMeaning(h.scene, t)
	if !t.Clear.Allows(true) {
		words += " It is never cleared."
	}
	e.say(theme.Plain, words)
	e.suggest(tokenStep(t))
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
	e.note("File", h.tilde(t.Path))
	e.note("Folder", f.Protection())
	e.note("Expiry", t.Expiry())
	for _, field := range t.Fields {
		e.note(field.Name, field.Value)
	}
	return e
}

func tokenMeaning(s scene, t *model.Token) string {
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
	return "is standing permission, which ends " + s.termOf(t) + "."
}

func tokenStep(t *model.Token) string {
	switch {
	case !t.Clear.Allows(true) || t.State == token.Empty || t.Identity == "":
		return ""
	case t.Expired > 0 && t.State != token.Expired && t.Clear.Allows(false):
		return "Press c to clear it all, or C for only what has expired."
	}
	return "Press c to clear it."
}

func explainSessionTokens(e *explanation, h hostScene, s *model.Session) {
	at := slices.IndexFunc(h.snap.TokenFolders, func(f model.TokenFolder) bool { return slices.Contains(f.Projects, s.Cwd) })
	if at < 0 {
		return
	}
	var files []string
	active := 0
	for i := range h.snap.Tokens {
		if t := &h.snap.Tokens[i]; t.Standing > 0 && t.Folder == h.snap.TokenFolders[at].Path {
			active += t.Standing
			files = append(files, strings.TrimSuffix(t.Name(), ".json")+" ends "+h.termOf(t))
		}
	}
	if active > 0 {
		e.add(say(theme.Live, fmt.Sprintf("Its project has %s: %s.", text.Count(active, "active token"), strings.Join(files, ", "))))
	}
}

// keys withdraw a permission at once. Forgetting state is no move toward safety, so that asks first.
func (v *tokensView) keys(scene) []binding {
	rows := where(v.chosen(), func(r *row) bool {
		return r.token != nil && r.token.State != token.Missing && r.token.Clear.Allows(true)
	})
	return []binding{
		binding{
			Binding: keys("c", "clear the token (asks first for a file that holds state)", "c"), hint: "clear", acts: true,
			press: func() intent {
				if !slices.ContainsFunc(rows, func(r *row) bool { return !r.token.Grants }) {
					return actionOn(model.TokenClear, rows)
				}
				return ask{
					send: actionOn(model.TokenClear, rows), title: "Clear " + names(rows, "file") + "?",
					effect: "State cannot be brought back. Cooldowns kept in it start over, so jobs may start at once.",
				}
			},
		}.disabledIf(len(rows) == 0, "No file that can be cleared is selected."),
		{
			Binding: keys("C", "clear every expired token and approval", "C"), hint: "clear expired", acts: true,
			press: func() intent {
				return send{action: model.Action{Verb: model.TokenClear, Token: model.TokenOptions{Expired: true}}}
			},
		},
	}
}
