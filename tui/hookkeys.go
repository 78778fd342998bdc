package tui

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

func (v *hooksView) keys(s scene) []binding {
	declaration, script := v.editKey(s, declarationOf), v.editKey(s, scriptOf)
	declaration.Binding, declaration.hint = keys("e", "open $EDITOR at the line that declares the hook, or else at its script", "e"), "edit"
	script.Binding, script.hint = keys("E", "open $EDITOR at the hook's script", "E"), "edit script"
	return []binding{declaration, script}
}

// spot is a place in a file. Its line is 0 for the file as a whole.
type spot struct {
	file string
	line int
}

func scriptOf(h *model.Hook) spot { return spot{file: cmp.Or(h.Details.Script, h.Script)} }

func declarationOf(h *model.Hook) spot {
	if !strings.HasPrefix(h.File, "/") { // It may have been declared on the agent's command line.
		return scriptOf(h)
	}
	return spot{cmp.Or(h.Details.File, h.File), h.Line}
}

// editKey opens the editor at some spot of the selected hook.
func (v *hooksView) editKey(s scene, spotOf func(*model.Hook) spot) binding {
	r := v.selected()
	if r == nil || r.hook == nil {
		return binding{acts: true, disabled: "No hook is selected."}
	}
	at, b := spotOf(r.hook), binding{acts: true}
	switch {
	case at.file == "":
		b.disabled = "No such file is known for " + r.hook.Name + "."
	case r.host.remote() || s.terminal.Edit == nil:
		b.disabled = text.Clean(at.file) + " is on " + r.host.label() + ", and cannot be edited from here."
	}
	b.press = func() intent {
		return start{tea.Exec(s.terminal.Edit(at.file, at.line), func(err error) tea.Msg {
			if err != nil {
				return tell(theme.Warn, "The editor failed: "+text.Clean(err.Error())+". Check $EDITOR.")
			}
			return nil
		})}
	}
	return b
}

// editHint says what the two keys would open.
func (w hookWords) editHint(h *model.Hook) string {
	switch {
	case w.remote() || w.terminal.Edit == nil || !strings.HasPrefix(h.File, "/"):
		return ""
	case h.Script == "":
		return "Press e to edit its declaration."
	}
	return "Press e to edit its declaration, or E its script."
}
