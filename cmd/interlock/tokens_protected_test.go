package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model/consent"
)

func setToken(h *testrig.Home, path, payload string) *exec.Cmd {
	cmd := h.Command("token", "set", path, "--ttl", "1h")
	cmd.Stdin = strings.NewReader(payload)
	return cmd
}

func TestOneOfFiftyConsumersSucceeds(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, h *testrig.Home, enter func(...string) *testrig.Home) {
		h.Config(ownKind)
		path := h.Write("p/.claude/deploy.json", "{}")
		user := enter(h.Path("p/.claude"))
		forbidReshaping(t, h, h.Path("p/.claude"))
		if p := user.Background(setToken(user, path, `{"code":"ZZ"}`)); p.Wait() != 0 {
			t.Fatal(p.Output())
		}
		// All wait for the end of one pipe, and so start together.
		gate, open, err := os.Pipe()
		testrig.Must(t, err)
		defer gate.Close()
		var consumers []*testrig.Process
		for range 50 {
			cmd := user.Program("sh", "-c", `read go; exec interlock token consume "$0"`, path)
			cmd.Stdin = gate
			consumers = append(consumers, user.Background(cmd))
		}
		open.Close()
		ends := map[int]int{}
		for _, p := range consumers {
			ends[p.Wait()]++
		}
		if ends[0] != 1 || ends[1] != 49 {
			t.Errorf("the exit statuses were %v", ends)
		}
		wantStates(t, user, "p", "emp")
	})
}

func TestRootProtectsAFolderAndThePrintedCommandMendsIt(t *testing.T) {
	t.Parallel()
	testrig.NeedRoot(t, "to protect a folder")
	const project = "it's $(touch pwned); a"
	h, root := testrig.NewHome(t), testrig.NewHome(t)
	h.Config(ownKind)
	h.Write(project+"/README", "")
	user, dir := h.Unprivileged(), h.Path(project+"/.claude")
	if wantText(t, user.Exits(1, "token", "init", "--protect", project), "only root"); h.Exists(dir) {
		t.Error("a refused init left a folder")
	}
	root.Run("token", "init", "--protect", dir)
	testrig.Must(t, os.Remove(dir+"/"+commitFile))
	testrig.Must(t, os.Remove(dir+"/hotfix-approval-token.json"))
	s := wantStates(t, user, project, "mis emp mis emp emp emp emp mis")
	wantText(t, s.TokenFolders[0].Protection(), "protected (root, 1755)")
	wantText(t, user.Exits(1, "token", "init", project), "Run `sudo ")
	if !slices.Equal(testrig.Codes(s), []string{"missing-token-file"}) {
		t.Fatalf("the problems are %v", s.Problems)
	}
	wantText(t, s.Problems[0].Message, commitFile+" and 1 other file")

	mend := strings.TrimPrefix(strings.Split(s.Problems[0].Message, "`")[1], "sudo ")
	if output, err := root.Program("sh", "-c", mend).CombinedOutput(); err != nil || root.Exists("pwned") {
		t.Fatalf("%s: %v\n%s", mend, err, output)
	}
	if p := user.Background(setToken(user, dir+"/deploy.json", "{}")); p.Wait() != 0 {
		t.Error(p.Output())
	}
	if s = wantStates(t, user, project, "emp emp emp emp emp emp emp act"); len(s.Problems) > 0 {
		t.Errorf("the problems are %v", s.Problems)
	}
}

func TestNoMendNamesAFolderThatCannotBeShown(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Write("a\nb/.claude/"+commitFile, "{}")
	user := h.Unprivileged()
	protect(t, h.Path("a\nb/.claude"))
	wantText(t, user.Run("token", "list", "a\nb"), "`sudo interlock token init .` in that project")
}

func TestProtectWaitsForEveryFile(t *testing.T) {
	t.Parallel()
	testrig.NeedRoot(t, "to protect a folder")
	h := testrig.NewHome(t)
	h.Write("p/.claude/"+commitFile+"/inside", "")
	wantText(t, h.Exits(1, "token", "init", "--protect", "p"), "it is a folder", "was not made protected")
	wantText(t, h.Run("token", "list", "p"), "unprotected (root, 0700)")
}

func TestWhatCannotBeClearedIsAFailure(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(`tokens.folders = ["~/shut", "~/stuck"]`)
	shut, stuck := plant(t, h, "active", "shut"), plant(t, h, "active", "stuck")
	user := h.Unprivileged()
	testrig.Must(t, os.Chmod(stuck+"/"+commitFile, 0o400))
	testrig.Must(t, os.Chmod(shut, 0))
	t.Cleanup(func() { _ = os.Chmod(shut, 0o700) })
	wantText(t, user.Exits(1, "token", "clear", "--all"), "may hold tokens", commitFile+" could not be written: permission denied")
	wantStates(t, user, stuck, "act emp emp emp act act act")
	if codes := testrig.Codes(user.Status()); !slices.Equal(codes, []string{"token-folder-failing"}) {
		t.Errorf("the problems are %v", codes)
	}
}

func TestDisarmOverwritesInAProtectedArmFolder(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("api")
	api := h.Agent("api", "api")
	h.Run("arm", "api")
	user := h.Unprivileged()
	protect(t, h.Path(".pad/sessions"))
	forbidReshaping(t, h, h.Path(".pad/sessions"))
	user.As(api).Run("should-arm")
	user.Run("disarm", "api")
	user.As(api).Exits(1, "should-arm")
	if row := testrig.Session(user.Status(), "api"); row.Consent != consent.Disarmed {
		t.Errorf("got %+v", row)
	}
}
