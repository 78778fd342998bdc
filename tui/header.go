package tui

import (
	"fmt"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

// header is what stands above every view: the totals, the tabs and the state of capture.
type header struct {
	painter
	scene  scene
	size   size
	tabs   []view
	active int
	// shown is the view on screen, which may cover the active tab.
	shown view
}

func (h header) lines(filtering bool) []line {
	lines := []line{h.title()}
	if h.size.narrow() {
		return lines
	}
	lines = append(lines, h.spread(h.tabLine(), h.tableNotes(filtering), h.size.width))
	var word span
	if capture := captureOf(h.scene, h.shown); capture.unused() {
		word = muted("capture off" + capture.onHost(capture.host))
	} else if h.scene.loaded {
		lines = append(lines, capture.statusLine(h.painter, h.size.width))
	}
	if h.size.height >= shortBelow {
		lines = append(lines, h.rule(span{}, word, h.size.width))
	}
	return lines
}

func (h header) title() line {
	snap := &h.scene.local().snap
	left := line{{" interlock", theme.Strong}}
	if h.size.narrow() {
		left = line{{" " + h.shown.table().title, theme.Strong}}
	}
	if snap.Demo {
		left = append(left, span{"  DEMO", theme.Warn})
	}
	if snap.ReadOnly {
		left = append(left, span{"  READ-ONLY", theme.Warn})
	}
	if !h.scene.loaded {
		return left
	}
	counts, sep := h.counts(), muted(" "+h.Dot+" ")
	for len(counts) > 1 && left.width()+join(counts, sep).width()+3 > h.size.width {
		counts = counts[:len(counts)-1]
	}
	// A name that stood close to the counts would read as one of them.
	const gap, shortestHost = 4, 10
	name, room := snap.Host, h.size.width-left.width()-join(counts, sep).width()-gap-3
	if len(h.scene.hosts) > 1 {
		name = text.Count(len(h.scene.hosts), "host")
	}
	if !h.size.narrow() && !snap.Demo && room >= min(len(name), shortestHost) {
		left = append(left, h.fit(line{muted("  " + name)}, room+2)...)
	}
	return h.spread(left, append(join(counts, sep), blank(1)), h.size.width)
}

// counts are the totals of all hosts, the most pressing first.
func (h header) counts() (counts []line) {
	add := func(n int, tone theme.Tone, label string) {
		if n > 0 {
			counts = append(counts, say(tone, label))
		}
	}
	t, capture := h.scene.overall, captureOf(h.scene, h.shown)
	if h.size.narrow() { // There is no other place to say what the keys will act on.
		marked := len(h.shown.table().marked())
		add(marked, theme.Accent, fmt.Sprint(marked, " marked"))
	}
	captureIsDue := h.size.narrow() && !capture.unused() // There is no capture line.
	for _, p := range t.Phrases() {
		if captureIsDue && p.Mood != model.MoodCalling && p.Mood != model.MoodAlarm {
			counts, captureIsDue = append(counts, line{capture.gateWord()}), false
		}
		cell := h.scene.cell(p)
		if p.Mood != model.MoodCalling && p.Mood != model.MoodDone && p.Mood != model.MoodPaused {
			cell.text = p.Words
		}
		counts = append(counts, line{cell})
	}
	silenced := h.scene.total(func(h *host) int { return len(h.snap.Acked) })
	add(silenced, theme.Muted, fmt.Sprint(silenced, " silenced"))
	add(t.Live, theme.Muted, text.Count(t.Live, "session"))
	return counts
}

func (h header) tabLine() (tabs line) {
	for i, v := range h.tabs {
		if i != h.active && !h.scene.uses(v) {
			continue
		}
		tone, alert := theme.Muted, blank(1)
		if h.scene.hasProblemIn(v) {
			alert = span{h.Alert, theme.Bad}
		}
		if i == h.active {
			tone, alert.tone = theme.Tab, theme.Tab
		}
		tabs = append(tabs, span{fmt.Sprintf(" %d %s", i+1, v.table().title), tone}, alert, blank(1))
	}
	return tabs
}

// tableNotes say how the operator has set up the table on screen.
func (h header) tableNotes(filtering bool) line {
	var notes []line
	l := h.shown.table()
	shown := len(l.marked())
	if shown > 0 {
		notes = append(notes, say(theme.Accent, fmt.Sprint(shown, " marked")))
	}
	if hidden := len(l.marks) - shown; hidden > 0 {
		notes = append(notes, say(theme.Muted, text.Count(hidden, "mark")+" left out"))
	}
	if l.filter != "" && !filtering {
		notes = append(notes, say(theme.Accent, "/"+text.Cut(l.filter, 16)))
	}
	if l.follows {
		notes = append(notes, say(theme.Muted, map[bool]string{true: "following", false: "G follows"}[l.isAtEnd()]))
	}
	if l.order != 0 {
		notes = append(notes, say(theme.Muted, "by "+l.orders[l.order]))
	}
	return append(join(notes, blank(2)), blank(1))
}
