// Package git tells which branch a directory is on, and in whose worktree. It reads .git and HEAD,
// and never runs git, which would obey the repository's own config.
package git

import (
	"os"
	"path/filepath"
	"strings"

	"interlock/model/evidence"
	"interlock/sources/internal/file"
	"interlock/sources/internal/gitdir"
)

// shortHash is how much of a commit's name stands for a detached HEAD.
const shortHash = 7

// Branch goes by the nearest repository at or above dir. It gives "" if it cannot tell.
func Branch(cache *evidence.Cache, dir string) (branch string) {
	if repository := nearestRepository(cache, dir); repository != "" {
		branch, _ = evidence.File(cache, filepath.Join(repository, "HEAD"), readHead)
	}
	return branch
}

// Repository gives the main checkout or the bare repository that dir lies in a worktree of, or "".
func Repository(cache *evidence.Cache, dir string) string {
	worktrees := filepath.Dir(nearestRepository(cache, dir))
	if filepath.Base(worktrees) != "worktrees" || !strings.HasSuffix(filepath.Dir(worktrees), ".git") {
		return ""
	}
	return filepath.Clean(strings.TrimSuffix(filepath.Dir(worktrees), ".git"))
}

func nearestRepository(cache *evidence.Cache, dir string) string {
	for ; filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		repository, err := evidence.File(cache, filepath.Join(dir, ".git"), findRepository)
		if repository != "" || !file.Missing(err) || dir == "/" {
			return repository
		}
	}
	return ""
}

// findRepository gives the folder that holds HEAD. In a worktree or a submodule, .git is
// a file that names that folder.
func findRepository(dotGit string) (string, error) {
	info, err := os.Stat(dotGit)
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		return dotGit, nil
	}
	top, err := filepath.EvalSymlinks(filepath.Dir(dotGit)) // The name in the file may begin with "..".
	if err != nil {
		return "", err
	}
	return gitdir.Linked(filepath.Join(top, ".git"))
}

func readHead(path string) (string, error) {
	content, _, err := file.Read(path)
	head := strings.TrimSpace(string(content))
	branch, isBranch := strings.CutPrefix(head, "ref: refs/heads/")
	switch {
	case branch == ".invalid": // The repository keeps its references in a reftable.
		return "", nil
	case isBranch:
		return branch, nil
	case len(head) >= 40 && strings.Trim(head, "0123456789abcdef") == "":
		return head[:shortHash], nil
	}
	return "", err
}
