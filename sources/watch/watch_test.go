package watch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/platform"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// follower uses a Watcher as the core does, and reads path whenever told to.
type follower struct {
	*Watcher
	t       *testing.T
	list    model.Watchlist
	path    string
	content string
}

func follow(t *testing.T, path string, list model.Watchlist) *follower {
	f := &follower{Watcher: New(), t: t, list: list, path: path}
	t.Cleanup(f.Close)
	must(t, f.Watch(list))
	f.Take()
	return f
}

func (f *follower) until(what string, ok func(model.Changes) bool) {
	f.t.Helper()
	for {
		select {
		case <-f.Ready():
		case <-time.After(30 * time.Second):
			f.t.Fatalf("gave up waiting for %s", what)
		}
		c := f.Take()
		if slices.Contains(c.Paths, f.path) || slices.Contains(c.Folders, filepath.Dir(f.path)) {
			data, _ := os.ReadFile(f.path)
			f.content = string(data)
		}
		must(f.t, f.Watch(f.list))
		if ok(c) {
			return
		}
	}
}

func (f *follower) sees(content string) {
	f.t.Helper()
	f.until(strconv.Quote(content), func(model.Changes) bool { return f.content == content })
}

func write(t *testing.T, path, content string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestLookingNoticesWhatEventsDo(t *testing.T) {
	defer func(was bool) { platform.IsMacOS = was }(platform.IsMacOS)
	platform.IsMacOS = true
	t.Run("folders", TestFoldersMayAppearVanishAndBeSwapped)
	t.Run("a link", TestALinkedFileIsFollowed)
	t.Run("its target", TestALinkIsFollowedWhileItsTargetComesAndGoes)
}

func TestFoldersMayAppearVanishAndBeSwapped(t *testing.T) {
	for _, whole := range []bool{false, true} {
		top := t.TempDir()
		path := top + "/a/b/c/file"
		list := model.Watchlist{Files: []string{path}}
		if whole {
			list = model.Watchlist{Folders: []string{filepath.Dir(path)}}
		}
		f := follow(t, path, list)
		write(t, path, "appeared")
		f.sees("appeared")
		must(t, os.RemoveAll(top+"/a"))
		f.sees("")
		write(t, path, "again")
		f.sees("again")

		write(t, top+"/new/b/c/file", "swapped")
		must(t, os.Rename(top+"/a", top+"/old"))
		must(t, os.Rename(top+"/new", top+"/a"))
		f.sees("swapped")
		write(t, path, "in the new folder")
		f.sees("in the new folder")

		must(t, os.RemoveAll(top+"/a"))
		must(t, os.Symlink("old", top+"/a"))
		f.sees("again")
		write(t, top+"/old/b/c/file", "through a link")
		f.sees("through a link")
	}
}

func TestALinkedFileIsFollowed(t *testing.T) {
	top := t.TempDir()
	write(t, top+"/dotfiles/config", "one")
	must(t, os.Symlink("dotfiles/config", top+"/config"))
	f := follow(t, top+"/config", model.Watchlist{Files: []string{top + "/config"}})
	write(t, top+"/dotfiles/config", "two")
	f.sees("two")
}

func TestAnExitIsReported(t *testing.T) {
	cmd := exec.Command("sleep", "1000")
	must(t, cmd.Start())
	f := follow(t, "", model.Watchlist{PIDs: []int{cmd.Process.Pid}})
	must(t, cmd.Process.Kill())
	f.until("the exit", func(c model.Changes) bool { return slices.Contains(c.Exited, cmd.Process.Pid) })
	_ = cmd.Wait()
}

func TestAnOverflowIsReportedAndWatchingGoesOn(t *testing.T) {
	limit, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	events, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	must(t, err)
	top := t.TempDir()
	f := follow(t, top+"/file", model.Watchlist{Folders: []string{top}})
	var two [2]*os.File // the kernel merges equal events that follow each other
	for i := range two {
		two[i], err = os.Create(fmt.Sprint(top, "/", i))
		must(t, err)
		defer two[i].Close()
	}
	f.mu.Lock() // a reader that falls behind
	for i := range events + 8192 {
		_, _ = two[i%2].WriteAt([]byte("x"), 0)
	}
	f.mu.Unlock()
	f.until("the overflow", func(c model.Changes) bool { return c.Lost })
	write(t, top+"/file", "after")
	f.sees("after")
}

func TestALinkIsFollowedWhileItsTargetComesAndGoes(t *testing.T) {
	for _, link := range []string{"pad", "pad/sessions/file"} {
		top := t.TempDir()
		path, target := top+"/home/pad/sessions/file", top+"/disk/pad/sessions/file"
		must(t, os.MkdirAll(filepath.Dir(top+"/home/"+link), 0o700))
		must(t, os.Symlink("disk", top+"/hop"))
		must(t, os.Symlink(top+"/hop/"+link, top+"/home/"+link))
		f := follow(t, path, model.Watchlist{Files: []string{path}})
		for _, gone := range []string{"/disk/pad", "/disk", "/disk/pad/sessions/file"} {
			write(t, target, gone)
			f.sees(gone)
			must(t, os.RemoveAll(top+gone))
			f.sees("")
		}
	}
}
