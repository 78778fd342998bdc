package guardhook

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// These are from <fcntl.h>.
const dnDelete, dnRename, dnMultishot = 0x8, 0x10, 0x80000000

// signalRemovals has the kernel send a signal whenever a name leaves one of the
// folders, until stop is called. This is dnotify. Unlike inotify it has no limit for
// each user, and does not delay the process's exit by some 10 ms. removed is nil if
// the kernel cannot do it.
func signalRemovals(folders ...string) (removed chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGIO)
	var open []int
	stop = func() {
		for _, fd := range open {
			unix.Close(fd)
		}
	}
	for _, folder := range folders {
		fd, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err == nil {
			open = append(open, fd)
			_, _, errno := unix.Syscall(unix.SYS_FCNTL, uintptr(fd), unix.F_NOTIFY, dnDelete|dnRename|dnMultishot)
			if errno != 0 {
				return nil, stop
			}
		} else if !os.IsNotExist(err) {
			return nil, stop
		}
	}
	return signals, stop
}
