package consent

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "5000")
	m.Run()
}

func TestWithoutEvidenceNothingIsArmed(t *testing.T) {
	if Decide(Evidence{}).Armed() || Decide(Evidence{Auto: AutoArm{On: true}}).Armed() || (Decision{}).Armed() {
		t.Error("armed")
	}
	if Reason("new").Owner() != Unknown {
		t.Error("an unknown reason proves something")
	}
}

func anyEvidence(t *rapid.T) Evidence {
	small := func(name string) int { return rapid.IntRange(0, 2).Draw(t, name) }
	yes := func(name string) bool { return rapid.Bool().Draw(t, name) }
	start := func(name string) string { return []string{"", "1", "2"}[small(name)] }
	e := Evidence{
		Headless: yes("headless"), Foreign: yes("foreign"), Rebooted: yes("rebooted"), Occupied: yes("occupied"),
		Auto:   AutoArm{On: yes("auto")},
		Agent:  rapid.SampledFrom([]Reason{"", Running, ProcessGone, ProcHidden}).Draw(t, "agent"),
		Socket: Socket{Node(rapid.IntRange(0, int(NodeListening)).Draw(t, "node")), 1, 1, 1},
		Bound:  Process{Life: Life(rapid.IntRange(0, int(LifeRunning)).Draw(t, "life")), Start: start("start")},
		File:   File{State: []FileState{FileValid, FileAbsent, FileUnreadable}[small("file")]},
	}
	if armed := yes("armed"); e.File.State == FileValid {
		e.File.Record = Record{
			Armed: armed, Disarmed: !armed, ProcStart: start("recorded start"),
			SocketIno: uint64(small("ino")), SocketDev: uint64(small("dev")), SocketMtime: int64(small("mtime")),
		}
	}
	return e
}

func TestDoubtNeverArms(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := anyEvidence(t)
		d, rec := Decide(e), e.File.Record
		owner := d.OwnerReason.Owner()
		for rule, broken := range map[string]bool{
			"never armed where pad is not":        d.Armed() && !d.PadArmed,
			"an arm needs proof of life":          d.State == Armed && (owner != Alive || !rec.Armed),
			"an arm needs a listener":             d.State == Armed && !e.Headless && e.Socket.Node != NodeListening,
			"an arm needs the recorded mtime":     d.State == Armed && !e.Headless && rec.SocketMtime != e.Socket.Mtime,
			"an arm needs its process":            d.State == Armed && e.Headless && (e.Bound.Life != LifeRunning || e.Rebooted || e.Foreign),
			"a disarm holds until proof of death": rec.Disarmed && owner != Dead && (d.State != Disarmed || d.Stale),
			"a directory's disarm holds":          rec.Disarmed && e.Headless && e.Occupied && d.State != Disarmed,
			"an unreadable file stays":            e.File.State == FileUnreadable && (d.State != Unreadable || d.Stale),
			"auto needs auto_arm and a session":   d.State == Auto && (!e.Auto.On || !d.Lives || e.Agent == ProcessGone),
		} {
			if broken {
				t.Fatalf("%s: %+v", rule, d)
			}
		}
	})
}
