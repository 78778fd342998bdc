package tui

import (
	"strings"

	"charm.land/bubbles/v2/viewport"
)

// page is what a pager shows.
type page int

const (
	noPage page = iota
	detailsPage
	helpPage
)

// pager covers the table with text that scrolls.
type pager struct {
	content page
	port    viewport.Model
}

func newPager() pager { return pager{port: viewport.New()} }

func (p *pager) open() bool { return p.content != noPage }

func (p *pager) close() { p.content = noPage }

func (p *pager) toggle(content page) {
	if p.content == content {
		content = noPage
	}
	p.content = content
	p.port.GotoTop()
}

func (p *pager) height() int { return max(p.port.Height(), 1) }

func (p *pager) scroll(by int) { p.port.SetYOffset(p.port.YOffset() + by) }

// draw shows the part of the painted lines that the operator has scrolled to.
func (p *pager) draw(lines []string, room size) []string {
	if room.height <= 0 {
		return nil
	}
	p.port.SetWidth(room.width)
	p.port.SetHeight(room.height)
	p.port.SetContentLines(lines)
	p.scroll(0) // The text or the room may have shrunk.
	return strings.Split(p.port.View(), "\n")
}
