package consent

import "testing"

func TestOnlyTheWritersOwnNamespaceProvesASocketGone(t *testing.T) {
	for name, socket := range map[string]Socket{"gone": {Node: NodeGone}, "a file": {Node: NodeOther}, "another, deaf": {Node: NodeDeaf, Ino: 2}, "another": {Node: NodeListening, Ino: 2}} {
		for _, armed := range []bool{true, false} {
			e := Evidence{File: File{State: FileValid, Record: Record{Armed: armed, Disarmed: !armed, SocketIno: 1, SocketMtime: 1}}, Socket: socket, Auto: AutoArm{On: true}}
			if d := Decide(e); !d.Stale {
				t.Errorf("%s, from here: %+v", name, d)
			}
			e.OtherNamespace = true
			if d := Decide(e); d.Stale || d.Armed() || d.OwnerReason.Owner() != Unknown || d.PadArmed != armed {
				t.Errorf("%s, from outside: %+v", name, d)
			}
			e.Agent = ProcessGone
			if d := Decide(e); d.OwnerReason.Owner() != Dead {
				t.Errorf("%s, with the agent's own death: %+v", name, d)
			}
		}
	}
}

func TestARecordGoesByTheNamespaceThatItsOwnerIsFoundIn(t *testing.T) {
	ours := Namespaces{Mount: 1, PID: 2}
	for rec, want := range map[Record]bool{
		{Socket: "s"}: false, {Socket: "s", MountNamespace: 1, PIDNamespace: 9}: false, {Socket: "s", MountNamespace: 9}: true,
		{}: false, {PIDNamespace: 2, MountNamespace: 9}: false, {PIDNamespace: 9}: true,
	} {
		if rec.IsFromOutside(ours) != want {
			t.Errorf("%+v is from outside: %t", rec, !want)
		}
	}
}

func TestAProgramIsKnownUnderTheNameThatNixOSGivesIt(t *testing.T) {
	for name, want := range map[string]bool{".gtklock-wrappe": true, ".slock-wrapped": true, "..slock-wrapped": true, ".slock-wrapped_": true, ".slock": false, ".slocker-wrappe": false} {
		if got := (Process{Name: name}).HasName([]string{"gtklock", "slock"}); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
