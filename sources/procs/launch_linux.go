package procs

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"interlock/sources/internal/file"
)

func nativeSource() source {
	return source{
		realDir: realDir, arguments: arguments, environment: environment, openFile: openFile, openFiles: openFiles,
		filesBeingWritten: filesBeingWritten, lockedFiles: lockedFiles, removedFiles: removedFiles, lockHolders: lockHolders,
		listeningSockets: listeningSockets, network: func(pid int) string { return namespace(pid, "net") }, listsChildren: kernelListsChildren,
	}
}

// bootTime is worked out once, so that a process's start does not waver.
var bootTime = sync.OnceValue(func() time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up)
	return time.Now().Add(-time.Duration(up.Nano())).Round(0)
})

func startTime(start string) time.Time {
	const tick = 10 * time.Millisecond
	ticks, err := strconv.ParseInt(start, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return bootTime().Add(time.Duration(ticks) * tick).Truncate(tick)
}

func openFiles(pid int) (targets []string) {
	names, _ := file.Names("/proc/" + strconv.Itoa(pid) + "/fd")
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		targets = append(targets, openFile(pid, fd))
	}
	return targets
}

func lockedFiles(pid int, suffix string) (paths []string) {
	dir := "/proc/" + strconv.Itoa(pid)
	names, _ := file.Names(dir + "/fd")
	for _, name := range names {
		path, _ := os.Readlink(dir + "/fd/" + name)
		if !strings.HasSuffix(path, suffix) {
			continue
		}
		var buf [512]byte
		if info, _ := readSmall(dir+"/fdinfo/"+name, buf[:]); bytes.Contains(info, []byte(" FLOCK ")) {
			paths = append(paths, path)
		}
	}
	return paths
}

func removedFiles(pid int, suffix string) map[string]time.Time {
	const mark = " (deleted)"
	dir, removed := "/proc/"+strconv.Itoa(pid)+"/fd/", map[string]time.Time{}
	names, _ := file.Names(dir)
	for _, name := range names {
		if path, _ := os.Readlink(dir + name); strings.HasSuffix(path, suffix+mark) {
			if info, err := os.Stat(dir + name); err == nil {
				removed[strings.TrimSuffix(path, mark)] = info.ModTime()
			}
		}
	}
	return removed
}

func lockHolders(paths []string) (map[string]int, error) {
	const kind, pid, place = 1, 4, 5
	table, err := os.ReadFile("/proc/locks")
	holders := map[string]int{}
	for _, path := range paths {
		var st unix.Stat_t
		if unix.Stat(path, &st) != nil {
			continue
		}
		inode := ":" + strconv.FormatUint(st.Ino, 10)
		exact := fmt.Sprintf("%02x:%02x", unix.Major(st.Dev), unix.Minor(st.Dev)) + inode
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) <= place || fields[kind] != "FLOCK" || !strings.HasSuffix(fields[place], inode) {
				continue
			}
			// On btrfs and overlayfs the table names another device than stat does.
			holder, _ := strconv.Atoi(fields[pid])
			if fields[place] == exact || slices.ContainsFunc(openFiles(holder), func(open string) bool { return filepath.Base(open) == filepath.Base(path) }) {
				holders[path] = holder
			}
		}
	}
	return holders, err
}

// listeningSockets gives the port of each socket that listens in the network of a process.
func listeningSockets(pid int, protocols ...string) (ports map[string]int, err error) {
	const address, state, inode, listening = 1, 3, 9, "0A"
	ports = map[string]int{}
	for _, protocol := range protocols {
		table, readErr := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/net/" + protocol)
		err = cmp.Or(err, readErr)
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > inode && fields[state] == listening {
				_, hexPort, _ := strings.Cut(fields[address], ":")
				port, _ := strconv.ParseInt(hexPort, 16, 32)
				ports["socket:["+fields[inode]+"]"] = int(port)
			}
		}
	}
	return ports, err
}

func namespace(pid int, kind string) string {
	name, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/" + kind)
	return name
}

func sharesPIDs(pid int) bool {
	own, _ := os.Readlink("/proc/self/ns/pid")
	return namespace(pid, "pid") == own
}
