package gitdir

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"interlock/model/evidence"
)

func TestAFolderLeadsToItsTopAndItsMainCheckout(t *testing.T) {
	root := t.TempDir()
	for path, content := range map[string]string{
		"main/.git/HEAD": "", "main/module/.git": "gitdir: ../.git/modules/module\n", "junk/.git": "/a/.git/worktrees/b",
		"tree/.git": "gitdir: " + root + "/main/.git/worktrees/tree\r\n", "near/.git": "gitdir: ../main/.git/worktrees/near",
		"tree/module/.git": "gitdir: ../../main/.git/worktrees/tree/modules/module",
	} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700) // The write reports a failure.
		if err := os.WriteFile(filepath.Join(root, path), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cache := evidence.New(&evidence.Reads{}, time.Now())
	for dir, want := range map[string]string{"main": "main", "main/module": "main/module", "junk": "junk", "tree": "main", "near": "main", "tree/module": "main"} {
		top, err := Top(cache, filepath.Join(root, dir, "a/b"), ".git")
		main, isSubmodule := MainCheckout(cache, top)
		if err != nil || top != filepath.Join(root, dir) || main != filepath.Join(root, want) || isSubmodule != (dir == "tree/module") {
			t.Errorf("%s: got %s, %s, %t and %v", dir, top, main, isSubmodule, err)
		}
	}
}
