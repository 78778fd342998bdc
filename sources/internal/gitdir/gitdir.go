// Package gitdir finds the folders of a repository. It reads .git, and never runs git.
package gitdir

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"interlock/model/evidence"
	"interlock/sources/internal/file"
)

// Top is the nearest folder at or above the absolute dir that holds one of the markers,
// such as ".git", or "". It goes on past a folder that cannot be searched, and err says so.
func Top(cache *evidence.Cache, dir string, markers ...string) (top string, err error) {
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range markers {
			_, failure := evidence.Unwatched(cache, filepath.Join(dir, name), os.Lstat)
			if failure == nil {
				return dir, err
			}
			if !file.Missing(failure) {
				err = cmp.Or(err, failure)
			}
		}
		if dir == filepath.Dir(dir) {
			return "", err
		}
	}
}

// Linked reads a .git that is a file, as in a worktree or a submodule. It gives the folder
// that the file names, or "".
func Linked(dotGit string) (string, error) {
	content, _, err := file.Read(dotGit)
	named, isLink := strings.CutPrefix(strings.TrimSpace(string(content)), "gitdir:")
	switch named = strings.TrimSpace(named); {
	case !isLink:
		return "", err
	case filepath.IsAbs(named):
		return filepath.Clean(named), nil
	}
	return filepath.Join(filepath.Dir(dotGit), named), nil
}

// MainCheckout is the checkout that the worktree at top was made from. For anything else
// it is top. isSubmodule is set if top is only a submodule within such a worktree.
func MainCheckout(cache *evidence.Cache, top string) (main string, isSubmodule bool) {
	linked, _ := evidence.Unwatched(cache, filepath.Join(top, ".git"), Linked)
	main, name, isWorktree := strings.Cut(linked, "/.git/worktrees/")
	if !isWorktree || main == "" {
		return top, false
	}
	return main, strings.Contains(name, "/")
}
