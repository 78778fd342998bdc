package procs

import (
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

type darwinKernel struct{}

func nativeSource() source { return xnuSource(darwinKernel{}) }

func (darwinKernel) ProcInfo(call, pid, flavor, arg int, buffer []byte) (int, error) {
	const procInfo = 336
	n, _, errno := syscall.Syscall6(procInfo, uintptr(call), uintptr(pid), uintptr(flavor), uintptr(arg), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func (darwinKernel) ProcArgs(pid int) ([]byte, error) { return unix.SysctlRaw("kern.procargs2", pid) }

// startTime reads a start as guard.ProcessOf records it here, in seconds since 1970.
func startTime(start string) (at time.Time) {
	if seconds, err := strconv.ParseInt(start, 10, 64); err == nil {
		at = time.Unix(seconds, 0)
	}
	return at
}

func sharesPIDs(int) bool { return true }
