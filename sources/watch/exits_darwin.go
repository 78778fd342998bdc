package watch

import "golang.org/x/sys/unix"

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
	_ = unix.SetNonblock(fd, true) // a kqueue takes the flag, yet reports an error
	return fd, nil
}
