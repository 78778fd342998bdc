package procs

// This file decodes what macOS tells of a process. The offsets are those of XNU's bsd/sys/proc_info.h.
// It is built everywhere, so that it can be tested on Linux.

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"interlock/model/consent"
)

// Kernel is the two system calls by which macOS tells of a process.
type Kernel interface {
	// ProcInfo is proc_info, and gives how much of the buffer it has filled.
	ProcInfo(call, pid, flavor, arg int, buffer []byte) (int, error)
	// ProcArgs is the sysctl kern.procargs2.
	ProcArgs(pid int) ([]byte, error)
}

// UseKernel has this package ask a stand-in for macOS. It must be called before anything else.
func UseKernel(k Kernel) { system = newFacts(xnuSource(k)) }

// question is a call of proc_info, a flavor, and the size of the structure that answers it.
type question struct{ call, flavor, size int }

var (
	descriptorList = question{2, 1, 8}    // struct proc_fdinfo, once for each descriptor
	workingFolder  = question{2, 9, 2352} // struct proc_vnodepathinfo
	vnodeWithPath  = question{3, 2, 1200} // struct vnode_fdinfowithpath
	socketDetails  = question{3, 3, 792}  // struct socket_fdinfo
)

const (
	vnodeType, socketType = 1, 2
	// A descriptor's structures begin with a proc_fileinfo, whose first field is its flags.
	fileInfoSize, forWriting, wasLocked = 24, 0x2, 0x4000
	// These are within a vnode_info_path.
	modeAt, linksAt, modifiedAt, pathAt, pathSize = 4, 6, 40, 152, 1024
	// These are within a socket_fdinfo.
	kindAt, localPortAt, tcpStateAt = 256, 268, 344
	tcpKind, tcpListening           = 2, 1
)

var littleEndian = binary.LittleEndian

type xnu struct {
	kernel Kernel

	mu       sync.Mutex
	listed   []consent.Process
	listedAt time.Time
}

func xnuSource(k Kernel) source {
	x := &xnu{kernel: k}
	return source{
		realDir: x.realDir, arguments: x.arguments, environment: x.environment, openFile: x.openFile, openFiles: x.openFiles,
		filesBeingWritten: x.filesBeingWritten, lockedFiles: x.lockedFiles, removedFiles: x.removedFiles, lockHolders: x.lockHolders,
		listeningSockets: x.listeningSockets, network: strconv.Itoa, listsChildren: func() bool { return false },
	}
}

// ask gives nil unless the answer has exactly the size of its structure.
func (x *xnu) ask(q question, pid, fd int) []byte {
	buffer := make([]byte, q.size+1)
	if n, err := x.kernel.ProcInfo(q.call, pid, q.flavor, fd, buffer); err != nil || n != q.size {
		return nil
	}
	return buffer[:q.size]
}

// descriptors lists those of one type.
func (x *xnu) descriptors(pid int, kind uint32) (fds []int) {
	for room := 256; room <= 1<<20; room *= 8 {
		buffer := make([]byte, room*descriptorList.size)
		n, err := x.kernel.ProcInfo(descriptorList.call, pid, descriptorList.flavor, 0, buffer)
		if err != nil || n < 0 || n > len(buffer) || n%descriptorList.size != 0 {
			break
		}
		if n == len(buffer) {
			continue // There may be more.
		}
		for entry := range slices.Chunk(buffer[:n], descriptorList.size) {
			if littleEndian.Uint32(entry[4:]) == kind {
				fds = append(fds, int(littleEndian.Uint32(entry)))
			}
		}
		break
	}
	return fds
}

func pathIn(vnode []byte) string {
	path, _, _ := bytes.Cut(vnode[pathAt:pathAt+pathSize], []byte{0})
	return string(path)
}

func (x *xnu) realDir(pid int) string {
	if info := x.ask(workingFolder, pid, 0); info != nil {
		return pathIn(info)
	}
	return ""
}

// openVnode is a descriptor of a file, a folder or a device. Its path is empty if it is none.
type openVnode struct {
	path                 string
	flags                uint32
	isRegular, isRemoved bool
	modified             time.Time
}

func (x *xnu) vnode(pid, fd int) openVnode {
	const kindBits, regular = 0o170000, 0o100000
	info := x.ask(vnodeWithPath, pid, fd)
	if info == nil {
		return openVnode{}
	}
	vnode := info[fileInfoSize:]
	return openVnode{
		path: pathIn(vnode), flags: littleEndian.Uint32(info),
		isRegular: littleEndian.Uint16(vnode[modeAt:])&kindBits == regular, isRemoved: littleEndian.Uint16(vnode[linksAt:]) == 0,
		modified: time.Unix(int64(littleEndian.Uint64(vnode[modifiedAt:])), int64(littleEndian.Uint64(vnode[modifiedAt+8:]))),
	}
}

// paths gives those of a process's open files for which keep is true.
func (x *xnu) paths(pid int, keep func(openVnode) bool) (paths []string) {
	for _, fd := range x.descriptors(pid, vnodeType) {
		if v := x.vnode(pid, fd); v.path != "" && keep(v) {
			paths = append(paths, v.path)
		}
	}
	return paths
}

// socket gives a name that no other descriptor has, or "". port is 0 unless it listens by TCP.
func (x *xnu) socket(pid, fd int) (name string, port int) {
	info := x.ask(socketDetails, pid, fd)
	if info == nil {
		return "", 0
	}
	if littleEndian.Uint32(info[kindAt:]) == tcpKind && littleEndian.Uint32(info[tcpStateAt:]) == tcpListening {
		port = int(binary.BigEndian.Uint16(info[localPortAt:]))
	}
	return fmt.Sprintf("%s[%d.%d]", socketLead, pid, fd), port
}

func (x *xnu) openFile(pid, fd int) string {
	if path := x.vnode(pid, fd).path; path != "" {
		return path
	}
	name, _ := x.socket(pid, fd)
	return name
}

func (x *xnu) openFiles(pid int) []string {
	targets := x.paths(pid, func(openVnode) bool { return true })
	for _, fd := range x.descriptors(pid, socketType) {
		name, _ := x.socket(pid, fd)
		targets = append(targets, name)
	}
	return targets
}

func (x *xnu) filesBeingWritten(pid int) []string {
	stderr := x.vnode(pid, 2).path
	return x.paths(pid, func(v openVnode) bool {
		return v.flags&forWriting != 0 && v.isRegular && !v.isRemoved && v.path != stderr
	})
}

func (x *xnu) lockedFiles(pid int, suffix string) []string {
	return x.paths(pid, func(v openVnode) bool {
		return v.flags&wasLocked != 0 && !v.isRemoved && strings.HasSuffix(v.path, suffix)
	})
}

func (x *xnu) removedFiles(pid int, suffix string) map[string]time.Time {
	removed := map[string]time.Time{}
	for _, fd := range x.descriptors(pid, vnodeType) {
		if v := x.vnode(pid, fd); v.isRemoved && v.path != "" && strings.HasSuffix(v.path, suffix) {
			removed[v.path] = v.modified
		}
	}
	return removed
}

// lockHolders must ask each process, since macOS has no table of locks.
func (x *xnu) lockHolders(paths []string) (map[string]int, error) {
	processes, err := all()
	holders := map[string]int{}
	for _, p := range processes {
		for _, locked := range x.lockedFiles(p.PID, "") {
			for _, path := range paths {
				if isSameFile(path, locked) {
					holders[path] = p.PID
				}
			}
		}
	}
	return holders, err
}

// isSameFile touches neither unless their names agree.
func isSameFile(a, b string) bool {
	if filepath.Base(a) != filepath.Base(b) {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// listeningSockets has only the process's own.
func (x *xnu) listeningSockets(pid int, _ ...string) (map[string]int, error) {
	ports := map[string]int{}
	for _, fd := range x.descriptors(pid, socketType) {
		if name, port := x.socket(pid, fd); port != 0 {
			ports[name] = port
		}
	}
	return ports, nil
}

func (x *xnu) arguments(pid int) []byte {
	raw, _ := x.kernel.ProcArgs(pid)
	args, _ := splitProcArgs(raw)
	return args
}

// ownEnvironment is nil if it is withheld, as it is for Apple's own programs, the shells among them.
func (x *xnu) ownEnvironment(pid int) []byte {
	raw, _ := x.kernel.ProcArgs(pid)
	if _, variables := splitProcArgs(raw); bytes.Contains(variables, []byte("=")) {
		return variables
	}
	return nil
}

// environment takes one that is withheld from the nearest descendant in the same process group,
// which has inherited it. A terminal or a login, whose children get groups of their own, has none.
// Nor has a program whose environment is really empty, or one above it: what is set below that,
// such as an agent's marks, has not come from above.
func (x *xnu) environment(pid int) []byte {
	if variables := x.ownEnvironment(pid); variables != nil || !x.isApples(pid) {
		return variables
	}
	processes := x.recentProcesses()
	at := slices.IndexFunc(processes, func(p consent.Process) bool { return p.PID == pid })
	if at < 0 {
		return nil
	}
	group := slices.DeleteFunc(slices.Clone(processes), func(p consent.Process) bool { return p.Group != processes[at].Group })
	for _, below := range Below(group, func(p consent.Process) bool { return p.Parent == pid }) {
		if variables := x.ownEnvironment(below.PID); variables != nil || !x.isApples(below.PID) {
			return variables
		}
	}
	return nil
}

// isApples reports whether a process runs a program from the folders that come with macOS.
func (x *xnu) isApples(pid int) bool {
	raw, _ := x.kernel.ProcArgs(pid)
	program := string(raw[min(countSize, len(raw)):])
	isIn := func(folder string) bool { return strings.HasPrefix(program, folder) }
	return slices.ContainsFunc([]string{"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/libexec/", "/System/"}, isIn)
}

// countSize is that of the number with which kern.procargs2 begins.
const countSize = 4

// recentProcesses lets the many questions of one look share a list.
func (x *xnu) recentProcesses() []consent.Process {
	const recent = 50 * time.Millisecond
	x.mu.Lock()
	defer x.mu.Unlock()
	if time.Since(x.listedAt) > recent {
		x.listed, _ = all()
		x.listedAt = time.Now()
	}
	return x.listed
}

// splitProcArgs takes apart kern.procargs2: the number of arguments, the program's path with
// padding, the arguments and the environment.
func splitProcArgs(raw []byte) (args, environment []byte) {
	if len(raw) < countSize {
		return nil, nil
	}
	_, rest, _ := bytes.Cut(raw[countSize:], []byte{0})
	rest = bytes.TrimLeft(rest, "\x00")
	environment = rest
	for count := littleEndian.Uint32(raw); count > 0 && len(environment) > 0; count-- {
		_, environment, _ = bytes.Cut(environment, []byte{0})
	}
	return rest[:len(rest)-len(environment)], environment
}
