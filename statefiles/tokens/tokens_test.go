package tokens_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model/token"
	"interlock/statefiles/internal/disk"
	"interlock/statefiles/tokens"
)

// approvals makes an approvals file that holds "old".
func approvals(t *testing.T) (string, token.Kind) {
	t.Helper()
	table, _ := token.Table(nil)
	path := filepath.Join(t.TempDir(), table[3].File)
	testrig.Must(t, os.WriteFile(path, []byte("old"), 0o600))
	return path, table[3]
}

// writing is an edit that calls during, under the locks, and writes "new".
func writing(urgent bool, during func()) token.Edit {
	return token.Edit{Urgent: urgent, Values: func([]byte, string) ([][]byte, error) {
		during()
		return [][]byte{[]byte("new")}, nil
	}}
}

func content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestEditHoldsTheLockFileAndBreaksAStaleOne(t *testing.T) {
	path, kind := approvals(t)
	testrig.Must(t, os.WriteFile(path+".lock", []byte("4242"), 0o600))
	testrig.Must(t, os.Chtimes(path+".lock", time.Time{}, time.Now().Add(-11*time.Second)))
	var holder string
	unlocked, err := tokens.Store{}.Edit(path, kind, writing(false, func() { holder = content(path + ".lock") }))
	if _, gone := os.Lstat(path + ".lock"); unlocked != nil || err != nil || holder != fmt.Sprint(os.Getpid()) || gone == nil {
		t.Errorf("got %v and %v, with the lock held by %q and then %v", unlocked, err, holder, gone)
	}
}

func TestOnlyAnUrgentEditPassesAHeldLock(t *testing.T) {
	holders := map[string]func(*testing.T, string){
		"GENTYR's": func(t *testing.T, path string) {
			testrig.Must(t, os.WriteFile(path+".lock", []byte("4242"), 0o600))
			t.Cleanup(func() {
				if content(path+".lock") != "4242" {
					t.Error("the lock was broken")
				}
			})
		},
		"ours": func(t *testing.T, path string) {
			f, err := disk.OpenSole(path, os.O_RDWR)
			testrig.Must(t, err)
			testrig.Must(t, f.Lock())
			t.Cleanup(func() { f.Close() })
		},
	}
	for name, hold := range holders {
		for urgent, want := range map[bool]string{true: "new", false: "old"} {
			t.Run(fmt.Sprint(name, urgent), func(t *testing.T) {
				t.Parallel()
				path, kind := approvals(t)
				hold(t, path)
				unlocked, err := tokens.Store{}.Edit(path, kind, writing(urgent, func() {}))
				if content(path) != want || errors.Is(unlocked, disk.ErrBusy) != urgent || errors.Is(err, disk.ErrBusy) == urgent {
					t.Errorf("got %q, %v and %v", content(path), unlocked, err)
				}
			})
		}
	}
}

func TestEditOfAFileThatWasReplacedMeanwhileFails(t *testing.T) {
	path, kind := approvals(t)
	_, err := tokens.Store{}.Edit(path, kind, writing(true, func() {
		testrig.Must(t, disk.Replace(path, "rival", []byte("new"), nil))
		testrig.Must(t, disk.Replace(path+".lock", "rival", []byte("4242"), nil))
	}))
	if err == nil || content(path+".lock") != "4242" {
		t.Errorf("got %v, and the rival's lock holds %q", err, content(path+".lock"))
	}
}

func TestIgnoreAddsOnlyWhatIsLacking(t *testing.T) {
	for old, want := range map[string]string{
		"": "a\nb\n", "x": "x\na\nb\n", "\ufeff/a\r\n": "\ufeff/a\r\nb\r\n", "b\na": "b\na", "#a\nb\n": "#a\nb\na\n",
	} {
		path := filepath.Join(t.TempDir(), ".gitignore")
		testrig.Must(t, os.WriteFile(path, []byte(old), 0o600))
		if _, err := (tokens.Store{}).Ignore(path, []string{"a", "b"}); err != nil || content(path) != want {
			t.Errorf("%q became %q (%v)", old, content(path), err)
		}
	}
}

func TestReaderRacingTheWriterSeesNoAlteredToken(t *testing.T) {
	path, _ := approvals(t)
	issued := func(letter string, n int) []byte { return []byte(`{"code":"` + strings.Repeat(letter, n) + `"}`) }
	values := [][]byte{[]byte("{}"), issued("a", 6000), []byte("{}"), issued("b", 300)}
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 100 && err == nil; i++ {
			_, err = tokens.Store{}.Edit(path, token.Kind{}, token.Edit{Values: func([]byte, string) ([][]byte, error) { return values, nil }})
		}
		done <- err
	}()
	f, err := os.Open(path)
	testrig.Must(t, err)
	defer f.Close()
	for buf, finished := make([]byte, 8192), false; !finished; {
		finished = len(done) > 0
		n, _ := f.ReadAt(buf, 0)
		seen := bytes.TrimRight(buf[:n], "\n")
		whole := bytes.Equal(seen, values[0]) || bytes.Equal(seen, values[1]) || bytes.Equal(seen, values[3])
		if !whole && (finished || json.Valid(seen)) {
			t.Errorf("a reader saw %q", seen)
		}
	}
	testrig.Must(t, <-done)
}
