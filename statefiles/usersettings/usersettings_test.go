package usersettings

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnEditMadeMeanwhileIsKept(t *testing.T) {
	for _, exists := range []bool{true, false} {
		path, want := filepath.Join(t.TempDir(), "settings.json"), "theirs ours"
		if exists {
			if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		first := true
		_, err := Editor{}.Edit(path, false, func(old []byte) (_ []byte, err error) {
			if first {
				first, err = false, os.WriteFile(path, []byte("theirs"), 0o600)
			}
			return []byte(string(old) + " ours"), err
		})
		left, _ := os.ReadDir(filepath.Dir(path))
		if got, _ := os.ReadFile(path); err != nil || string(got) != want || len(left) != 1 {
			t.Errorf("got %q and the files %v (%v)", got, left, err)
		}
	}
}
