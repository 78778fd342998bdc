package consent

import "testing"

// The system tests run these tables on real sockets and processes. Here are the
// corners that are hard to arrange for real.
func TestCorners(t *testing.T) {
	type change func(*Evidence)
	var (
		disarm   change = func(e *Evidence) { e.File.Record.Armed, e.File.Record.Disarmed = false, true }
		noFile   change = func(e *Evidence) { e.File = File{State: FileAbsent} }
		auto     change = func(e *Evidence) { e.Auto.On = true }
		foreign  change = func(e *Evidence) { e.Foreign = true }
		headless change = func(e *Evidence) { e.Headless, e.Socket = true, Socket{} }
		noMtime  change = func(e *Evidence) { e.File.Record.SocketMtime = 0 }
		noInode  change = func(e *Evidence) { e.File.Record.SocketIno = 0 }
		noStart  change = func(e *Evidence) { e.File.Record.ProcStart = "" }
		touched  change = func(e *Evidence) { e.Socket.Mtime++ }
		newInode change = func(e *Evidence) { e.Socket.Ino++ }
		occupied change = func(e *Evidence) { e.Occupied = true }
	)
	node := func(n Node) change { return func(e *Evidence) { e.Socket.Node = n } }
	agent := func(r Reason) change { return func(e *Evidence) { e.Agent = r } }
	bound := func(life Life, start string) change {
		return func(e *Evidence) { e.Bound = Process{Life: life, Start: start} }
	}
	const padArms, padDoesNot = true, false
	for i, tc := range []struct {
		changes       []change
		reason, owner Reason
		pad           bool
	}{
		{nil, ArmFile, Listening, padArms},
		{[]change{noInode}, ArmFile, Listening, padArms},
		{[]change{noInode, touched}, StaleFile, OtherMtime, padDoesNot},
		{[]change{touched}, StaleFile, OtherMtime, padArms},
		{[]change{noMtime}, StaleFile, NoIdentity, padDoesNot},
		{[]change{newInode}, StaleFile, OtherSocket, padDoesNot},
		{[]change{func(e *Evidence) { e.Socket.Dev++ }}, StaleFile, OtherSocket, padDoesNot},
		{[]change{node(NodeUnprobed)}, StaleFile, Refused, padArms},
		{[]change{node(NodeUnknown), newInode, disarm}, DisarmFile, Refused, padDoesNot},
		{[]change{node(NodeGone)}, StaleFile, SocketGone, padDoesNot},
		{[]change{node(NodeDeaf), touched}, StaleFile, NoListener, padArms},
		{[]change{agent(ProcessGone)}, StaleFile, ProcessGone, padArms},
		{[]change{func(e *Evidence) { e.Lockdown = true }}, LockedDown, Listening, padArms},
		{[]change{disarm, func(e *Evidence) { e.Lockdown = true }}, DisarmFile, Listening, padDoesNot},

		{[]change{foreign, newInode, disarm, auto}, DisarmFile, OtherDomain, padDoesNot},
		{[]change{foreign, node(NodeOther), touched}, StaleFile, OtherDomain, padArms},
		{[]change{foreign, node(NodeGone), noMtime}, StaleFile, OtherDomain, padDoesNot},
		{[]change{foreign, noInode, touched}, StaleFile, OtherMtime, padDoesNot},
		{[]change{foreign, headless, noMtime, bound(LifeGone, "")}, StaleFile, OtherDomain, padArms},

		{[]change{noFile}, NeverArmed, Listening, padDoesNot},
		{[]change{noFile, auto}, AutoArmed, Listening, padArms},
		{[]change{noFile, auto, node(NodeDeaf)}, Ended, NoListener, padDoesNot},
		{[]change{noFile, auto, node(NodeGone), agent(Running)}, Ended, SocketGone, padArms},
		{[]change{noFile, func(e *Evidence) { e.Auto = AutoArm{Fault: "large", Unsure: true} }}, AutoArmBroken, Listening, padArms},
		{[]change{noFile, func(e *Evidence) { e.Auto.Vetoed = true }}, AutoArmVetoed, Listening, padDoesNot},
		{[]change{auto, func(e *Evidence) { e.File = File{} }}, BadFile, Listening, padDoesNot},
		{[]change{func(e *Evidence) { e.File = File{PadMayRead: true} }}, BadFile, Listening, padArms},

		{[]change{headless}, ArmFile, Running, padArms},
		{[]change{headless, noFile}, NeverArmed, NoEvidence, padDoesNot},
		{[]change{headless, noFile, agent(Running), auto}, AutoArmed, Running, padArms},
		{[]change{headless, bound(LifeRunning, "")}, StaleFile, ProcHidden, padDoesNot},
		{[]change{headless, bound(LifeRunning, "8")}, StaleFile, PIDReused, padDoesNot},
		{[]change{headless, noStart, bound(LifeUnknown, "")}, StaleFile, ProcHidden, padArms},
		{[]change{headless, noStart}, ArmFile, Running, padArms},
		{[]change{headless, noStart, bound(LifeZombie, "7"), disarm, auto, agent(Running)}, DisarmFile, Zombie, padDoesNot},
		{[]change{headless, bound(LifeGone, ""), auto}, StaleFile, ProcessGone, padDoesNot},
		{[]change{headless, bound(LifeGone, ""), auto, agent(Running)}, AutoArmed, ProcessGone, padArms},
		{[]change{headless, bound(LifeGone, ""), occupied}, StaleFile, ProcessGone, padDoesNot},
		{[]change{headless, bound(LifeGone, ""), occupied, disarm, auto}, DisarmFile, Occupied, padArms},
		{[]change{headless, bound(LifeGone, ""), disarm}, StaleFile, ProcessGone, padDoesNot},
		{[]change{headless, occupied, disarm}, DisarmFile, Running, padDoesNot},
	} {
		e := Evidence{
			File:   File{State: FileValid, Record: Record{Armed: true, SocketIno: 1, SocketDev: 2, SocketMtime: 3, ProcStart: "7"}},
			Socket: Socket{NodeListening, 1, 2, 3}, Bound: Process{Life: LifeRunning, Start: "7"},
		}
		for _, change := range tc.changes {
			change(&e)
		}
		if d := Decide(e); d.Reason != tc.reason || d.OwnerReason != tc.owner || d.PadArmed != tc.pad || d.InForce() != (tc.reason == ArmFile || tc.reason == DisarmFile) {
			t.Errorf("row %d, want %s and %s: got %+v", i, tc.reason, tc.owner, d)
		}
	}
}

func TestOnlyAProjectTurnsAutoArmOn(t *testing.T) {
	on, off, silent := Switch{Exists: true, Set: true, On: true}, Switch{Exists: true, Set: true}, Switch{Exists: true}
	broken := Switch{Exists: true, Fault: "broken"}
	for _, tc := range []struct {
		project, user Switch
		want          AutoArm
	}{
		{on, Switch{}, AutoArm{On: true, File: "project"}},
		{on, on, AutoArm{On: true, File: "project"}},
		{on, off, AutoArm{Vetoed: true, File: "user"}},
		{on, broken, AutoArm{Fault: "broken", File: "user"}},
		{broken, on, AutoArm{Fault: "broken", File: "project"}},
		{silent, on, AutoArm{File: "project"}},
		{Switch{}, on, AutoArm{}},
	} {
		if got := ResolveAutoArm(tc.project, "project", tc.user, "user"); got != tc.want {
			t.Errorf("%+v and %+v gave %+v", tc.project, tc.user, got)
		}
	}
}
