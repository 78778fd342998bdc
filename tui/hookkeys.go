package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
)

func hookKeys() []binding {
	return []binding{
		{
			Binding: keys("e", "open $EDITOR at the line that declares the hook, or else at its script", "e"), hint: "edit", area: model.AreaHooks, acts: true,
			why: func(c *console) string { return c.whyNoEdit(declarationOf) }, run: func(c *console) tea.Cmd { return c.openEditor(declarationOf) },
		},
		{
			Binding: keys("E", "open $EDITOR at the hook's script", "E"), hint: "script", area: model.AreaHooks, acts: true,
			why: func(c *console) string { return c.whyNoEdit(scriptOf) }, run: func(c *console) tea.Cmd { return c.openEditor(scriptOf) },
		},
	}
}

// spot is a place in a file. Its line is 0 for the file as a whole.
type spot struct {
	file string
	line int
}

func scriptOf(h *model.Hook) spot { return spot{file: h.Script} }

func declarationOf(h *model.Hook) spot {
	if !strings.HasPrefix(h.File, "/") { // It may have been declared on the agent's command line.
		return scriptOf(h)
	}
	return spot{h.File, h.Line}
}

func (c *console) whyNoEdit(spotOf func(*model.Hook) spot) string {
	switch r := c.list().selected(); {
	case r == nil || r.hook == nil:
		return "No hook is selected."
	case spotOf(r.hook).file == "":
		return "No such file is known for " + r.hook.Name + "."
	case r.host.link.Name != "" || c.edit == nil:
		return spotOf(r.hook).file + " is on " + r.host.label() + ", and cannot be edited from here."
	}
	return ""
}

// editorFailed is the error of an editor that has ended badly.
type editorFailed struct{ error }

func (c *console) openEditor(spotOf func(*model.Hook) spot) tea.Cmd {
	at := spotOf(c.list().selected().hook)
	return tea.Exec(c.edit(at.file, at.line), func(err error) tea.Msg {
		if err != nil {
			return editorFailed{err}
		}
		return nil
	})
}

// editHint says what the two keys would open for a hook of the host in view.
func (c *console) editHint(h *model.Hook) string {
	switch {
	case c.link.Name != "" || c.edit == nil || c.snap.ReadOnly || !strings.HasPrefix(h.File, "/"):
		return ""
	case h.Script == "":
		return " Press e to edit its declaration."
	}
	return " Press e to edit its declaration, or E its script."
}
