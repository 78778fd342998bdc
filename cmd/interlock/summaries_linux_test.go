package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model/verdict"
)

func TestALongTranscriptIsSummarisedOnceAndNeverTrustedBlindly(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	agents := crowd(h, nil, 2)
	talk(h, agents[:1], 1e6)
	saved := func() []string {
		paths, _ := filepath.Glob(filepath.Join(h.Place().StateDir, "summaries", "*"))
		return paths
	}
	want := h.Run("--read-only", "hook", "list", "--json")
	if len(saved()) > 0 {
		t.Fatal("a read-only run has saved a summary")
	}
	// savesAnew runs a program, which must say the same whatever it finds.
	var last os.FileInfo
	savesAnew := func(program string) bool {
		t.Helper()
		got, err := h.Program(program, "hook", "list", "--json").Output()
		if err != nil || string(got) != want || len(saved()) != 1 {
			t.Fatalf("%v, with %v: got %s, want %s", err, saved(), got, want)
		}
		before := last
		last, err = os.Stat(saved()[0])
		testrig.Must(t, err)
		return before == nil || !os.SameFile(before, last)
	}
	ours := testrig.Binary(t)
	if !savesAnew(ours) || savesAnew(ours) || last.Mode().Perm() != 0o600 || strings.Contains(h.Read(saved()[0]), "inbox") {
		t.Fatalf("it was not saved exactly once, in private and without text: %v", last.Mode())
	}
	h.Write(saved()[0], strings.Replace(h.Read(saved()[0]), "exited", "exiled", 1))
	if !savesAnew(ours) {
		t.Error("a damaged summary was kept")
	}
	other := h.Write("other-version", h.Read(ours))
	testrig.Must(t, os.Chmod(other, 0o700))
	testrig.Until(t, "the copy to be runnable", func() bool { return h.Program(other, "version").Run() == nil }) // A parallel fork may hold it open.
	if !savesAnew(other) || !savesAnew(ours) {
		t.Error("the summary of another build was kept")
	}

	c := &chat{Home: h, agent: agents[0]}
	c.add(c.path(), c.tool(saysMute))
	if got := h.Status().Hooks[0]; got.Verdict != verdict.Mute || len(got.Recent) != verdict.History {
		t.Errorf("after a new run: %+v", got)
	}
}
