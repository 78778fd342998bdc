package lockers

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"interlock/model/crash"
)

// exitWatch is a pidfd, or has none if the kernel would not give one.
type exitWatch struct {
	pid  int
	file *os.File
}

// watchExit calls exited when the process has. runs is false if it is gone already.
func watchExit(pid int, exited func()) (w *exitWatch, runs bool) {
	w = &exitWatch{pid: pid}
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return w, !errors.Is(err, unix.ESRCH)
	}
	_ = unix.SetNonblock(fd, true)
	w.file = os.NewFile(uintptr(fd), "locker")
	if conn, err := w.file.SyscallConn(); err == nil {
		crash.Go(func() {
			if conn.Read(hasExited) == nil {
				exited()
			}
		})
	}
	return w, true
}

func hasExited(fd uintptr) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ready > 0
}

func (w *exitWatch) close() { w.file.Close() }

func (w *exitWatch) outcome() (result outcome) {
	conn, err := w.file.SyscallConn()
	if err != nil || !kernelTellsExits() {
		return unknowable
	}
	_ = conn.Control(func(fd uintptr) {
		status, known := collectedStatus(int(fd))
		if !known && hasExited(fd) {
			status, known = zombieStatus(w.pid)
		}
		switch {
		case known && status == 0:
			result = succeeded
		case known && syscall.WaitStatus(status).Signaled():
			result = killed
		case known:
			result = failed
		default:
			result = pending
		}
	})
	return result
}

func collectedStatus(pidfd int) (status int, known bool) {
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	err := unix.IoctlPidfdInfo(pidfd, &info)
	return int(info.Exit_code), err == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0
}

// zombieStatus reads the status of a process whose parent is slow to collect it. To a
// reader without the right to see it, the kernel shows 0 both there and as wchan.
func zombieStatus(pid int) (status int, known bool) {
	const state, wchan, exitCode = 0, 32, 49
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= exitCode || string(fields[state]) != "Z" || string(fields[wchan]) == "0" {
		return 0, false
	}
	status, err := strconv.Atoi(string(fields[exitCode]))
	return status, err == nil
}

// kernelTellsExits tries it on a child, since versions say little of a vendor's kernel.
var kernelTellsExits = sync.OnceValue(func() bool {
	pidfd := -1
	probe, err := os.StartProcess("/bin/sh", []string{"sh", "-c", ":"}, &os.ProcAttr{Env: []string{}, Sys: &syscall.SysProcAttr{PidFD: &pidfd}})
	if err != nil {
		return false
	}
	_, _ = probe.Wait()
	defer unix.Close(pidfd)
	_, known := collectedStatus(pidfd)
	return known
})
