package main

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/sources/hooksettings"
	"interlock/sources/registry"
	"interlock/sources/transcript"
	"interlock/statefiles/alerted"
	"interlock/statefiles/gatestate"
)

// The files in testdata/released were written by the first release, 6aa6c77, and those
// in its folder c6b14a7 by the second. They are never to be changed.

func TestTheFirstReleasesStateOpensWhole(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	state := h.Place().StateDir
	testrig.Must(t, os.CopyFS(state, os.DirFS("testdata/released/state")))
	testrig.Must(t, os.CopyFS(h.Path(".pad/sessions"), os.DirFS("testdata/released/pad")))

	s := h.Place().Open(noOptions).Snapshot()
	if blocks := s.Capture.BlockedBy; !slices.Equal(blocks, []gate.Block{gate.Lockdown, gate.Privacy, gate.Manual, gate.NoKeeper}) ||
		s.Capture.Generation != 3 || s.Capture.Holds[2].Until.IsZero() {
		t.Errorf("the gate is %+v", s.Capture)
	}
	if row := testrig.Session(s, "api"); row.Consent != consent.Disarmed || row.Cwd != "/home/user/src/api" {
		t.Errorf("the session is %+v", row)
	}
	if hookNamed(s, "check").Reason != "wrong store" || hookNamed(s, "lint").Verdict != "FAILED" || len(s.Acked) != 1 ||
		!slices.Equal(testrig.Codes(s), []string{"no-keeper", "hook-failing"}) {
		t.Errorf("the hooks are %+v, with %+v and %+v", s.Hooks, s.Problems, s.Acked)
	}
	if log := h.Run("log", "--json"); log != h.Read(state+"/audit.jsonl") || strings.Count(log, "\n") != 8 {
		t.Errorf("the log reads\n%s", log)
	}
	if left, ok := (gatestate.Store{Dir: state}).Read(); !ok || !gate.Unkept(left, left.Boot).Latched {
		t.Errorf("the latch is lost: %+v", left)
	}
	if keys := (alerted.Store{StateDir: state}).Keys(); !slices.ContainsFunc(s.Problems, func(p model.Problem) bool {
		return slices.Contains(keys, model.Digest("")+"-"+model.Digest(cmp.Or(p.OldID, p.ID), p.Fingerprint))
	}) {
		t.Errorf("a problem that was alerted would be alerted again: %v", keys)
	}
	wantText(t, h.Run("lockdown", "--release"), "ended the lockdown")
}

func TestAHostOfTheFirstReleaseIsUnderstood(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	recording, err := os.ReadFile("testdata/released/serve.jsonl")
	testrig.Must(t, err)
	h.Write("reply", string(recording))
	replay := h.Write("ssh", "#!/bin/sh\ncat \"$HOME/reply\"; cat >/dev/null")
	testrig.Must(t, os.Chmod(replay, 0o700))
	h.Config(fmt.Sprintf("remote.ssh = [%q]", replay))
	wantText(t, h.Run("status", "--host", "old"), "old: 0 armed, 1 with pushes unknown, LOCKDOWN", "~/src/api", "wrong store")
}

func TestAWorldWithTheFirstReleasesFieldsSeesTheSame(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("src")
	h.Write(".claude/settings.json", `{"hooks":{"PostToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"~/relay.sh"}]}]}}`)
	testrig.Must(t, os.Chmod(h.Write("relay.sh", "#!/bin/sh\n"), 0o700))
	c := &chat{Home: h, agent: h.Agent("api", "src/api")}
	c.add(c.path(), c.tool(saysHealthy))
	world := h.Place().World()
	want := core.New(world, noOptions).Snapshot()

	world.Agents, world.Pad, world.Reads, world.Debts, world.WorkingDir, world.LastGoodConfig = nil, nil, nil, nil, nil, nil
	world.ClaudeDirs, world.PadConfig, world.Registry = []string{h.Path(".claude")}, registry.PadConfig(h.Dir, h.Getenv), registry.Files{}
	world.Hooks.Settings, world.Hooks.Transcripts = hooksettings.Files{}, &transcript.Source{}
	got := core.New(world, noOptions).Snapshot()
	if worst, _ := got.Sessions[0].Routes().Worst(); worst != guard.Open || got.Sessions[0].Guard != guard.Off {
		t.Errorf("a world that knows no guard gives %+v", got.Sessions[0])
	}
	want.Agents, want.Guards, want.Sessions[0].Inbound = got.Agents, got.Guards, got.Sessions[0].Inbound
	want.Hooks[0].Script, want.Hooks[0].Details.Script = "", "" // Such a world has no way to look at scripts,
	want.Sessions[0].LastActive = time.Time{}                   // or to ask what a session is doing.
	want.Sessions[0].Turn = activity.Turn{}
	want.Sessions[0].GuardReason, want.Sessions[0].GuardInstallable = got.Sessions[0].GuardReason, false
	if !reflect.DeepEqual(got, want) || !got.Hooks[0].Healthy || got.Totals().Armed != 1 {
		t.Errorf("got\n%+v\nwant\n%+v", got, want)
	}
}
