package evidence

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"interlock/model"
	"interlock/model/consent"
)

// view is a live cache on files in memory.
type view struct {
	*Cache
	content map[string]string
	// hung has a channel for each path whose reads wait until that is closed.
	hung  map[string]chan struct{}
	reads []string
	woken chan struct{}
}

func newView() *view {
	v := &view{content: map[string]string{}, hung: map[string]chan struct{}{}, woken: make(chan struct{}, 100)}
	v.Cache = NewLive(&Reads{}, func() { v.woken <- struct{}{} })
	return v
}

func (v *view) read(path string) (string, error) {
	if gate := v.hung[path]; gate != nil {
		<-gate
		return "late", nil
	}
	v.reads = append(v.reads, path)
	return v.content[path], nil
}

// look reads the paths in one pass, and gives what it has seen.
func (v *view) look(paths ...string) (seen string, complete bool) {
	v.reads = nil
	complete = v.Pass(time.Now(), func() {
		for _, path := range paths {
			value, err := File(v.Cache, path, v.read)
			if errors.Is(err, ErrOverdue) {
				value = "?"
			}
			seen += value
		}
	})
	return seen, complete
}

func TestOnlyWhatHasChangedIsReadAgain(t *testing.T) {
	all := []string{"/a/1", "/a/2", "/b/1"}
	for _, c := range []struct {
		changes model.Changes
		want    []string
	}{
		{model.Changes{Woken: true}, nil},
		{model.Changes{Paths: []string{"/a/2", "/c"}}, all[1:2]},
		{model.Changes{Folders: []string{"/a"}}, all[:2]},
		{model.Changes{Lost: true}, all},
	} {
		v := newView()
		v.look(all...)
		v.Forget(c.changes)
		if v.look(all...); !slices.Equal(v.reads, c.want) {
			t.Errorf("%+v: it read %q", c.changes, v.reads)
		}
	}
}

func TestForgetTypeLeavesOtherTypes(t *testing.T) {
	v := newView()
	v.look("a")
	ForgetType[int](v.Cache)
	v.look("a")
	before := len(v.reads)
	ForgetType[string](v.Cache)
	v.look("a")
	if before != 0 || len(v.reads) != 1 {
		t.Errorf("it read %d times, and then %d", before, len(v.reads))
	}
}

func TestTheWatchlistIsWhatIsStillReliedOn(t *testing.T) {
	v, life := newView(), consent.LifeRunning
	process := func(pid int) consent.Process { return consent.Process{PID: pid, Life: life} }
	v.Pass(time.Now(), func() {
		_, _ = Growing(v.Cache, "log", v.read)
		_, _ = Folder(v.Cache, "dir", v.read)
		_, _ = Unwatched(v.Cache, "scan", v.read)
		Process(v.Cache, 7, process)
	})
	if list := v.Watchlist(); !slices.Equal(list.Files, []string{"log"}) || !slices.Equal(list.Folders, []string{"dir"}) || !slices.Equal(list.PIDs, []int{7}) {
		t.Errorf("got %+v", list)
	}
	if !v.OnlyGrowth(model.Changes{Paths: []string{"log"}}) || v.OnlyGrowth(model.Changes{Paths: []string{"log", "dir"}}) || v.OnlyGrowth(model.Changes{Lost: true}) {
		t.Error("growth is not told from other changes")
	}
	life = consent.LifeGone
	v.Forget(model.Changes{Paths: []string{"log"}, Exited: []int{7}})
	v.Pass(time.Now(), func() { Process(v.Cache, 7, process) })
	if list := v.Watchlist(); len(list.Files)+len(list.PIDs) > 0 || len(list.Folders) != 1 {
		t.Errorf("got %+v", list)
	}
}

func TestASlowReadGivesItsOldValueUntilItIsOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newView()
		want := func(seen string, overdue ...string) {
			t.Helper()
			if got, complete := v.look("a"); got != seen || !complete || !slices.Equal(v.Overdue(), overdue) {
				t.Errorf("got %q, %t and %q; want %q", got, complete, v.Overdue(), seen)
			}
		}
		v.content["a"] = "old"
		want("old")
		v.hung["a"] = make(chan struct{})
		v.Forget(model.Changes{Paths: []string{"a"}})
		want("old")
		<-v.woken
		want("?", "a")
		close(v.hung["a"])
		<-v.woken
		want("late")
	})
}

func TestAPassWithoutAFirstValueIsIncompleteUnlessThatIsOptional(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newView()
		v.hung["a"] = make(chan struct{})
		defer close(v.hung["a"])
		optional := func() { v.Optional(func() { _, _ = File(v.Cache, "a", v.read) }) }
		if _, complete := v.look("a"); complete || !v.Pass(time.Now(), optional) || len(v.Watchlist().Files) > 0 {
			t.Error("only the optional pass may be complete, and a path that hangs must not be watched")
		}
		<-v.woken
		v.Pass(time.Now(), optional)
		if len(v.Overdue()) > 0 {
			t.Errorf("%q is listed", v.Overdue())
		}
	})
}

func TestSlowReadsShareOneDeadlineAndAreNotAwaitedTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, reads, began := make(chan struct{}), &Reads{}, time.Now()
		reads.Reach = func(string) { <-gate }
		c, paths := New(reads, began), []string{"a", "b", "c", "d"}
		c.Gather(func() {
			for _, path := range paths {
				_, _ = File(c, path, upper)
			}
		})
		_, err := Within(reads, "a", func() (int, error) { return 1, nil })
		if took := time.Since(began); took < Deadline || took > Deadline*3/2 || !slices.Equal(c.Overdue(), paths) || !errors.Is(err, ErrOverdue) {
			t.Errorf("after %v: %q, and %v", took, c.Overdue(), err)
		}
		close(gate)
		synctest.Wait()
		if n, err := Within(reads, "a", func() (int, error) { return 1, nil }); n != 1 || err != nil {
			t.Errorf("once it answers: got %d, %v", n, err)
		}
	})
}

func TestADerivedValueLastsUntilItsEvidenceChanges(t *testing.T) {
	v, now, holds, computed := newView(), time.Now(), true, 0
	due := now.Add(time.Hour)
	inner := func() string {
		value, _ := File(v.Cache, "a", v.read)
		v.DueAt(due)
		v.DependOn(func() bool { return holds })
		return value
	}
	outer := func() string {
		computed++
		return Derive(v.Cache, "inner", inner)
	}
	want := func(why string, times int) {
		t.Helper()
		var got string
		v.Pass(now, func() { got = Derive(v.Cache, "outer", outer) })
		v.Watchlist()
		if got != v.content["a"] || computed != times || v.Due().IsZero() == now.Before(due) {
			t.Fatalf("%s: got %q, computed %d times, due at %v", why, got, computed, v.Due())
		}
	}
	want("at first", 1)
	v.Forget(model.Changes{Paths: []string{"b"}})
	want("after another file's change", 1)
	v.content["a"] = "new"
	v.Forget(model.Changes{Paths: []string{"a"}})
	want("after its file's change", 2)
	holds = false
	want("when its condition fails", 3)
	holds, now = true, due
	want("when it is due", 4)
	v.Pass(now, func() {})
	v.Watchlist()
	want("after a pass without it", 5)
}

func TestARepeatedPassDerivesAnewInACacheThatIsNotLive(t *testing.T) {
	c, computed := newCache(), 0
	c.Gather(func() {
		if Derive(c, "key", func() int { computed++; return computed }) == 1 {
			c.Repeat()
		}
	})
	if computed != 2 {
		t.Errorf("it was computed %d times", computed)
	}
}
