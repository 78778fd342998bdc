package claude

import (
	"testing"

	"interlock/sources/internal/file"
)

func TestRealEntriesAreUnderstood(t *testing.T) {
	paths, err := file.PIDFiles("testdata/sessions")
	if err != nil || len(paths) != 3 {
		t.Fatal(paths, err)
	}
	for _, path := range paths {
		if e, err := ReadEntry(path); err != nil || e.ProcStart == "" || e.Socket == "" || e.Profile != "testdata" {
			t.Errorf("%+v, %v", e, err)
		}
	}
	e, _ := ReadEntry("testdata/sessions/5350.json")
	if e.Name != "proj1-91" || e.WaitingFor != "permission prompt" || e.Tmux != "s1:@1.%1" {
		t.Errorf("got %+v", e)
	}
}
