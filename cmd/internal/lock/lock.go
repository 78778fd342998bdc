// Package lock is `interlock lock`, and the sensor through which the keeper hears of it.
//
// It takes two processes. The first returns when the locker's own process does. The
// second, the watcher, is the locker's parent, and stays until all that the locker
// has forked has ended. If the watcher fails, the first becomes the locker itself.
package lock

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"interlock/cmd/internal/child"
	"interlock/model/crash"
	"interlock/model/text"
)

const (
	// gatePatience is how long the watcher spends on the gate before it starts the locker.
	gatePatience = 2 * time.Second
	// watcherPatience is how long we wait for it to do so. logind delays sleep by 5 s.
	watcherPatience = 3500 * time.Millisecond
	// lastWordPatience is how long we then wait for a locker that was being started as we gave up.
	lastWordPatience = 200 * time.Millisecond
)

// The exit statuses that a shell gives.
const (
	cannotRun = 126
	notFound  = 127
	bySignal  = 128
)

// Run has a watcher run the locker, and returns the locker's status. Two numbers are reported
// to it: the locker's pid by the process that is about to become it, and that status by the watcher.
func Run(argv []string) int {
	child.Adopt() // If the watcher is killed, the locker becomes our child.
	watcher, reports, err := startWatcher(argv)
	if err != nil {
		warn(fmt.Errorf("the gate is left to its sensors: %w", err))
		return Become(argv)
	}
	lines := bufio.NewScanner(reports)
	_ = reports.SetReadDeadline(time.Now().Add(watcherPatience))
	pid, started := nextNumber(lines)
	if !started {
		_ = watcher.Kill()
		_ = reports.SetReadDeadline(time.Now().Add(lastWordPatience))
		lines = bufio.NewScanner(reports)
		pid, started = nextNumber(lines) // It may just have started the locker.
	}
	if !started {
		warn(errors.New("the gate is left to its sensors, because the lock's watcher did not answer"))
		return Become(argv)
	}
	_ = reports.SetReadDeadline(time.Time{})
	closeInherited()
	forwardUnlock(pid)
	if status, ended := nextNumber(lines); ended {
		return status
	}
	_, _ = watcher.Wait()
	if _, status, err := child.Wait(pid, 0); err == nil {
		return shellStatus(status)
	}
	return 1
}

func startWatcher(argv []string) (*os.Process, *os.File, error) {
	reports, out, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer out.Close()
	watcher, err := startHelper(WatchArg, out, argv)
	return watcher, reports, err
}

// startHelper runs this program again, and passes the pipe by its number. Moving it to 3 could
// cover a descriptor that is meant for the locker, such as xss-lock's hold on sleep.
func startHelper(role string, reports *os.File, argv []string) (*os.Process, error) {
	self, err := child.Executable()
	if err != nil {
		return nil, err
	}
	inherited, err := unix.Dup(int(reports.Fd()))
	if err != nil {
		return nil, err
	}
	defer unix.Close(inherited)
	args := append([]string{"interlock-lock", role, strconv.Itoa(inherited)}, argv...)
	return os.StartProcess(self, args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
}

// StartArg is the first argument that makes this program report its pid and become the locker.
const StartArg = "__locker"

// Start is that main function, whose args are those of Watch. The locker reports itself, since a
// watcher that is killed between starting and reporting it would have it started twice.
func Start(args []string) int {
	reports := openReports(args)
	if reports == nil {
		return notOurs(StartArg)
	}
	fmt.Fprintln(reports, os.Getpid()) // Even if nobody listens any more, the screen must get locked.
	return Become(args[1:])
}

func nextNumber(lines *bufio.Scanner) (n int, ok bool) {
	if !lines.Scan() {
		return 0, false
	}
	n, err := strconv.Atoi(lines.Text())
	return n, err == nil
}

// forwardUnlock passes on SIGUSR1, with which swaylock and hyprlock unlock. No other
// signal is passed on: the end of whatever started us must not end the lock.
func forwardUnlock(pid int) {
	locker, err := os.FindProcess(pid)
	if err != nil {
		return
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	crash.Go(func() {
		for sig := range signals {
			_ = locker.Signal(sig)
		}
	})
}

// Become replaces this process with the locker. It returns only if that fails.
func Become(argv []string) int {
	path, err := exec.LookPath(argv[0])
	if err == nil {
		err = syscall.Exec(path, argv, os.Environ())
	}
	if errors.Is(err, syscall.ENOEXEC) {
		err = syscall.Exec(shell, append([]string{shell, path}, argv[1:]...), os.Environ())
	}
	return failedToStart(argv[0], err)
}

// shell runs a script that has no #! line, as it would without us.
const shell = "/bin/sh"

func failedToStart(name string, err error) int {
	fmt.Fprintln(os.Stderr, "interlock:", text.Clean(fmt.Sprintf("the screen is NOT locked: %s cannot be run: %v", name, cmp.Or(errors.Unwrap(err), err))))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return notFound
	}
	return cannotRun
}

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return bySignal + int(status.Signal())
	}
	return status.ExitStatus()
}

// closeInherited lets go of what our caller meant for the locker. xss-lock delays
// sleep until the last copy of its descriptor is closed.
func closeInherited() {
	names, _ := os.ReadDir("/dev/fd")
	for _, name := range names {
		fd, _ := strconv.Atoi(name.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if fd > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

// warn gives up on a standard error that is full or closed, since neither may keep
// the screen from being locked.
func warn(err error) {
	ready := []unix.PollFd{{Fd: int32(unix.Stderr), Events: unix.POLLOUT}}
	if _, pollErr := unix.Poll(ready, 0); pollErr == nil && ready[0].Revents == unix.POLLOUT {
		_, _ = unix.Write(unix.Stderr, []byte("interlock: "+text.Clean(err.Error())+"\n"))
	}
}
