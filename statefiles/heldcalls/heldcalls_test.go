package heldcalls

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"interlock/model/guard"
)

func published(t *testing.T, s Store, pid int, domain string) guard.HeldRecord {
	t.Helper()
	r := guard.HeldRecord{
		Owner: guard.Owner{PIDDomain: domain}, Guard: guard.Process{PID: pid, Start: "7"},
		HeldCall: guard.HeldCall{ID: "../call", Tool: "Bash", Since: time.Unix(1, 0).UTC()}, Input: "ls",
	}
	if err := s.Publish(r); err != nil || s.AnswerTo(r) != guard.Unanswered {
		t.Fatalf("got %v, and the answer %q", err, s.AnswerTo(r))
	}
	return r
}

func TestOnlyTheFirstAnswerCountsAndOnlyForItsOwnCall(t *testing.T) {
	s := Store{t.TempDir()}
	first, second := published(t, s, 1, "here"), published(t, s, 2, "here")
	if err := s.Answer(first, guard.Stepped); err != nil || !errors.Is(s.Answer(first, guard.Denied), fs.ErrNotExist) || s.AnswerTo(first) != guard.Stepped {
		t.Errorf("got %v, and the answer %q", err, s.AnswerTo(first))
	}
	s.Withdraw(second)
	if err := os.Rename(s.Path(first, guard.Stepped), s.Path(second, guard.Stepped)); err != nil || s.AnswerTo(second) != "" {
		t.Errorf("another call's step gave %q, %v", s.AnswerTo(second), err)
	}
}

func TestASweepLeavesRunningGuardsAndOtherNamespacesAlone(t *testing.T) {
	s := Store{t.TempDir()}
	killed, running, elsewhere := published(t, s, 1, "here"), published(t, s, 2, "here"), published(t, s, 1, "there")
	removed := s.Sweep("here", func(p guard.Process) bool { return p == running.Guard })
	if removed != 1 || s.AnswerTo(killed) != "" || s.AnswerTo(running) == "" || s.AnswerTo(elsewhere) == "" {
		paths, _ := s.List()
		t.Errorf("it has removed %d, and left %v", removed, paths)
	}
}
