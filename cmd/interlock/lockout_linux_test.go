package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
)

func ownerOf(t *testing.T, path string) uint32 {
	t.Helper()
	info, err := os.Lstat(path)
	testrig.Must(t, err)
	return info.Sys().(*syscall.Stat_t).Uid
}

// rootsFiles lists what belongs to root in a home.
func rootsFiles(h *testrig.Home) (paths []string) {
	testrig.Must(h.T, filepath.WalkDir(h.Dir, func(path string, _ fs.DirEntry, err error) error {
		if info, statErr := os.Lstat(path); statErr == nil && info.Sys().(*syscall.Stat_t).Uid == 0 {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestRootLeavesWhatItMakesToTheHomesOwner(t *testing.T) {
	t.Parallel()
	testrig.NeedRoot(t, "to act as sudo -E does")
	root := testrig.NewHome(t)
	c := &hooked{chat: &chat{Home: root, agent: root.Agent("web", "src/web")}}
	c.add(c.path(), typedRecord+strings.Repeat(c.record(), 5000))
	user := root.Unprivileged()

	root.Run("guard", "install", "--agent", "claude", "--agent", "gemini")
	c.want("", c.call())
	keeper := root.Start("daemon")
	keeper.Await("capture is")
	for _, command := range []string{"capture pause", "halt web", "disarm web", "hook run -- true", "ack --all", "lockdown", "status"} {
		root.As(c.agent).Try(strings.Fields(command)...)
	}
	keeper.Signal(syscall.SIGKILL)
	keeper.Wait()
	if left := rootsFiles(root); len(left) > 0 || !root.Exists(root.Place().StateDir+"/summaries") {
		t.Errorf("root has kept %q", left)
	}
	for _, command := range []string{"lockdown --release", "resume web", "capture resume", "arm web", "guard uninstall"} {
		if output := user.Run(strings.Fields(command)...); strings.Contains(output, "denied") {
			t.Errorf("%s said %q", command, output)
		}
	}
}

func TestRootGivesAwayNothingThatALinkLeadsTo(t *testing.T) {
	t.Parallel()
	testrig.NeedRoot(t, "to act as sudo -E does")
	root := testrig.NewHome(t)
	root.Run("capture", "pause")
	root.Unprivileged()
	state, secret, folder := root.Place().StateDir, root.Write("roots/secret", ""), root.Path("roots")
	for _, name := range []string{"audit.jsonl", "audit.lock", "holds"} {
		testrig.Must(t, os.RemoveAll(state+"/"+name))
	}
	testrig.Must(t, os.Link(secret, state+"/audit.jsonl"))
	testrig.Must(t, os.Symlink(secret, state+"/audit.lock"))
	testrig.Must(t, os.Symlink(folder, state+"/holds"))
	root.Run("capture", "pause")
	for _, path := range []string{secret, folder, folder + "/manual.json"} {
		if ownerOf(t, path) != 0 {
			t.Errorf("%s was given away", path)
		}
	}
}

func TestStateThatBelongsToRootIsNamedAndLetsTheGuardBeRemoved(t *testing.T) {
	t.Parallel()
	testrig.NeedRoot(t, "to make folders that a user cannot read")
	for _, taken := range []string{".local", "holds", "halts"} {
		t.Run(taken, func(t *testing.T) {
			t.Parallel()
			root := testrig.NewHome(t)
			c := newHooked(root, root.Agent("web", "src/web"))
			for _, command := range []string{"capture pause", "halt web", "resume web"} {
				root.Run(strings.Fields(command)...)
			}
			c.Home = root.Unprivileged()
			folder, mend := root.Place().StateDir+"/"+taken, root.Path(".local/state/interlock")
			if taken == ".local" {
				folder, mend = root.Path(taken), root.Path(taken)
			}
			testrig.Must(t, os.Chown(folder, 0, 0))
			advice := []string{folder + " belongs to another user", "sudo chown -R", mend + "`"}

			notice := c.typePrompt()
			wantText(t, notice, advice...)
			wantText(t, c.Exits(1, "resume", "web"), advice...)
			wantText(t, c.Exits(1, "doctor"), advice...)
			if codes := testrig.Codes(c.Status()); !slices.Contains(codes, model.StateUnreadable.Code) || strings.Contains(notice, "there is a lockdown") {
				t.Errorf("got the problems %v, and the notice %q", codes, notice)
			}
			held := c.call()
			wantText(t, c.Run("guard", "uninstall"), append(advice, "removed the guard")...)
			testrig.Must(t, os.Chown(folder, testrig.Nobody, testrig.Nobody))
			c.want("", held)
		})
	}
}

func TestAnAgentWithoutHomeIsGuardedInTheAccountsHome(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, autoMode)
	g.Cover("/etc/passwd", fmt.Sprintf("root:x:0:0::%s:/bin/sh\n", g.Dir))
	g.Cover("/etc/nsswitch.conf", "passwd: files\n")
	withHome, without := g.Home, *g.Home
	without.Env = slices.DeleteFunc(slices.Clone(without.Env), func(pair string) bool { return strings.HasPrefix(pair, "HOME=") })
	g.Home = &without
	c := g.session("web")
	g.finish(c, "", "typed")
	withHome.Run("halt", "web")
	c.Type(g.touch("halted"))
	without.Run("status")
	g.Home = withHome
	g.awaitHeld(c)
	without.Run("resume", "web")
	g.awaitMark("halted")
}
