package summaries

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnyDamageIsNoticed(t *testing.T) {
	s := Store{StateDir: t.TempDir()}
	must(t, s.Save("a", []byte("summary")))
	whole, err := os.ReadFile(s.path("a"))
	must(t, err)
	if got := string(s.Load("a")); got != "summary" {
		t.Fatalf("got %q", got)
	}
	must(t, os.WriteFile(s.path("b"), whole, 0o600))
	if s.Load("b") != nil {
		t.Error("the summary of another transcript was taken")
	}
	for i := range whole {
		flipped := []byte(string(whole))
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			must(t, os.WriteFile(s.path("a"), damaged, 0o600))
			if s.Load("a") != nil {
				t.Fatalf("%q was taken", damaged)
			}
		}
	}
}

func TestTheFolderIsBounded(t *testing.T) {
	s := Store{StateDir: t.TempDir()}
	must(t, s.Save("huge", make([]byte, maxSize+1)))
	must(t, s.Save("old", []byte("x")))
	must(t, os.Chtimes(s.path("old"), time.Time{}, time.Now().Add(-2*maxAge)))
	must(t, s.Save("new", []byte("x")))
	if s.Load("huge") != nil || s.Load("old") != nil {
		t.Error("a huge or an old summary was kept")
	}
	for i := range maxFiles + 5 {
		must(t, s.Save(fmt.Sprint(i), []byte("x")))
	}
	if files, _ := os.ReadDir(s.dir()); len(files) != maxFiles || s.Load(fmt.Sprint(maxFiles+4)) == nil {
		t.Errorf("%d files are left", len(files))
	}
}
