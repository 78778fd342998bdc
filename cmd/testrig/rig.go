// Package testrig is what the tests share: the real binary, a scratch home with
// real agents in it, and a terminal to look at. Nothing here reads the
// environment or the files of whoever runs the tests.
package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for a condition before it fails. It is
// shorter than the rescan, which would otherwise hide a missed event.
const Patience = 15 * time.Second

// Until waits for a condition. what says what was waited for.
func Until(t testing.TB, what string, ok func() bool) {
	t.Helper()
	if !eventually(ok) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// UntilWithin is Until for what takes longer by its nature, such as a schedule.
func UntilWithin(t testing.TB, patience time.Duration, what string, ok func() bool) {
	t.Helper()
	if !eventuallyWithin(patience, ok) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(ok func() bool) bool { return eventuallyWithin(Patience, ok) }

func eventuallyWithin(patience time.Duration, ok func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !ok(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Skip skips a test that this machine cannot run, or fails it where every test
// must run.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("INTERLOCK_TEST_NO_SKIP") != "" {
		t.Fatalf("cannot run, and may not be skipped: %s", why)
	}
	t.Skip(why)
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("a system test, which -short leaves out")
	}
}

// Need skips the test unless the programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, "needs "+program)
		}
	}
}

// NeedRoot skips the test unless it runs as root.
func NeedRoot(t testing.TB, why string) {
	t.Helper()
	if os.Getuid() != 0 {
		Skip(t, "needs root, "+why)
	}
}

// Root is the top of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

// builtVariable gives the folder of the binary to a test that runs in a pid namespace of its own.
const builtVariable = "INTERLOCK_TEST_BUILT"

var (
	binDir string
	build  = sync.OnceValue(func() error { return buildAs("interlock", "cmd/interlock") })
	// buildForMacOS is not needed again by a test that runs in a pid namespace of its own.
	buildForMacOS = sync.OnceValue(func() error {
		if _, err := os.Stat(filepath.Join(binDir, macOSBinary)); err == nil {
			return nil
		}
		return buildAs(macOSBinary, "cmd/testrig/asmacos")
	})
	// testsAsMacOS has the name of each test that has called AsMacOS.
	testsAsMacOS sync.Map
)

const macOSBinary = "macos/interlock"

func buildAs(name, pkg string) error {
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", filepath.Join(binDir, name))
	cmd.Dir = filepath.Join(Root(), pkg)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		cmd.Args = append(cmd.Args, "-race")
	} else {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building interlock: %w\n%s", err, out)
	}
	return nil
}

// AsMacOS gives a test, but not its subtests, a Binary that takes Linux for macOS, and is told no more than macOS tells.
func AsMacOS(t testing.TB) {
	t.Helper()
	Binary(t)
	Must(t, buildForMacOS())
	testsAsMacOS.Store(t.Name(), true)
}

// Main is the TestMain of a package whose tests use Binary.
func Main(m *testing.M) {
	if binDir = os.Getenv(builtVariable); binDir != "" {
		build = func() error { return nil }
		m.Run()
		return
	}
	var err error
	binDir, err = os.MkdirTemp("", "ilbin")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	_ = os.Chmod(binDir, 0o755) // some tests run it as another user
	m.Run()
}

// Binary builds interlock once, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	skipIfShort(t)
	if binDir == "" {
		t.Fatal("this package's TestMain must call testrig.Main")
	}
	Must(t, build())
	if _, isAsMacOS := testsAsMacOS.Load(t.Name()); isAsMacOS {
		return filepath.Join(binDir, macOSBinary)
	}
	return filepath.Join(binDir, "interlock")
}
