package watch

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

func openExit(pid int) (int, error) {
	fd, err := unix.Kqueue()
	if err != nil {
		return -1, err
	}
	exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	if _, err := unix.Kevent(fd, []unix.Kevent_t{exit}, nil, nil); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// hasExited waits for at most that long on a descriptor from openExit.
func hasExited(fd int, within time.Duration) (bool, error) {
	timeout := unix.NsecToTimespec(within.Nanoseconds())
	for {
		ready, err := unix.Kevent(fd, nil, make([]unix.Kevent_t, 1), &timeout)
		if !errors.Is(err, unix.EINTR) {
			return ready > 0, err
		}
	}
}
