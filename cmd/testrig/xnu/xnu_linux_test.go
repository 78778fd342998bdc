package xnu

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model/consent"
	"interlock/sources/procs"
)

func TestEachFaultOfTheKernelFailsItsProbesAndHidesTheirFacts(t *testing.T) {
	for fault, want := range map[Fault]string{
		"": "", HidesLocks: "locks", OtherSizes: "folder descriptors locks ports", OtherPlaces: "folder descriptors locks ports",
		Denies: "folder arguments environment descriptors locks ports",
	} {
		procs.UseKernel(Kernel{fault})
		var failed []string
		for _, probe := range procs.Probes(true) {
			if probe.Failed {
				failed = append(failed, probe.Fact)
			}
		}
		_, lockErr := procs.System{}.LockHolders(nil)
		_, listErr := procs.Table{}.List()
		dir := procs.System{}.WorkingDir(os.Getpid()).Real
		if strings.Join(failed, " ") != want || (lockErr == nil) != (fault == "") || (listErr != nil) != (fault == Denies) || (dir == "") != strings.Contains(want, "folder") {
			t.Errorf("with %q, %v have failed, and there are %v, %v and %q", fault, failed, lockErr, listErr, dir)
		}
	}
}

func TestFilesLocksAndPortsAreDecoded(t *testing.T) {
	procs.UseKernel(Kernel{})
	var system procs.System
	self, dir := os.Getpid(), t.TempDir()
	for i := range 300 { // More than the first buffer holds.
		f, err := os.Create(fmt.Sprint(dir, "/", i, ".lock"))
		testrig.Must(t, err)
		defer f.Close()
		if i == 299 {
			testrig.Must(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
		}
	}
	locked, removed := dir+"/299.lock", dir+"/0.lock"
	info, err := os.Stat(removed)
	testrig.Must(t, errors.Join(err, os.Remove(removed)))
	holders, _ := system.LockHolders([]string{locked, dir + "/1.lock"})
	if got := system.LockedFiles(self, ".lock"); !slices.Equal(got, []string{locked}) || len(holders) != 1 || holders[locked] != self {
		t.Errorf("got the locks %v, held by %v", got, holders)
	}
	if got := system.RemovedFiles(self, ".lock"); len(got) != 1 || !got[removed].Equal(info.ModTime()) {
		t.Errorf("got the removed files %v", got)
	}
	if got := system.FilesBeingWritten(self); !slices.Contains(got, locked) || slices.Contains(got, removed) {
		t.Errorf("got the written files %v", got)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testrig.Must(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	testrig.Must(t, err)
	defer client.Close()
	if got := (procs.Table{}).Ports([]int{self})[self]; len(got) != 1 || fmt.Sprint("127.0.0.1:", got[0]) != listener.Addr().String() {
		t.Errorf("got the ports %v", got)
	}
}

func TestAWithheldEnvironmentIsUnknownUnlessItsGroupShowsIt(t *testing.T) {
	testrig.Need(t, "timeout", "setsid")
	procs.UseKernel(Kernel{})
	for command, isShown := range map[string]bool{"cat": false, "timeout --foreground 60 cat": true, "setsid timeout 60 cat": false} {
		shell := exec.Command("sh", "-c", command+"; true")
		shell.Env = []string{"MARK=1", "PATH=" + os.Getenv("PATH")}
		input, err := shell.StdinPipe()
		testrig.Must(t, errors.Join(err, shell.Start()))
		testrig.Until(t, "the environment of "+command, func() bool {
			isRunning := slices.ContainsFunc(procs.System{}.Descendants(shell.Process.Pid), func(p consent.Process) bool { return p.Name == "cat" })
			variables := procs.System{}.Variables(shell.Process.Pid, "MARK")
			return isRunning && (variables != nil) == isShown && (variables["MARK"] == "1") == isShown
		})
		input.Close()
		testrig.Must(t, shell.Wait())
	}
}

func TestAScriptDoesNotTakeTheMarksOfAnAgentThatItHasStartedWithNoEnvironment(t *testing.T) {
	testrig.Need(t, "/usr/bin/timeout")
	procs.UseKernel(Kernel{})
	agent := filepath.Join(t.TempDir(), "agent")
	testrig.Must(t, exec.Command("cp", "/usr/bin/timeout", agent).Run())
	script := exec.Command("sh", "-c", `env -i "$0" --foreground 60 /usr/bin/env MARK=1 /usr/bin/timeout --foreground 60 /bin/cat; true`, agent)
	input, err := script.StdinPipe()
	testrig.Must(t, errors.Join(err, script.Start()))
	testrig.Until(t, "the marked process", func() bool {
		return slices.ContainsFunc(procs.System{}.Descendants(script.Process.Pid), func(p consent.Process) bool {
			return procs.System{}.Getenv(p.PID, "MARK") == "1" && p.Name == "timeout"
		})
	})
	procs.UseKernel(Kernel{}) // That forgets the list of processes.
	if mark := (procs.System{}).Getenv(script.Process.Pid, "MARK"); mark != "" {
		t.Errorf("the script has the mark %q", mark)
	}
	input.Close()
	testrig.Must(t, script.Wait())
}
