package testrig

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// firstRelease is the commit of the first release, which has no guard.
const firstRelease = "6aa6c77"

var buildReleased = sync.OnceValue(func() error {
	const script = `set -e; mkdir "$2"; git archive "$1" | tar -x -C "$2"; cd "$2"; CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' ./cmd/interlock`
	cmd := exec.Command("sh", "-c", script, "sh", firstRelease, filepath.Join(binDir, firstRelease))
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", firstRelease, err, out)
	}
	return nil
})

// ReleasedBinary builds the first release once, from the repository's history.
func ReleasedBinary(t testing.TB) string {
	t.Helper()
	Binary(t)
	if exec.Command("git", "-C", Root(), "cat-file", "-e", firstRelease).Run() != nil {
		Skip(t, "needs git, and a clone that has commit "+firstRelease)
	}
	Must(t, buildReleased())
	return filepath.Join(binDir, firstRelease, "interlock")
}
