// Package procs looks at processes and at their sockets. Of a process's
// environment it returns only the variable that is asked for.
package procs

import (
	"bytes"
	"errors"
	"math"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"interlock/model/consent"
	"interlock/sources/internal/file"
)

// System is the running machine.
type System struct{}

// Process looks at one pid.
func (System) Process(pid int) consent.Process {
	if pid <= 0 || pid > math.MaxInt32 {
		return consent.Process{PID: pid, Life: consent.LifeGone}
	}
	p, err := lookUp(pid)
	// A hidden process has no entry either, so it is gone only if a signal cannot find it.
	if err != nil && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
		p.Life = consent.LifeGone
	}
	p.PID = pid
	return p
}

// Named returns the user's running processes that have one of the names.
func (System) Named(names []string) ([]consent.Process, error) {
	return scan(names, nil, func(int) bool { return true })
}

// Args is a process's command line, or nil if that cannot be read.
func (System) Args(pid int) []string { return splitAtNUL(ask(&system.args, system.arguments, pid)) }

// Getenv is a variable of the environment that a process was started with. It is
// "" if that is not set or cannot be read.
func (System) Getenv(pid int, name string) string {
	for pair := range bytes.SplitSeq(ask(&system.variables, system.environment, pid), []byte{0}) {
		if value, ok := bytes.CutPrefix(pair, []byte(name+"=")); ok {
			return string(value)
		}
	}
	return ""
}

// WorkingDir is where a process works. It touches neither directory.
func (sys System) WorkingDir(pid int) consent.WorkingDir {
	return consent.WorkingDir{Real: ask(&system.folder, system.realDir, pid), Entered: sys.Getenv(pid, "PWD")}
}

func splitAtNUL(list []byte) []string {
	if len(list) == 0 {
		return nil
	}
	return strings.Split(strings.TrimRight(string(list), "\x00"), "\x00")
}

// HasName reports whether name, which the kernel may have cut short, is in names.
func HasName(names []string, name string) bool {
	return consent.Process{Name: name}.HasName(names)
}

// Socket looks at the node at path, and asks whether anything listens there.
func (System) Socket(path string) consent.Socket {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		if file.Missing(err) {
			return consent.Socket{Node: consent.NodeGone}
		}
		return consent.Socket{}
	}
	s := consent.Socket{Node: consent.NodeOther, Ino: st.Ino, Dev: uint64(st.Dev), Mtime: st.Mtim.Nano()} //nolint:unconvert,nolintlint // Dev is narrower on darwin
	if st.Mode&unix.S_IFMT == unix.S_IFSOCK {
		s.Node = probe(path)
	}
	return s
}

// probe connects a datagram socket to the path. The kernel refuses either way,
// and its reason tells a bound stream socket from an abandoned node, so the
// agent never sees a connection.
func probe(path string) consent.Node {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err != nil {
		return consent.NodeUnprobed
	}
	defer unix.Close(fd)
	switch err := unix.Connect(fd, &unix.SockaddrUnix{Name: path}); {
	case errors.Is(err, unix.EPROTOTYPE):
		return consent.NodeListening
	case errors.Is(err, unix.ECONNREFUSED):
		return consent.NodeDeaf
	}
	return consent.NodeUnprobed
}

// Machine identifies this machine, its boot and our view of its pids.
type Machine struct {
	// ID outlasts a reboot. It is the host name where there is no machine id.
	ID string
	// Anonymous is set when there is no machine id, or we cannot see it.
	Anonymous bool
	BootID    string
	// PIDDomain names the machine and the pid namespace. It is compared with what agents
	// write in their registries, so its spelling cannot change.
	PIDDomain string
}

// Identify reads the machine's identity.
func Identify() Machine {
	m := identify()
	if m.ID == "" {
		m.ID, _ = os.Hostname()
		m.Anonymous = true
	}
	return m
}

// Namespaces gives those of this process. It has none off Linux.
func Namespaces() consent.Namespaces {
	inode := func(path string) uint64 {
		var st syscall.Stat_t
		_ = syscall.Stat(path, &st)
		return st.Ino
	}
	return consent.Namespaces{Mount: inode("/proc/self/ns/mnt"), PID: inode("/proc/self/ns/pid")}
}

// PIDDomainWithoutID is how the pid domain was spelt before the machine had its id. It is "" unless
// that spelling can mean only this machine.
func (m Machine) PIDDomainWithoutID() string {
	if m.Anonymous {
		return ""
	}
	return domainWithoutID(m)
}
