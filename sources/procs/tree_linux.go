package procs

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"interlock/model/consent"
	"interlock/sources/internal/file"
)

func all() (found []consent.Process, err error) {
	names, err := file.Names("/proc")
	for _, name := range names {
		pid, notAPID := strconv.Atoi(name)
		if notAPID != nil || !ours(name) {
			continue
		}
		if p := (System{}).Process(pid); p.Life == consent.LifeRunning {
			found = append(found, p)
		}
	}
	return found, err
}

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// childPIDs gives the children of the main thread, where the kernel lists them.
func childPIDs(pid int) (pids []int, listed bool) {
	var buf [4096]byte
	name := strconv.Itoa(pid)
	list, _ := readSmall("/proc/"+name+"/task/"+name+"/children", buf[:])
	for field := range strings.FieldsSeq(string(list)) {
		child, _ := strconv.Atoi(field)
		pids = append(pids, child)
	}
	return pids, kernelListsChildren()
}

func writesToSocket(pid int) bool {
	target, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/1")
	return strings.HasPrefix(target, "socket:")
}
