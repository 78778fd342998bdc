package watch

import (
	"errors"
	"fmt"
	"os"
	"time"

	"interlock/model/crash"

	"golang.org/x/sys/unix"
)

// exitWatch is a descriptor that becomes readable when a process exits.
type exitWatch struct{ *os.File }

func (w *Watcher) watchExits(pids []int) error {
	failure := w.exitFailure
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
			watch := w.exits[pid]
			crash.Go(func() { w.awaitExit(pid, watch) })
		}
	}
	return failure
}

func (w *Watcher) awaitExit(pid int, watch exitWatch) {
	err := watch.wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.exits[pid] != watch {
		return // It is no longer wanted, and was closed.
	}
	if err != nil {
		// It stays on the list, so that it is not tried again at once.
		w.exitFailure = fmt.Errorf("watching for a process's exit: %w", err)
		w.Wake()
		return
	}
	watch.Close()
	delete(w.exits, pid)
	w.exited = append(w.exited, pid)
	w.announce()
}

// wait returns when the process has exited, or with an error when the descriptor
// is closed. It parks in the runtime's poller, where waiting costs no thread. That
// poller may refuse a descriptor, as it does a kqueue on macOS, and then wait blocks.
func (watch exitWatch) wait() error {
	// checkClosed is how soon a blocking wait notices that it is no longer wanted.
	const checkClosed = 2 * time.Second
	conn, err := watch.SyscallConn()
	if err != nil {
		return err
	}
	var exited bool
	var waitErr error
	_ = conn.Read(func(fd uintptr) bool {
		exited, waitErr = hasExited(int(fd), 0)
		return exited || waitErr != nil
	})
	for !exited && waitErr == nil {
		if err := conn.Control(func(fd uintptr) { exited, waitErr = hasExited(int(fd), checkClosed) }); err != nil {
			return err
		}
	}
	return waitErr
}
