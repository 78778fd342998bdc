package watch

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

func openExit(pid int) (int, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err == nil {
		_ = unix.SetNonblock(fd, true) // PIDFD_NONBLOCK would need Linux 5.10
	}
	return fd, err
}

// hasExited waits for at most that long on a descriptor from openExit.
func hasExited(fd int, within time.Duration) (bool, error) {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(within.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			return ready > 0, err
		}
	}
}
