package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// KillAtStep runs cmd under ptrace, and kills it just before its nth step, from
// 1. A step is a system call that changes, syncs or locks a file, on any thread.
// started, if set, gets the pid. It reports whether there was such a step.
func KillAtStep(cmd *exec.Cmd, n int, started func(pid int)) (killed bool, err error) {
	runtime.LockOSThread() // ptrace belongs to a thread
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr.Ptrace, cmd.SysProcAttr.Setpgid = true, true
	if err := cmd.Start(); err != nil {
		return false, err
	}
	pid := cmd.Process.Pid
	defer func() { _ = cmd.Process.Release() }()
	var status unix.WaitStatus
	if _, err := unix.Wait4(pid, &status, 0, nil); err != nil {
		return false, err
	}
	if err := unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL); err != nil {
		return false, err
	}
	if started != nil {
		started(pid)
	}
	for thread, pass := pid, 0; ; {
		_ = unix.PtraceSyscall(thread, pass) // fails for one that has exited
		// By group, so as not to reap the children of parallel tests.
		thread, err = unix.Wait4(-pid, &status, unix.WALL, nil)
		if err != nil {
			if err == syscall.EINTR { //nolint:errorlint // a bare errno
				continue
			}
			return killed, err
		}
		pass = 0
		switch {
		case !status.Stopped() && thread == pid:
			return killed, nil
		case !status.Stopped(), status.StopSignal() == unix.SIGTRAP, status.StopSignal() == unix.SIGSTOP:
		case status.StopSignal() != unix.SIGTRAP|0x80:
			pass = int(status.StopSignal())
		case isStep(thread):
			n--
			if n == 0 {
				killed = unix.Kill(pid, unix.SIGKILL) == nil
			}
		}
	}
}

func isStep(thread int) bool {
	var call struct { // struct ptrace_syscall_info
		op     uint8
		_      [23]byte
		number uint64
		args   [6]uint64
	}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
	if call.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return false
	}
	switch call.number {
	case unix.SYS_OPENAT:
		return call.args[2]&(unix.O_CREAT|unix.O_TRUNC) != 0
	case unix.SYS_WRITE:
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, call.args[0]))
		return strings.HasPrefix(target, "/")
	case unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_FLOCK, unix.SYS_COPY_FILE_RANGE,
		unix.SYS_MKDIRAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_UNLINKAT:
		return true
	}
	return false
}
