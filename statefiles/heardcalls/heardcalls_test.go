package heardcalls

import (
	"fmt"
	"os"
	"testing"
	"time"

	"interlock/model/guard"
)

func TestOnlyAWholeRecordProvesThatACallWasMissed(t *testing.T) {
	store, now := Store{StateDir: t.TempDir()}, time.Now().Add(time.Second)
	wantMissed := func(want bool, id string, at time.Time) {
		t.Helper()
		if got := store.Read("../web").Missed(id, at); got != want {
			t.Errorf("got %t for %s", got, id)
		}
	}
	wantMissed(false, "before the records begin", now)
	store.Begin()
	wantMissed(true, "with no file", now)
	err := store.Update("../web", func(h *guard.Heard) {
		h.Settled = guard.Process{PID: 7, Start: "123"}
		h.Hear("heard", 8, now)
	})
	if got := store.Read("../web"); err != nil || got.Settled != (guard.Process{PID: 7, Start: "123"}) || got.LatestPID != 8 {
		t.Fatalf("got %+v, %v", got, err)
	}
	wantMissed(false, "heard", now.Add(time.Hour))
	wantMissed(false, "earlier", now.Add(-time.Millisecond))
	wantMissed(true, "later", now.Add(time.Millisecond))
	if err := os.Truncate(store.Path("../web"), 0); err != nil {
		t.Fatal(err)
	}
	wantMissed(false, "on a full disk", now.Add(time.Hour))
}

func TestRecordsThatAreDroppedProveNothing(t *testing.T) {
	store, long := Store{StateDir: t.TempDir()}, time.Now().Add(-time.Hour)
	store.Begin()
	for i := range mostFiles {
		path := store.Path(fmt.Sprint(i))
		if os.WriteFile(path, nil, 0o600) != nil || os.Chtimes(path, long, long) != nil || os.Chtimes(store.since(), long, long) != nil {
			t.Fatal("the records cannot be made")
		}
	}
	store.Begin()
	left, _ := os.ReadDir(store.folder())
	if heard := store.Read("dropped"); len(left) > mostFiles/2 || heard.Since.IsZero() || heard.Missed("call", long.Add(time.Minute)) {
		t.Errorf("%d files are left, since %v", len(left), heard.Since)
	}
}
