package gate

import "testing"

func TestASourceOnTrialOpensTheGateOnlyOnceItHasFollowedALock(t *testing.T) {
	start := func(left Durable, boot string) *Machine {
		m := New(left, boot)
		m.Apply(0, Sensors{{ID: SourceIOReg, Kind: LockSensor}})
		return m
	}
	m := start(Durable{}, "one")
	says := func(version string, locked, active bool, want Cause) {
		t.Helper()
		m.Apply(1, TrialReading{Reading{Origin: Origin{Logind: SourceIOReg, Session: "501"}, At: 1, Locked: locked, Active: active}, version})
		if s := m.Status(); s.LockCause != want || (s.Lock == IsUnlocked) != (want == "") || s.Sources[0].ID != SourceIOReg {
			t.Errorf("got %+v, want %q", s, want)
		}
	}
	says("25", false, true, CauseUnproven)
	says("25", false, false, CauseInactive)
	says("25", false, true, CauseUnproven)
	says("25", true, true, CauseHint)
	says("25", false, true, "")
	m = start(m.Durable(), "two")
	says("25", false, true, "")
	says("26", false, true, CauseUnproven)
}
