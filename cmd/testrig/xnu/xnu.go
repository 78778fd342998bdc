// Package xnu answers the system calls of macOS from Linux's /proc, and withholds what macOS withholds.
package xnu

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// applesPrograms come with macOS, and so show no environment.
var applesPrograms = []string{"sh", "dash", "bash", "zsh", "sleep", "tail", "cat", "env", "nohup"}

// Fault is a way in which the real kernel may differ from what is known of it.
type Fault string

// The faults.
const (
	Denies      Fault = "denies"
	OtherSizes  Fault = "sizes"
	OtherPlaces Fault = "places"
	HidesLocks  Fault = "locks"
)

// Kernel is a procs.Kernel.
type Kernel struct{ Fault Fault }

// ProcArgs is the sysctl kern.procargs2.
func (k Kernel) ProcArgs(pid int) ([]byte, error) {
	dir := fmt.Sprint("/proc/", pid)
	program, err := os.Readlink(dir + "/exe")
	if err != nil || k.Fault == Denies {
		return nil, syscall.EINVAL
	}
	args, _ := os.ReadFile(dir + "/cmdline")
	raw := slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(bytes.Count(args, []byte{0}))), []byte(program+"\x00\x00\x00"), args)
	if slices.Contains(applesPrograms, filepath.Base(program)) {
		return raw, nil
	}
	variables, _ := os.ReadFile(dir + "/environ")
	return append(raw, variables...), nil
}

// ProcInfo is proc_info.
func (k Kernel) ProcInfo(call, pid, flavor, fd int, buffer []byte) (int, error) {
	var answer []byte
	err, dir := error(syscall.EINVAL), fmt.Sprint("/proc/", pid)
	switch [2]int{call, flavor} {
	case [2]int{2, 1}:
		answer, err = encode(descriptors(dir))
	case [2]int{2, 9}:
		var info procVnodePathInfo
		info.Current, err = vnode(dir + "/cwd")
		answer, err = encode(info, err)
	case [2]int{3, 2}:
		answer, err = encode(k.file(dir, fd))
	case [2]int{3, 3}:
		answer, err = encode(socket(dir, fd))
	}
	switch {
	case k.Fault == Denies:
		return 0, syscall.EPERM
	case err != nil:
		return 0, err
	case k.Fault == OtherSizes:
		answer = append(answer, 0, 0, 0, 0)
	case k.Fault == OtherPlaces:
		answer = append(make([]byte, 8), answer...)[:len(answer)]
	}
	return copy(buffer, answer), nil
}

func encode[V any](structure V, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.LittleEndian, structure)
}

func descriptors(dir string) (list []procFDInfo, err error) {
	const vnodeType, socketType, pipeType = 1, 2, 6
	entries, err := os.ReadDir(dir + "/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		info := procFDInfo{int32(fd), pipeType}
		switch target, _ := os.Readlink(dir + "/fd/" + entry.Name()); {
		case strings.HasPrefix(target, "/"):
			info.Type = vnodeType
		case strings.HasPrefix(target, "socket:"):
			info.Type = socketType
		}
		list = append(list, info)
	}
	return list, err
}

func vnode(link string) (v vnodeInfoPath, err error) {
	target, _ := os.Readlink(link)
	info, err := os.Stat(link)
	if err != nil || !strings.HasPrefix(target, "/") {
		return v, syscall.EBADF
	}
	st, _ := info.Sys().(*syscall.Stat_t)
	v.Stat = vinfoStat{Mode: uint16(st.Mode), Links: uint16(st.Nlink), Modified: timespec{info.ModTime().Unix(), int64(info.ModTime().Nanosecond())}} //nolint:unconvert,nolintlint // They are wider on Linux.
	copy(v.Path[:len(v.Path)-1], strings.TrimSuffix(target, " (deleted)"))
	return v, nil
}

func (k Kernel) file(dir string, fd int) (info vnodeFDInfoWithPath, err error) {
	const wasLocked = 0x4000
	details, _ := os.ReadFile(fmt.Sprint(dir, "/fdinfo/", fd))
	var position, flags uint32
	_, _ = fmt.Sscanf(string(details), "pos: %d\nflags: %o", &position, &flags)
	if info.File.OpenFlags = flags&syscall.O_ACCMODE + 1; bytes.Contains(details, []byte(" FLOCK ")) && k.Fault != HidesLocks {
		info.File.OpenFlags |= wasLocked
	}
	info.Vnode, err = vnode(fmt.Sprint(dir, "/fd/", fd))
	return info, err
}

func socket(dir string, fd int) (info socketFDInfo, err error) {
	const tcpKind, unixKind, listening, established = 2, 3, 1, 4
	target, _ := os.Readlink(fmt.Sprint(dir, "/fd/", fd))
	if !strings.HasPrefix(target, "socket:") {
		return info, syscall.ENOTSOCK
	}
	info.Kind = unixKind
	protocol := make([]byte, 32)
	if _, err := unix.Getxattr(fmt.Sprint(dir, "/fd/", fd), "system.sockprotoname", protocol); err == nil && !bytes.Contains(protocol, []byte("TCP")) {
		return info, nil // That spares a look at the slow tables.
	}
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile(dir + "/net/" + name)
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > 9 && target == "socket:["+fields[9]+"]" {
				port, _ := strconv.ParseUint(fields[1][strings.IndexByte(fields[1], ':')+1:], 16, 16)
				info.Kind, info.TCP.In.LocalPort = tcpKind, int32(bits.ReverseBytes16(uint16(port)))
				info.TCP.State = map[bool]int32{true: listening, false: established}[fields[3] == "0A"]
			}
		}
	}
	return info, nil
}
