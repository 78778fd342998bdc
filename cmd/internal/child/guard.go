package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"interlock/model/crash"
)

// GuardArg is the first argument that makes this program a guardian.
const GuardArg = "__guard"

// succeeded is the guardian's word for exit status 0.
const succeeded = "ok"

// Guard is the guardian's main function. It ends by killing its own group.
func Guard(argv []string) int {
	const beatsFD, verdictFD = 3, 4
	var st syscall.Stat_t
	if len(argv) == 0 || syscall.Getpgrp() != os.Getpid() ||
		syscall.Fstat(verdictFD, &st) != nil || st.Mode&syscall.S_IFMT != syscall.S_IFIFO {
		fmt.Fprintln(os.Stderr, "interlock: "+GuardArg+" is for interlock's own use")
		return 2
	}
	syscall.CloseOnExec(beatsFD)
	syscall.CloseOnExec(verdictFD)
	_ = syscall.SetNonblock(beatsFD, true) // for read deadlines
	words := guard(argv, os.NewFile(beatsFD, "heartbeats"))
	_, _ = syscall.Write(verdictFD, []byte(words))
	_ = syscall.Kill(0, syscall.SIGKILL)
	return 1
}

func guard(argv []string, beats *os.File) (words string) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	runtime.LockOSThread() // a parent-death signal follows the thread
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, adopt()
	if err := cmd.Start(); err != nil {
		return err.Error()
	}

	exited, empty, alone := make(chan string, 1), make(chan struct{}), make(chan struct{})
	crash.Go(func() { reap(cmd.Process.Pid, exited, empty) })
	crash.Go(func() {
		defer close(alone)
		for buf := make([]byte, 64); beats.SetReadDeadline(time.Now().Add(silence)) == nil; {
			if _, err := beats.Read(buf); err != nil {
				return
			}
		}
	})
	select {
	case words = <-exited:
	case <-alone:
		words = ErrUnsupervised.Error()
	case sig := <-signals:
		words = "signal: " + sig.String()
	}
	_ = syscall.Kill(0, syscall.SIGTERM)
	_ = syscall.Kill(0, syscall.SIGCONT)
	select {
	case <-empty:
	case <-time.After(Grace):
	}
	_ = cmd.Process.Kill() // in case it has left the group
	return words
}

// reap reports how the command ended, and then when no descendant is left.
func reap(pid int, exited chan<- string, empty chan<- struct{}) {
	defer close(empty)
	for {
		var status syscall.WaitStatus
		switch got, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case got != pid:
		case status.Signaled():
			exited <- "signal: " + status.Signal().String()
		case status.ExitStatus() != 0:
			exited <- fmt.Sprint("exit status ", status.ExitStatus())
		default:
			exited <- succeeded
		}
	}
}
