package watch

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// exitWatch is a descriptor that becomes readable when a process exits.
type exitWatch struct{ *os.File }

func (w *Watcher) watchExits(pids []int) (failure error) {
	wanted := make(map[int]bool, len(pids))
	for _, pid := range pids {
		wanted[pid] = true
	}
	for pid, watch := range w.exits {
		if !wanted[pid] {
			watch.Close()
			delete(w.exits, pid)
		}
	}
	// Half of the descriptors stay free: reading and disarming matter more.
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	for _, pid := range pids {
		if _, ok := w.exits[pid]; ok {
			continue
		}
		if uint64(len(w.exits)) >= limit.Cur/2 {
			return errors.New("too few file descriptors to watch every process")
		}
		switch fd, err := openExit(pid); {
		case errors.Is(err, unix.ESRCH):
			w.exited = append(w.exited, pid)
		case err != nil:
			failure = fmt.Errorf("watching for a process's exit: %w", err)
		default:
			w.exits[pid] = exitWatch{os.NewFile(uintptr(fd), "exit")}
			go w.awaitExit(pid, w.exits[pid])
		}
	}
	return failure
}

// awaitExit parks in the runtime's poller, so a waiting process costs no thread.
func (w *Watcher) awaitExit(pid int, watch exitWatch) {
	conn, err := watch.SyscallConn()
	if err == nil {
		err = conn.Read(func(fd uintptr) bool {
			for {
				n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
				if !errors.Is(err, unix.EINTR) {
					return n > 0
				}
			}
		})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && w.exits[pid] == watch {
		watch.Close()
		delete(w.exits, pid)
		w.exited = append(w.exited, pid)
		w.announce()
	}
}
