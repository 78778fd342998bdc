package watch

import "golang.org/x/sys/unix"

func openExit(pid int) (int, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err == nil {
		_ = unix.SetNonblock(fd, true) // PIDFD_NONBLOCK would need Linux 5.10
	}
	return fd, err
}
