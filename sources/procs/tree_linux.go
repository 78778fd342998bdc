package procs

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"interlock/model/consent"
	"interlock/sources/internal/file"
)

func everybodys() (found []consent.Process, err error) {
	names, err := file.Names("/proc")
	if err == nil && len(names) == 0 {
		err = errors.New("/proc is not mounted")
	}
	for _, name := range names {
		pid, notAPID := strconv.Atoi(name)
		if notAPID != nil {
			continue
		}
		p, readErr := lookUp(pid)
		if errors.Is(readErr, unix.EMFILE) || errors.Is(readErr, unix.ENFILE) {
			return nil, readErr
		}
		if p.Life == consent.LifeRunning {
			p.PID = pid
			found = append(found, p)
		}
	}
	return found, err
}

func isOwn(pid int) bool { return ours(strconv.Itoa(pid)) }

func all() ([]consent.Process, error) {
	found, err := everybodys()
	return slices.DeleteFunc(found, func(p consent.Process) bool { return !isOwn(p.PID) }), err
}

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

func childrenOfThread(pid int, thread string) (pids []int) {
	var buf [4096]byte
	path := "/proc/" + strconv.Itoa(pid) + "/task/" + thread + "/children"
	list, _ := readSmall(path, buf[:])
	if len(list) > len(buf)/2 { // One read may not have given all of it.
		list, _ = os.ReadFile(path)
	}
	for field := range strings.FieldsSeq(string(list)) {
		child, _ := strconv.Atoi(field)
		pids = append(pids, child)
	}
	return pids
}

func threads(pid int) []string {
	names, _ := file.Names("/proc/" + strconv.Itoa(pid) + "/task")
	return names
}

func openFile(pid, fd int) string {
	target, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/" + strconv.Itoa(fd))
	return target
}

func filesBeingWritten(pid int) (paths []string) {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	names, _ := file.Names(dir)
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		// The link's own mode says how the file was opened.
		link, linkErr := os.Lstat(dir + name)
		target, targetErr := os.Stat(dir + name)
		if linkErr != nil || targetErr != nil || link.Mode()&0o200 == 0 || !target.Mode().IsRegular() {
			continue
		}
		if path := openFile(pid, fd); path != openFile(pid, 2) && !strings.HasSuffix(path, " (deleted)") {
			paths = append(paths, path)
		}
	}
	return paths
}
