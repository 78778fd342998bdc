package hookruns

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"interlock/model/verdict"
	"interlock/statefiles/internal/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func record(name string, pid int, ending verdict.Ending) verdict.Record {
	line := verdict.Line{Word: verdict.Mute, Reason: strings.Repeat("r", verdict.ReasonLimit), Count: 1}
	return verdict.Record{Session: "s", Name: name, PID: pid, Run: verdict.Run{At: time.Now(), Ending: ending, Line: line}}
}

func TestParallelHooksLoseNothingAndStayBounded(t *testing.T) {
	s := Store{t.TempDir()}
	must(t, s.Append(record("rare", -1, verdict.Running)))
	var wg sync.WaitGroup
	for hook := range 4 {
		wg.Go(func() {
			for i := range 100 {
				for _, ending := range []verdict.Ending{verdict.Running, verdict.Exited} {
					if err := s.Append(record(fmt.Sprint("busy", hook), hook*1000+i, ending)); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	wg.Wait()
	runs, err := s.Read(s.Path("s"))
	must(t, err)
	if len(runs) != 1+4*verdict.History || runs[0].Name != "rare" {
		t.Fatalf("%d runs, the first of %s", len(runs), runs[0].Name)
	}
	for _, r := range runs[1:] {
		if r.Ending != verdict.Exited || r.PID%1000 < 100-verdict.History {
			t.Errorf("kept %d, %s", r.PID, r.Ending)
		}
	}
	if info, _ := os.Stat(s.Path("s")); info.Size() > maxSize+2048 || info.Mode().Perm() != 0o600 {
		t.Errorf("the file has %d bytes and mode %v", info.Size(), info.Mode())
	}
}

func TestATornLineIsReportedAndCostsNoOther(t *testing.T) {
	s := Store{t.TempDir()}
	must(t, disk.MakeDir(s.Folder()))
	must(t, os.WriteFile(s.Path("s"), []byte(`{"version":1,"ev`), 0o600))
	must(t, s.Append(record("a", 1, verdict.Exited)))
	if runs, err := s.Read(s.Path("s")); len(runs) != 1 || err == nil {
		t.Errorf("%d runs and %v", len(runs), err)
	}
}

func TestAHeldLockStopsNoRecord(t *testing.T) {
	s := Store{t.TempDir()}
	unlock, err := disk.LockDir(s.Folder(), 0)
	must(t, err)
	defer unlock()
	must(t, s.Append(record("a", 1, verdict.Exited)))
	if runs, _ := s.Read(s.Path("s")); len(runs) != 1 {
		t.Errorf("%d runs", len(runs))
	}
}

func TestOldSessionsArePruned(t *testing.T) {
	s, old := Store{t.TempDir()}, time.Now().Add(-2*keptFor)
	must(t, disk.MakeDir(s.Folder()))
	for i := range keptFiles + 10 {
		must(t, os.WriteFile(s.Path(fmt.Sprint(i)), nil, 0o600))
		must(t, os.Chtimes(s.Path(fmt.Sprint(i)), old, old))
	}
	must(t, s.Append(record("a", 1, verdict.Exited)))
	paths, _ := s.List()
	if runs, _ := s.Read(s.Path("s")); len(paths) != keptFiles || len(runs) != 1 {
		t.Errorf("%d files, %d runs", len(paths), len(runs))
	}
}
