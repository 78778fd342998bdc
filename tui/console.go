package tui

import (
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
	// wakeAt is when the next age on the screen changes.
	wakeAt time.Time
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
func (c *console) Init() tea.Cmd { return tea.Batch(c.watch, tea.RequestBackgroundColor) }

// View shows what Update has drawn.
func (c *console) View() tea.View {
	v := tea.NewView(c.drawn)
	v.AltScreen = true
	return v
}

// minutePassed says that an age on the screen has changed.
type minutePassed struct{ at time.Time }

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
	return c, cmd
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
	case jumped:
		c.message = msg.message
		if len(msg.marks) > 0 && !c.scene.readOnly() {
			return c.actions.send(send{action: model.Action{Verb: model.Acknowledge, Targets: msg.marks}, quiet: true}, c.scene)
		}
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
	case minutePassed:
		if msg.at.Equal(c.wakeAt) {
			c.wakeAt = time.Time{}
			c.outdate()
			return c.wakeForAges()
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
	if s.Bell && before.loaded && hasNewAlert(s.AlertOn, before, c.scene) {
		return tea.Batch(c.wakeForAges(), tea.Raw("\a"))
	}
	return c.wakeForAges()
}

// outdate has each view make its rows again when it is next shown.
func (c *console) outdate() {
	for _, v := range c.views {
		v.table().current = false
	}
	c.view().table().current = false
}

// wakeForAges sets a timer only while some session shows an age, so that a console
// with nobody waiting does nothing at all.
func (c *console) wakeForAges() tea.Cmd {
	at := nextChangeOfAge(c.scene)
	if at.IsZero() || (!c.wakeAt.IsZero() && !at.Before(c.wakeAt)) {
		return nil
	}
	c.wakeAt = at
	// The wait is bounded, because a clock may be set back, or a host's may run ahead.
	return tea.Tick(min(at.Sub(c.scene.now), time.Minute), func(time.Time) tea.Msg { return minutePassed{at} })
}

func hasNewAlert(on model.AlertOn, before, after scene) bool {
	known := map[model.Target]bool{}
	for _, h := range before.hosts {
		for _, p := range on.Alerts(&h.snap) {
			known[h.problemTarget(&p)] = true
		}
	}
	for _, h := range after.hosts {
		for _, p := range on.Alerts(&h.snap) {
			// A transcript is read after the first snapshot, so an old turn may seem to be new.
			if !known[h.problemTarget(&p)] && (p.Code != model.AlertDone || p.Since.After(after.opened)) {
				return true
			}
		}
	}
	return false
}
