package core_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
)

// talkative is the toy agent with one transcript. It gives its number of lines as its model.
type talkative struct {
	toy
	lines *int
}

func (a talkative) Activity(scope *core.Scope, entry *consent.Registration) core.Activity {
	lines, _ := evidence.Growing(scope.Cache, "/transcript", func(path string) (int, error) {
		defer a.m.read(path)()
		return *a.lines, nil
	})
	return core.Activity{Status: entry.Status, Model: strconv.Itoa(lines)}
}

func TestOnlyTheGrowthOfTranscriptsIsHeldBack(t *testing.T) {
	inMemory(t, func(m *memory) {
		const step = 10 * time.Millisecond
		var shown model.Session
		lines, snapshots, world := 0, 0, m.world()
		world.Agents = []core.Agent{talkative{toy{m}, &lines}}
		m.start("a")
		m.background(func(ctx context.Context, w core.Watcher) {
			core.New(world, core.Options{}).Watch(ctx, w, func(s model.Snapshot) {
				defer m.read("")()
				shown, snapshots = s.Sessions[0], snapshots+1
			})
		})
		grow := func() { m.change(func() { lines++ }, "/transcript") }
		want := func(after time.Duration, linesShown int, what string) {
			t.Helper()
			time.Sleep(after)
			defer m.read("")()
			if shown.Model != strconv.Itoa(linesShown) {
				t.Fatalf("%s: %s lines are shown, want %d", what, shown.Model, linesShown)
			}
		}
		want(step, 0, "at first")
		grow()
		want(step, 1, "the first growth")
		grow()
		want(step, 1, "growth that follows at once")
		m.autoArm("/src/a")
		want(step, 2, "after a change of another kind")
		m.change(func() { lines, m.watchers[0].changes.Woken = lines+1, true }, "/transcript")
		want(step, 3, "growth that comes with a wake")

		for range 100 {
			grow()
			time.Sleep(step)
		}
		want(time.Second, 103, "after a second of growth")
		grow()
		want(step, 104, "the first growth after a pause")
		if snapshots > 10 {
			t.Errorf("there were %d snapshots", snapshots)
		}
	})
}
