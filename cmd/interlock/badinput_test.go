package main

import (
	"os"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model/consent"
)

func TestABrokenConfigForgetsNoHostAndNoProfile(t *testing.T) {
	t.Parallel()
	// The first mistake leaves the other lines readable. The second leaves only the last good copy.
	for _, keepsLines := range []bool{true, false} {
		near, far := nearAndFar(t)
		work := near.Unregistered("work", "src/work", near.NewSocketPath())
		work.Profile = near.Path("work-profile")
		testrig.Must(t, work.Register())
		good := near.SSHConfig() + "hosts = ['far']\nclaude_dirs = ['~/work-profile']\n"
		if keepsLines {
			near.Config("bell = tru\n" + good)
		} else {
			near.Config(good)
			near.Run("status")
			near.Write(".config/interlock/config.toml", "<<<<<<< a merge went wrong")
		}
		wantText(t, near.Exits(1, "disarm", "--all"), "disarmed work", "sessions may still be armed", "config.toml: line")
		wantText(t, near.Exits(1, "lockdown"), "far: disarmed api")
		wantText(t, near.Exits(1, "lockdown", "--release"), "far: ended the lockdown", "hosts may have been missed")
		if row := testrig.Session(far.Status(), "api"); row.Consent != consent.Disarmed {
			t.Errorf("the far session is %+v", row)
		}
	}
}

func TestNestingIsBoundedInEveryFile(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := &chat{Home: h, agent: h.Agent("api", "src/api")}
	longKey, deep := strings.Repeat("a.", 10_000)+"a = 1\n", strings.Repeat(`{"a":[`, 50_000)
	h.Write("src/api/.pad.toml", longKey)
	h.Config(longKey)
	for _, path := range []string{
		".claude/sessions/1.json", ".pad/sessions/1.json", ".claude/settings.json", h.ArmPath("sess-0000000000000000"),
		"src/api/.claude/commit-approval-token.json", h.Place().StateDir + "/acks.json", h.Place().StateDir + "/gate.json",
	} {
		h.Write(path, deep)
	}
	const levels = 4_900
	nested := strings.Repeat(`[{"text":"hook","content":`, levels) + `""` + strings.Repeat("}]", levels)
	c.add(c.path(), strings.Repeat(`{"type":"user","message":{"content":`+nested+"}}\n", 20))

	wantText(t, h.Run("status"), "config.toml: line 3: a key is nested more than 16 deep", "api: other tools may arm it", "exceeded max depth")
	h.Run("disarm", "api")
}

func TestPadsFolderMayBeALinkWhoseTargetIsMadeAgain(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("src")
	api := h.Agent("api", "src/api")
	h.In("synced/pad")
	testrig.Must(t, os.Symlink("synced/pad", h.Path(".pad")))
	h.Run("disarm", "api")
	watch := h.Watch()
	h.As(api).Start("while-armed", "--", "sh", "-c", monitor).Await("not armed")
	testrig.Must(t, os.RemoveAll(h.Path("synced/pad")))
	pids := awaitStarts(h, 1)
	watch.Until("the folder to be missed", consentIs("api", consent.Auto))
	h.In("synced/pad")
	h.Run("disarm", "api")
	h.AwaitGone(pids...)
	watch.Until("the disarm", consentIs("api", consent.Disarmed))
}

func TestAnAgentInNoRegistryFailsADisarmOfAll(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.In("src/lost").Named(h.Tag + "-agent")
	for _, command := range [][]string{{"disarm", "--all"}, {"lockdown"}} {
		if out := h.Exits(1, command...); !strings.Contains(out, "src/lost but is in no registry") || strings.Contains(out, "no session is armed") {
			t.Errorf("%v said %q", command, out)
		}
	}
}
