package core

import (
	"slices"
	"time"

	"interlock/model"
)

// growthEvery is how often a view follows transcripts that grow without a pause.
const growthEvery = 250 * time.Millisecond

// pacer holds back the growth of transcripts, so that busy agents do not have the
// snapshot rebuilt for every line. The first growth after a pause is not held back.
type pacer struct {
	held []string
	// rested yields when the next growth may be followed. It is nil from then on.
	rested <-chan time.Time
}

// hold keeps the changed paths for later, unless it is time to follow them.
func (p *pacer) hold(paths []string) (held bool) {
	if p.rested == nil {
		p.rested = time.After(growthEvery)
		return false
	}
	p.held = append(p.held, paths...)
	return true
}

// rest is called when rested has yielded. It reports whether something is held.
func (p *pacer) rest() (holds bool) {
	p.rested = nil
	if len(p.held) > 0 {
		p.rested = time.After(growthEvery)
	}
	return len(p.held) > 0
}

// release adds what is held to other changes, so that no snapshot mixes new evidence
// with a transcript that is known to be out of date.
func (p *pacer) release(changes model.Changes) model.Changes {
	changes.Paths, p.held = append(changes.Paths, p.held...), nil
	return changes
}

func mergeChanges(a, b model.Changes) model.Changes {
	return model.Changes{
		Paths: slices.Concat(a.Paths, b.Paths), Folders: slices.Concat(a.Folders, b.Folders), Exited: slices.Concat(a.Exited, b.Exited),
		Lost: a.Lost || b.Lost, Woken: a.Woken || b.Woken,
	}
}
