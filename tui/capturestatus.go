package tui

import (
	"fmt"
	"slices"

	"interlock/model"
	"interlock/model/gate"
	"interlock/model/text"
	"interlock/theme"
)

// captureStatus words the state of capture on one host.
type captureStatus struct {
	hostScene
	g *model.Capture
}

// captureOf is the capture that the header shows and the keys act on: this machine's,
// except where the Capture view's cursor is on another.
func captureOf(s scene, shown view) captureStatus {
	h := s.local()
	if r := shown.table().selected(); r != nil && shown.table().area == model.AreaCapture {
		h = r.host
	}
	return captureStatus{hostScene{s, h}, &h.snap.Capture}
}

func (c captureStatus) noRecorder() bool { return len(c.g.Recorders)+len(c.g.NotGated) == 0 }

func (c captureStatus) starting() bool {
	return c.g.Keeper.State == model.KeeperStarting && len(c.g.BlockedBy) == 1
}

// unused reports whether a word says all that there is to say.
func (c captureStatus) unused() bool {
	return !c.old() && (c.g.Unused() || (c.starting() && c.noRecorder()))
}

// gateWord is gateCell without the reason for a pause.
func (c captureStatus) gateWord() span {
	switch {
	case c.g.Open:
		return state(c.glyphs.On, "OPEN", theme.Live)
	case c.g.Unused() || c.starting():
		return state(c.glyphs.Off, c.g.Why(), theme.Muted)
	case c.lockedDown():
		return state(c.glyphs.Paused, "LOCKDOWN", theme.Bad)
	}
	return state(c.glyphs.Paused, "PAUSED", theme.Warn)
}

// gateCell never says "paused" of a gate that no recorder is attached to, or
// that one runs outside of, without recordersCell beside it.
func (c captureStatus) gateCell() span {
	cell := c.gateWord()
	if cell.tone == theme.Warn {
		cell.text += ", " + c.g.Why()
	}
	return cell
}

func (c captureStatus) recordersCell() span {
	g := c.g
	some := func(state model.RecorderState) bool {
		return slices.ContainsFunc(g.Recorders, func(r model.Recorder) bool { return r.State == state })
	}
	switch {
	case len(g.NotGated) > 0:
		return state(c.glyphs.Alert, g.NotGated[0].Name+" "+model.CannotBePaused, theme.Bad)
	case len(g.Recorders) == 0:
		return muted("no recorder")
	case some(model.RecorderFailing):
		return state(c.glyphs.No, "recorder crashing", theme.Bad)
	case some(model.RecorderRecording) && g.Open:
		return span{"recording", theme.Live}
	}
	return plain(text.Count(len(g.Recorders), "recorder") + " held")
}

// statusLine stands above every view. Its parts go from the right as room runs out.
func (c captureStatus) statusLine(p painter, width int) line {
	g, label := c.g, muted(" Capture"+c.onHost(c.host)+" ")
	if c.old() {
		return line{label, state(c.glyphs.Doubt, "unknown: the host is unreachable", theme.Warn)}
	}
	parts := []line{{label, c.gateCell()}, {c.recordersCell()}, {muted(fmt.Sprint("gen ", g.Generation))}}
	if g.Keeper.State == model.KeeperRunning {
		parts = append(parts, line{muted("lock "), c.sourcesCell(false)})
		if g.Idle != gate.IdleDisabled {
			parts = append(parts, line{muted("idle "), c.sourcesCell(true)})
		}
	}
	gap := blank(3)
	if join(parts, gap).width() > width {
		gap = blank(2)
	}
	for len(parts) > 2 && join(parts, gap).width() > width {
		parts = parts[:len(parts)-1]
	}
	if over := join(parts, gap).width() - width; over > 0 {
		parts[0] = p.fit(parts[0], max(parts[0].width()-over, 0))
	}
	return join(parts, gap)
}

// sourcesCell names a source of lock or idle that is failing, or else the one that decides.
func (c captureStatus) sourcesCell(idle bool) span {
	g := c.g
	for _, s := range g.Sources {
		failing := (s.Health == gate.Degraded && s.Failure != gate.SourceConflict) || slices.Contains(g.Doubting, s.ID)
		if (g.SensorOf(s).Kind == gate.IdleSensor) == idle && (failing || (s.ID == g.Sensors.Primary() && s.Failure != "")) {
			return state(c.glyphs.No, s.ID, theme.Bad)
		}
	}
	switch {
	case !idle && g.LockCause == gate.CauseUnproven:
		return state(c.glyphs.Doubt, g.Sensors.Primary(), theme.Warn)
	case !idle:
		return state(c.glyphs.Yes, g.Sensors.Primary(), theme.Good)
	case g.IdleSource == "":
		return state(c.glyphs.Doubt, "unknown", theme.Warn)
	}
	return state(c.glyphs.Yes, g.IdleSource, theme.Good)
}
