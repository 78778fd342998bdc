package testrig

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Release is the commit of a released version.
type Release string

// The releases. The first has no guard.
const (
	FirstRelease  Release = "6aa6c77"
	SecondRelease Release = "c6b14a7"
)

var releaseBuilds = map[Release]func() error{
	FirstRelease:  sync.OnceValue(FirstRelease.build),
	SecondRelease: sync.OnceValue(SecondRelease.build),
}

func (r Release) build() error {
	const script = `set -e; mkdir "$2"; git archive "$1" | tar -x -C "$2"; cd "$2"; CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' ./cmd/interlock`
	cmd := exec.Command("sh", "-c", script, "sh", string(r), filepath.Join(binDir, string(r)))
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", r, err, out)
	}
	return nil
}

// Binary builds the release once, from the repository's history.
func (r Release) Binary(t testing.TB) string {
	t.Helper()
	Binary(t)
	if exec.Command("git", "-C", Root(), "cat-file", "-e", string(r)).Run() != nil {
		Skip(t, "needs git, and a clone that has commit "+string(r))
	}
	Must(t, releaseBuilds[r]())
	return filepath.Join(binDir, string(r), "interlock")
}

// ReleasedBinary is the first release's.
func ReleasedBinary(t testing.TB) string { t.Helper(); return FirstRelease.Binary(t) }
