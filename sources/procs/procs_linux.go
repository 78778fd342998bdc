package procs

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"interlock/model/consent"
	"interlock/sources/internal/file"
)

func lookUp(pid int) (consent.Process, error) {
	var buf [1024]byte
	stat, err := readSmall("/proc/"+strconv.Itoa(pid)+"/stat", buf[:])
	if err != nil {
		return consent.Process{}, err
	}
	return parseStat(stat)
}

// readSmall takes three system calls where os.ReadFile takes eight, which adds
// up over a scan of every process.
func readSmall(path string, buf []byte) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	n, err := unix.Read(fd, buf)
	return buf[:max(n, 0)], err
}

var errBadStat = errors.New("unexpected format of /proc/PID/stat")

// parseStat counts fields from the last ")", since the name may hold anything.
func parseStat(stat []byte) (consent.Process, error) {
	const state, parent, group, leader, terminal, start = 0, 1, 2, 3, 4, 19
	open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if open < 0 || end < open {
		return consent.Process{}, errBadStat
	}
	var fields [start + 1]string
	rest := string(stat[min(end+2, len(stat)):])
	for i := range fields {
		fields[i], rest, _ = strings.Cut(rest, " ")
	}
	if fields[start] == "" {
		return consent.Process{}, errBadStat
	}
	ppid, err := strconv.Atoi(fields[parent])
	if _, startErr := strconv.ParseUint(fields[start], 10, 64); err != nil || startErr != nil {
		return consent.Process{}, errBadStat
	}
	p := consent.Process{Life: consent.LifeRunning, Parent: ppid, Name: string(stat[open+1 : end]), Start: strings.Clone(fields[start])}
	p.Group, _ = strconv.Atoi(fields[group])
	p.Leader, _ = strconv.Atoi(fields[leader])
	p.HasTerminal = fields[terminal] != "0"
	p.Stopped = fields[state] == "T" || fields[state] == "t"
	if fields[state] == "Z" || fields[state] == "X" {
		p.Life = consent.LifeZombie
	}
	return p, nil
}

// scan returns the user's running processes with one of the wanted names, among
// the pids that are worth a look, in order.
func scan(wanted, setUID []string, worth func(pid int) bool) (found []consent.Process, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	names, err := file.Names("/proc")
	if err == nil && len(names) == 0 {
		err = errors.New("/proc is not mounted")
	}
	var buf [64]byte
	for _, name := range names {
		if name[0] < '1' || name[0] > '9' {
			continue
		}
		pid, _ := strconv.Atoi(name)
		if !worth(pid) {
			continue
		}
		comm, readErr := readSmall("/proc/"+name+"/comm", buf[:])
		if errors.Is(readErr, unix.EMFILE) || errors.Is(readErr, unix.ENFILE) {
			return nil, readErr
		}
		comm = bytes.TrimSuffix(comm, []byte("\n"))
		if readErr != nil || !HasName(wanted, string(comm)) {
			continue
		}
		belongs := ours(name) || (HasName(setUID, string(comm)) && mayBeOurs(name))
		if !belongs {
			continue
		}
		if p := (System{}).Process(pid); p.Life == consent.LifeRunning {
			found = append(found, p)
		}
	}
	return found, err
}

func arguments(pid int) []byte {
	const usual = 512
	path := "/proc/" + strconv.Itoa(pid) + "/cmdline"
	args, _ := readSmall(path, make([]byte, usual))
	if len(args) == usual {
		args, _ = os.ReadFile(path)
	}
	return args
}

// environment is nil if it cannot be read.
func environment(pid int) []byte {
	var buf [8 << 10]byte
	path := "/proc/" + strconv.Itoa(pid) + "/environ"
	start, err := readSmall(path, buf[:])
	variables := bytes.Clone(start)
	if len(start) == len(buf) {
		variables, err = os.ReadFile(path)
	}
	if err != nil {
		return nil
	}
	return variables
}

func realDir(pid int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
	return dir
}

// ours goes by the real uid: the folder's owner is root for a set-uid program
// and for one that forbids dumps, as screen lockers do.
func ours(pid string) bool { return realUID(pid) == strconv.Itoa(os.Getuid()) }

func realUID(pid string) string {
	var buf [1024]byte
	status, _ := readSmall("/proc/"+pid+"/status", buf[:])
	_, uids, _ := bytes.Cut(status, []byte("\nUid:\t"))
	uid, _, _ := bytes.Cut(uids, []byte("\t"))
	return string(uid)
}

// mayBeOurs is asked about a process under another uid. Its login uid survives
// every change of user. Where that is unset, root's and nobody's may be anybody's.
func mayBeOurs(pid string) bool {
	const unset, root, nobody, olderNobody = "4294967295", "0", "65534", "99"
	var buf [16]byte
	login, _ := readSmall("/proc/"+pid+"/loginuid", buf[:])
	own, _ := os.ReadFile("/proc/self/loginuid")
	switch {
	case string(login) == strconv.Itoa(os.Getuid()):
		return true
	case len(login) > 0 && string(login) != unset && !bytes.Equal(login, own):
		return false
	}
	return slices.Contains([]string{root, nobody, olderNobody}, realUID(pid))
}

func identify() Machine {
	line := func(path string) string {
		var buf [128]byte
		data, _ := readSmall(path, buf[:])
		return string(bytes.TrimSpace(data))
	}
	m := Machine{ID: line("/etc/machine-id"), BootID: line("/proc/sys/kernel/random/boot_id")}
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	m.PIDDomain = "linux:" + m.ID + ":" + namespace
	return m
}

// domainWithoutID knows that the first pid namespace has the same number on every machine.
func domainWithoutID(m Machine) string {
	const first = "pid:[4026531836]"
	namespace := strings.TrimPrefix(m.PIDDomain, "linux:"+m.ID+":")
	if namespace == first {
		if info, err := os.Stat("/etc/machine-id"); err != nil || info.ModTime().Before(bootTime()) {
			return ""
		}
	}
	return "linux::" + namespace
}
