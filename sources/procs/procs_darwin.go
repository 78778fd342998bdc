package procs

import (
	"slices"

	"golang.org/x/sys/unix"

	"interlock/model/consent"
)

func lookUp(pid int) (consent.Process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return consent.Process{}, err
	}
	return fromKinfo(info), nil
}

// fromKinfo leaves Start empty: off Linux, pad calls a file that records one dead.
func fromKinfo(info *unix.KinfoProc) consent.Process {
	const stopped, zombie = 4, 5
	p := consent.Process{
		PID: int(info.Proc.P_pid), Parent: int(info.Eproc.Ppid), Group: int(info.Eproc.Pgid),
		Life: consent.LifeRunning, Name: unix.ByteSliceToString(info.Proc.P_comm[:]),
		StartedAt: info.Proc.P_starttime.Sec, Stopped: info.Proc.P_stat == stopped,
	}
	p.HasTerminal = info.Eproc.Tdev != -1
	p.Leader, _ = unix.Getsid(p.PID)
	if info.Proc.P_stat == zombie {
		p.Life = consent.LifeZombie
	}
	return p
}

func scan(wanted, _ []string, worth func(pid int) bool) (found []consent.Process, err error) {
	found, err = all()
	return slices.DeleteFunc(found, func(p consent.Process) bool { return !worth(p.PID) || !HasName(wanted, p.Name) }), err
}

func identify() Machine {
	boot, _ := unix.Sysctl("kern.bootsessionuuid")
	return Machine{BootID: boot, PIDDomain: "darwin"}
}

func domainWithoutID(Machine) string { return "" }
