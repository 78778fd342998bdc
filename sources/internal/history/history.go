// Package history reads a timeline from the end of any agent's transcript.
package history

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"interlock/model/activity"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/sources/internal/file"
	"interlock/sources/internal/tail"
)

const (
	// The end of a transcript is read in ever larger windows, until one has enough in it.
	firstWindow, lastWindow, growth = 256 << 10, 64 << 20, 4
	mostSubagents                   = 32
)

// Format is how one agent's transcripts are read.
type Format struct {
	// Open gives a reader of lines, and the function that turns each of those into events.
	Open func(emit func(activity.Event)) (tail.Reader, func(tail.Line))
	// HasHeader is set if the first line must be read before any other.
	HasHeader bool
}

// OfSummary is the format of a transcript that tail.Files follows.
func OfSummary[S tail.Summary[S]](newSummary func(emit func(activity.Event)) S) Format {
	return Format{HasHeader: true, Open: func(emit func(activity.Event)) (tail.Reader, func(tail.Line)) {
		summary := newSummary(emit)
		return tail.Reader{}, func(line tail.Line) { summary.Take(line.Text) }
	}}
}

// Read gives the timeline of the transcript at path, which may be "". subagents gives the
// paths of the transcripts of the subagents, whose calls are added.
func (f Format) Read(cache *evidence.Cache, path string, want activity.Request, subagents func(named []string) []string) (timeline activity.Timeline) {
	if path == "" {
		timeline.Note("It has no transcript.")
		return timeline
	}
	timeline = f.readOne(cache, path, want)
	if timeline.Covers(want) {
		want.Since = activity.Later(want.Since, timeline.Entries[0].Time)
	}
	for i, path := range changedSince(cache, path, subagents(timeline.Subagents), want.Since) {
		if i == mostSubagents {
			timeline.Note(fmt.Sprintf("Only the calls of its latest %d subagents are shown.", mostSubagents))
			break
		}
		timeline.AddSubagent(f.readOne(cache, path, want))
	}
	return timeline
}

// changedSince gives the files that were written since a time, the latest first.
func changedSince(cache *evidence.Cache, owner string, paths []string, since time.Time) []string {
	changed, _ := evidence.Unwatched(cache, owner+"#subagents", func(string) (changed []string, _ error) {
		times := map[string]time.Time{}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.ModTime().Add(activity.Lag).After(since) {
				changed, times[path] = append(changed, path), info.ModTime()
			}
		}
		slices.SortFunc(changed, func(a, b string) int { return times[b].Compare(times[a]) })
		return changed, nil
	})
	return changed
}

// window is what the end of a file holds.
type window struct {
	activity.Timeline
	isWhole bool
}

func (f Format) readOne(cache *evidence.Cache, path string, want activity.Request) (timeline activity.Timeline) {
	for size := int64(firstWindow); ; size *= growth {
		read, err := evidence.Unwatched(cache, fmt.Sprint(path, "#", size), func(string) (window, error) { return f.readWindow(path, size) })
		if err == nil {
			timeline = read.Timeline
		}
		switch {
		case file.Missing(err):
			timeline.Note("Its transcript is missing.")
		case errors.Is(err, evidence.ErrOverdue):
			timeline.Note("Earlier entries are missing, because its transcript takes too long to read.")
		case err != nil:
			timeline.Note("Its transcript cannot be read: " + file.Cause(err).Error() + ".")
		case read.isWhole || timeline.Covers(want):
		case size >= lastWindow:
			timeline.Note(fmt.Sprintf("Earlier entries are missing: only a transcript's last %d MiB are read.", lastWindow>>20))
		default:
			continue
		}
		return timeline
	}
}

func (f Format) readWindow(path string, size int64) (w window, err error) {
	transcript, info, err := file.Open(path)
	if err != nil {
		return w, err
	}
	defer transcript.Close()
	lines, take := f.Open(w.Take)
	from := max(info.Size()-size, 0)
	w.isWhole = from == 0
	if f.HasHeader && !w.isWhole {
		take(tail.Line{Text: lines.LineAt(transcript, 0, min(firstWindow, info.Size()))})
	}
	end, err := lines.Lines(transcript, from, info.Size(), func(line tail.Line) bool {
		if w.isWhole || line.Start > from { // The window may begin within a line.
			take(line)
		}
		return true
	})
	if w.isWhole && len(w.Entries) == 0 && !f.HasHeader && end > 0 {
		w.Note("Its transcript records no turn that interlock can read.")
	}
	if end < info.Size() && (end > from || w.isWhole) && time.Since(info.ModTime()) > activity.Lag {
		w.Note("The last line of its transcript is cut short.")
	}
	return w, err
}

// HookOrGuard tells by its reason whether a hook's refusal is the guard's. Codex drops the
// reason's full stop.
func HookOrGuard(reason string) activity.Actor {
	for _, lead := range []string{strings.TrimSuffix(guard.RefusalText, "."), guard.NoticeLead, "The guard of interlock"} {
		if strings.HasPrefix(reason, lead) {
			return activity.ByGuard
		}
	}
	return activity.ByHook
}
