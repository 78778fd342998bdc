package demo

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/cmd/internal/child"
	"interlock/cmd/internal/wire"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/activity"
	"interlock/model/core"
)

// TestMain stands in for the program, which the demo's recorder starts again as its helper.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == child.GuardianArg:
		os.Exit(child.Guardian(os.Args[2:]))
	case len(os.Args) > 1 && os.Args[1] == child.SweepArg:
		os.Exit(child.Sweep())
	}
	m.Run()
}

// still is a demo whose play is left to the test.
func still(t *testing.T) (*stage, wire.Local) {
	if testing.Short() {
		t.Skip("it starts processes")
	}
	t.Parallel()
	stages := make(chan *stage, 1)
	local, end, err := start(core.Options{}, func(s *stage, _ context.Context) { stages <- s })
	testrig.Must(t, err)
	t.Cleanup(end)
	return <-stages, local
}

// troubles has a line for each session, problem or other part of the screen that is not as on the good day.
func troubles(s model.Snapshot) (lines []string) {
	for i := range s.Sessions {
		row := &s.Sessions[i]
		words := []string{row.PushState(s.Problems).Words, row.Unasked().Words, string(row.Owner)}
		for _, p := range row.State() {
			words = append(words, p.Words)
		}
		for _, p := range s.Problems {
			if p.Session == row.ID {
				words = append(words, p.Code)
			}
		}
		usual := []string{"", "closed", "armed", "alive", "busy", "busy?", "idle", "done"}
		if words = slices.DeleteFunc(words, func(w string) bool { return slices.Contains(usual, w) }); len(words) > 0 && words[0] != "held" {
			lines = append(lines, row.Name+": "+strings.Join(words, ", "))
		} else if len(words) > 1 {
			lines = append(lines, row.Name+": "+strings.Join(words[1:], ", "))
		}
	}
	for _, p := range s.Problems {
		if p.Session == "" {
			lines = append(lines, p.Code)
		}
	}
	if s.ActiveTokens() > 0 {
		lines = append(lines, "tokens")
	}
	if !s.Capture.Open {
		lines = append(lines, s.Capture.Why())
	}
	return lines
}

func await(t *testing.T, local wire.Local, what string, ok func(model.Snapshot) bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * testrig.Patience); !ok(local.Snapshot()); child.Sleep(t.Context(), 20*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s, with %q", what, troubles(local.Snapshot()))
		}
	}
}

func TestTroubleComesOnePieceAtATimeAndGoesAgain(t *testing.T) {
	s, local := still(t)
	wants := []string{
		"asks Bash", "command runs", "hook-", "locked", "refused push", "4 failed", "died", "API error", "hook-", "dialog", "asks Bash", "tokens", "corrupt-token",
		"suspended", "interrupted", "never asks", "hook-", "hook-", "away", "unreadable-arm-file", "unknown",
	}
	if len(wants) != len(s.scenes()) {
		t.Fatalf("there are %d scenes", len(s.scenes()))
	}
	await(t, local, "a good day", func(s model.Snapshot) bool {
		return len(troubles(s)) == 0 && s.Totals().NeedYou == 1 && s.Totals().Unseen == 0
	})
	for round := range 2 {
		for i, scene := range s.scenes() {
			scene.begin()
			await(t, local, fmt.Sprintf("%s alone, in scene %d of round %d", wants[i], i, round), func(s model.Snapshot) bool {
				return len(troubles(s)) == 1 && strings.Contains(troubles(s)[0], wants[i])
			})
			scene.end()
		}
	}
	await(t, local, "a good day again", func(s model.Snapshot) bool { return len(troubles(s)) == 0 })
	testrig.Must(t, s.err)
}

func TestTheHeldCallObeysTheOperator(t *testing.T) {
	for verb, want := range map[model.Verb]activity.Outcome{model.Deny: activity.Refused, model.Step: activity.OK, model.Unhalt: activity.OK} {
		t.Run(string(verb), func(t *testing.T) {
			s, local := still(t)
			etl := []model.Target{{Name: "etl"}}
			s.obey("etl")
			if res := local.Do(model.Action{Verb: verb, Targets: etl}); !res.OK() {
				t.Fatalf("got %+v", res)
			}
			s.obey("etl")
			await(t, local, "the turn to end", func(s model.Snapshot) bool { return testrig.Session(s, "etl").Unseen && len(s.Problems) == 0 })
			entries := local.Do(model.Action{Verb: model.ListTimeline, Targets: etl, Lines: 50}).Listing.Timeline.Entries
			if !slices.ContainsFunc(entries, func(e activity.Entry) bool {
				return e.Command == heldCommand && e.Outcome == want && (want != activity.Refused || e.By == activity.ByGuard)
			}) {
				t.Errorf("got %+v", entries)
			}
		})
	}
}
