package tui

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/theme"
)

// console is the frame around the views. It keeps the scene, hands each key to whatever
// has the focus, and carries out what comes back.
type console struct {
	watch   tea.Cmd
	actions actions
	painter painter
	scene   scene
	size    size
	// body is the room between the header and the footer, as last drawn.
	body size

	views  []view
	active int
	// cover stands in front of the active view while it is set.
	cover     view
	timelines timelines
	// listing has the sessions whose processes have just been asked for.
	listing []model.Target

	filter   filter
	pager    pager
	question *ask
	// previewing is the question whose dry run is under way.
	previewing *preview
	// dismissed is the message that the latest key has taken away.
	message, dismissed message
	// tickAt is when the ages on the screen next change.
	tickAt time.Time
	// drawn is the screen as of the latest Update.
	drawn string
}

type size struct{ width, height int }

func newConsole(backend Backend, term Terminal, t theme.Theme) *console {
	return &console{
		actions: actions{backend: backend}, painter: painter{&t}, views: newViews(), filter: newFilter(), pager: newPager(),
		scene: scene{glyphs: &t.Glyphs, terminal: term, recent: &fetched{}, processes: &processList{}, opened: time.Now()}.withSnapshot(model.Snapshot{}),
	}
}

// view is the one on screen.
func (c *console) view() view {
	if c.cover != nil {
		return c.cover
	}
	return c.views[c.active]
}

// Init starts the stream of snapshots.
func (c *console) Init() tea.Cmd {
	return tea.Batch(c.watch, tea.RequestBackgroundColor)
}

// View shows what Update has drawn.
func (c *console) View() tea.View {
	v := tea.NewView(c.drawn)
	v.AltScreen, v.WindowTitle = true, "interlock"
	if needYou := c.scene.overall.NeedYou; needYou > 0 { // It comes first, since a tab shows only the start of a title.
		v.WindowTitle = model.Totals{NeedYou: needYou}.Phrases()[0].Words + " - interlock"
	}
	return v
}

// minutePassed has all the ages on the screen change together, so that an idle console writes
// nothing in between.
type minutePassed struct{ at time.Time }

// awaitMinute keeps time with the longest wait, so that its age is exact. The others may lag by up to a minute.
func (c *console) awaitMinute() tea.Cmd {
	now, since := c.scene.now, cmp.Or(c.scene.longestWait(), c.scene.opened)
	// A host's clock may run ahead, so what is left of the minute is worked out for either sign.
	at := now.Add(time.Minute - (now.Sub(since)%time.Minute+time.Minute)%time.Minute)
	if at.Sub(c.tickAt).Abs() < time.Second {
		return nil
	}
	c.tickAt = at
	return tea.Tick(at.Sub(now), func(time.Time) tea.Msg { return minutePassed{at} })
}

// Update takes one event, and draws the screen as it is after that.
func (c *console) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, due := msg.(fetchDue); due { // Nothing on the screen changes until the answer comes.
		c.timelines.resting = false
		return c, c.timelines.keepCurrent(c.actions.backend, c.view(), c.scene)
	}
	c.scene.now = time.Now()
	cmd := c.handle(msg)
	if v := c.view(); !v.table().current && c.scene.loaded {
		rebuild(v, c.scene)
	}
	cmd = tea.Batch(cmd, c.timelines.keepCurrent(c.actions.backend, c.view(), c.scene), c.fetchProcesses())
	bindings := c.bindings()
	c.message = c.message.checked(c.scene, bindings)
	c.drawn = c.draw(bindings)
	return c, tea.Batch(cmd, c.message.startReadingTime(c.scene.now))
}

func (c *console) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case model.Snapshot:
		return c.takeSnapshot(msg)
	case tea.KeyPressMsg:
		return c.press(msg)
	case tea.PasteMsg:
		c.paste(msg)
	case *call:
		if report := c.actions.hear(msg, c.scene); report.failed || !msg.quiet {
			c.message = report
		}
		return c.message.awaitSnapshot()
	case message:
		c.message = msg
	case trip:
		return c.takeTrip(msg)
	case fetched:
		c.takeTimeline(msg)
	case processList:
		return c.takeProcesses(msg)
	case processesDue:
		c.listing = slices.DeleteFunc(c.listing, func(t model.Target) bool { return t == msg.target })
	case previewed:
		return c.takePreview(msg)
	case snapshotDue:
		c.message = c.message.settled(msg, c.scene)
	case readingTimeOver:
		if c.message.passing && !c.scene.now.Before(c.message.goesAt) {
			c.message = message{}
		}
	case minutePassed:
		if msg.at.Equal(c.tickAt) {
			c.tickAt = time.Time{}
			c.outdate()
			return c.awaitMinute()
		}
	case tea.WindowSizeMsg:
		c.size = size{msg.Width, msg.Height}
		c.scene.wide = msg.Width >= wideFrom
		c.outdate()
	case tea.BackgroundColorMsg:
		c.painter = c.painter.against(msg)
	}
	return nil
}

// takeSnapshot shows a snapshot, and rings the bell if it has something new to alert on.
func (c *console) takeSnapshot(s model.Snapshot) tea.Cmd {
	before := c.scene
	c.scene = before.withSnapshot(s)
	c.scene.loaded = true
	c.outdate()
	if c.question != nil && c.question.isOutdated(c.scene) {
		c.question, c.message = nil, tell(theme.Warn, "The calls that wait have changed, so nothing was done. Look again.")
	}
	if s.Bell && before.loaded && len(s.NewAlerts(&before.local().snap, before.opened)) > 0 {
		return tea.Batch(c.awaitMinute(), tea.Raw("\a"))
	}
	return c.awaitMinute()
}

// outdate has each view make its rows again when it is next shown.
func (c *console) outdate() {
	for _, v := range c.views {
		v.table().current = false
	}
	c.view().table().current = false
}
