package lockers

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"interlock/sources/internal/bus"
)

// sight knows whether the desktop's processes can be seen from here. In a pid
// namespace of our own, or under hidepid, the search may find no locker and get no error.
type sight struct{ known, blind bool }

// isBlind asks the kernel for the pid of the system bus, which is 0 if that lies
// outside our namespace. With no bus, logind keeps the gate closed in any case.
func (s *sight) isBlind(getenv func(string) string) bool {
	mounts, _ := os.ReadFile("/proc/self/mounts")
	groups, _ := os.Getgroups()
	if os.Geteuid() != 0 && hidesProcesses(string(mounts), append(groups, os.Getegid())) {
		return true
	}
	if s.known {
		return s.blind
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if unix.Connect(fd, &unix.SockaddrUnix{Name: socketOf(bus.SystemAddress(getenv))}) != nil {
		return false
	}
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	s.known, s.blind = true, err == nil && peer.Pid == 0
	return s.blind
}

// hidesProcesses reports whether /proc keeps a set-uid or set-gid locker from a user in those groups.
func hidesProcesses(mounts string, groups []int) bool {
	var options []string
	for line := range strings.Lines(mounts) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[1] == "/proc" {
			options = strings.Split(fields[3], ",") // The last mount covers the others.
		}
	}
	isExempt := slices.ContainsFunc(groups, func(group int) bool { return slices.Contains(options, "gid="+strconv.Itoa(group)) })
	hides := slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, "hidepid=") }) // The kernel leaves out hidepid=0.
	return hides && (!isExempt || slices.Contains(options, "hidepid=ptraceable"))
}

func socketOf(address string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(address, "unix:"), ";")
	for pair := range strings.SplitSeq(first, ",") {
		key, value, _ := strings.Cut(pair, "=")
		value, _ = dbus.UnescapeBusAddressValue(value)
		switch key {
		case "path":
			return value
		case "abstract":
			return "@" + value
		}
	}
	return ""
}
