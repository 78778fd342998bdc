package git_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model/evidence"
	"interlock/sources/git"
)

func TestAWorktreeNamesItsRepository(t *testing.T) {
	testrig.Need(t, "git")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testrig.Must(t, err)
	setUp := exec.Command("sh", "-ec", `git init -q -b main shop; git -C shop -c user.name=a -c user.email=a commit -q --allow-empty -m a
		git -C shop worktree add -q -b fix ../t1; git clone -q --bare shop bare.git; git -C bare.git worktree add -q -b other ../t2; mkdir t1/deep`)
	setUp.Dir, setUp.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	testrig.Must(t, setUp.Run())
	for folder, want := range map[string][2]string{"shop": {"main", ""}, "t1/deep": {"fix", dir + "/shop"}, "t2": {"other", dir + "/bare"}} {
		cache, path := evidence.New(&evidence.Reads{}, time.Now()), filepath.Join(dir, folder)
		if got := [2]string{git.Branch(cache, path), git.Repository(cache, path)}; got != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
		}
	}
}
