package tui

import (
	"fmt"
	"slices"
	"strings"

	"interlock/theme"
)

// explanation says why a row is as it is and what to do, and then the facts.
type explanation struct {
	paragraphs []paragraph
	// more follows the paragraphs, where there is room for the facts.
	more  []line
	facts []fact
	// briefFacts, unless it is 0, is how many of the facts the pane shows. The rest are behind Enter.
	briefFacts int
	// heading, if set, labels the rule above the pane, within a width.
	heading func(width int) string
}

// paragraph keeps apart the sentences that name a key, because they are left out
// whenever that key would not do what they say.
type paragraph struct {
	text line
	step string
	// repeatsFacts is set if it is of use only where the facts are not shown.
	repeatsFacts bool
	// One of these may stand in place of text. They are laid out only when the room is known.
	// Each of calls is a time and a command.
	command string
	calls   []line
}

type fact struct{ label, value string }

// explainWith gives an explanation of plain paragraphs.
func explainWith(paragraphs ...string) func() explanation {
	return func() (e explanation) {
		for _, words := range paragraphs {
			e.say(theme.Plain, words)
		}
		return e
	}
}

func (e *explanation) add(text line) { e.paragraphs = append(e.paragraphs, paragraph{text: text}) }

// say adds a paragraph, unless it is empty.
func (e *explanation) say(tone theme.Tone, words string) {
	if words != "" {
		e.add(say(tone, words))
	}
}

// sumUpFacts adds a paragraph for the summary alone.
func (e *explanation) sumUpFacts(words string) {
	if words != "" {
		e.paragraphs = append(e.paragraphs, paragraph{text: say(theme.Muted, words), repeatsFacts: true})
	}
}

// suggest ends the latest paragraph with a sentence that names a key.
func (e *explanation) suggest(step string) {
	if step != "" {
		e.paragraphs[len(e.paragraphs)-1].step += " " + step
	}
}

// quote adds a command, if there is one.
func (e *explanation) quote(command string) {
	if command != "" {
		e.paragraphs = append(e.paragraphs, paragraph{command: command})
	}
}

// note adds a fact, if there is one.
func (e *explanation) note(label, value string) {
	if value != "" {
		e.facts = append(e.facts, fact{label, value})
	}
}

// doubt takes the colour from all that has been said, and puts a warning before it.
func (e *explanation) doubt(warning string) {
	for _, p := range e.paragraphs {
		for i := range p.text {
			p.text[i].tone = theme.Muted
		}
	}
	e.paragraphs = slices.Insert(e.paragraphs, 0, paragraph{text: say(theme.Warn, warning)})
}

// summary is the paragraphs, with the meaning of each special term that they use.
func (e *explanation) summary() []line {
	lines := linesOf(e.paragraphs)
	return append(lines, defineTerms(lines)...)
}

// details is everything, in two parts that may stand side by side.
func (e *explanation) details() (prose, facts []line) {
	paragraphs := slices.DeleteFunc(slices.Clone(e.paragraphs), func(p paragraph) bool { return p.repeatsFacts })
	prose = append(linesOf(paragraphs), e.more...)
	for _, f := range e.facts {
		facts = append(facts, line{muted(fmt.Sprintf("%-10s ", f.label)), plain(f.value)})
	}
	return append(prose, defineTerms(slices.Concat(prose, facts))...), facts
}

// whole is the details in one column.
func (e *explanation) whole() []line {
	prose, facts := e.details()
	if len(facts) == 0 {
		return prose
	}
	return slices.Concat(prose, []line{nil}, facts)
}

func linesOf(paragraphs []paragraph) []line {
	lines := make([]line, len(paragraphs))
	for i, p := range paragraphs {
		lines[i] = slices.Clone(p.text)
		if end := len(p.text) - 1; p.step != "" {
			lines[i][end].text = strings.TrimSpace(p.text[end].text) + p.step
		}
	}
	return lines
}

// explainSelection is what the detail pane says of a table.
func explainSelection(l *list, s scene) (e explanation) {
	if l.lost != "" {
		e.say(theme.Muted, l.lost+" has left the list. Move the cursor to select another row.")
	} else if r := l.selected(); r != nil {
		e = r.explain()
	}
	marked := l.marked()
	if len(marked) > 0 || s.readOnly() {
		for i := range e.paragraphs {
			e.paragraphs[i].step = ""
		}
	}
	if len(marked) > 0 {
		words := "Actions take what is marked: " + names(marked, "row") + ". Press space on a row to unmark it."
		e.paragraphs = slices.Insert(e.paragraphs, 0, paragraph{text: say(theme.Accent, words)})
	}
	return e
}
