package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/sources/claude"
)

const leftArrow = "\x1b[D"

// awaitJob waits for a background session that is none of the known processes. It runs no interlock.
func (g *guarded) awaitJob(known ...int) (job consent.Registration) {
	g.t.Helper()
	testrig.UntilWithin(g.t, 6*testrig.Patience, "a background session", func() bool {
		paths, _ := filepath.Glob(g.Path(".claude/sessions/*.json"))
		return slices.ContainsFunc(paths, func(path string) bool {
			job, _ = claude.ReadEntry(path)
			return job.Job != "" && !job.Spare && testrig.Running(job.PID) && !slices.Contains(known, job.PID)
		})
	})
	return job
}

// wantOneRow requires that the job is all that is listed, and that it is halted and disarmed.
func (g *guarded) wantOneRow(job consent.Registration) {
	g.t.Helper()
	s := g.Status()
	if len(s.Sessions) != 1 || s.Sessions[0].PID != job.PID || s.Sessions[0].Halt == "" || s.Sessions[0].Consent != consent.Disarmed {
		g.t.Fatalf("got %+v", s.Sessions)
	}
}

func (g *guarded) awaitHeldIn(job consent.Registration) {
	g.t.Helper()
	g.awaitHeldBy(guard.Owner{Process: guard.Process{PID: job.PID}})
}

// reapEnded reaps until one session is left. A socket outlasts its process by a moment.
func (g *guarded) reapEnded() {
	g.t.Helper()
	testrig.Until(g.t, "one session to be left", func() bool { return g.Run("reap") != "" && len(g.Status().Sessions) == 1 })
}

// withoutConsole is a sandbox in which no interlock runs but the guard.
func withoutConsole(t *testing.T) *guarded {
	g := newGuarded(t, "default")
	g.watch.Signal(syscall.SIGTERM)
	g.watch.Wait()
	return g
}

func TestAHaltAndADisarmFollowTheLeftArrowAndEachRespawn(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		g := withoutConsole(t)
		g.AutoArm("src/web")
		c := g.session("web")
		g.Run("halt", "web")
		g.Run("disarm", "web")
		c.Type(g.touch("held") + " ;; " + g.touch("next"))
		g.awaitHeld(c)
		c.Press(leftArrow)
		moved := g.awaitJob()
		g.awaitHeldIn(moved)
		g.wantOneRow(moved)
		g.wantQuiet()

		if said, status := g.RunToEnd("src/web", "claude", "respawn", moved.Job); status != 0 {
			t.Fatal(said)
		}
		respawned := g.awaitJob(moved.PID)
		g.awaitHeldIn(respawned)
		g.wantOneRow(respawned)

		g.Run("kill", "web")
		g.Run("reap")
		g.RunToEnd("src/web", "claude", "respawn", moved.Job)
		restarted := g.awaitJob(moved.PID, respawned.PID)
		g.wantOneRow(restarted)
		g.wantNoMark("held")
		g.wantNoMark("next")

		// Once it is resumed, nothing brings the halt back.
		g.Run("resume", "web")
		g.Run("reset", "web")
		g.RunToEnd("src/web", "claude", "respawn", moved.Job)
		g.awaitJob(moved.PID, respawned.PID, restarted.PID)
		if web := testrig.Session(g.Status(), "web"); web.Halt != "" || web.Consent != consent.Auto {
			t.Errorf("got %+v", web)
		}
	})
}

func TestAWorkerThatTheDaemonRestartsAfterAKillIsStillHalted(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		g := withoutConsole(t)
		g.RunToEnd("src/web", "claude", "--bg", "--name", "web", "--permission-mode", "default", g.pause("go"))
		first := g.awaitJob()
		g.paused("go")
		g.Run("disarm", "web")
		g.API.On("go.pid", g.touch("held"))
		g.Run("kill", "web")
		g.Run("reap")
		restarted := g.awaitJob(first.PID)
		g.awaitHeldIn(restarted)
		g.wantOneRow(restarted)
		g.wantNoMark("held")

		// Nothing is kept for a job that has been removed.
		g.RunToEnd("src/web", "claude", "rm", first.Job)
		g.AwaitGone(restarted.PID)
		testrig.Until(t, "the last halt to be reaped", func() bool {
			g.Run("reap")
			return g.Do("sh", "-c", "cd .local/state/interlock/*; find halts conversations -type f") == ""
		})
	})
}

func TestAHaltFollowsSlashBg(t *testing.T) {
	t.Parallel()
	for _, before := range []string{"a turn", "nothing", "/clear and a turn"} {
		t.Run("after "+before, func(t *testing.T) {
			t.Parallel()
			g := withoutConsole(t)
			c := g.session("web")
			g.Run("halt", "web")
			g.Run("disarm", "web")
			if first := c.Entry().SessionID; strings.HasPrefix(before, "/clear") {
				c.Type("/clear")
				testrig.Until(t, "the new conversation", func() bool { return c.Entry().SessionID != first })
			}
			if strings.HasSuffix(before, "a turn") {
				c.Type("hello")
				g.awaitRecord("turn_duration")
			}
			c.Type("/bg " + g.touch("held"))
			job := g.awaitJob()
			g.awaitHeldIn(job)
			g.AwaitGone(c.PID)
			g.reapEnded()
			g.wantOneRow(job)
			g.wantNoMark("held")
			g.Run("resume", "web")
			g.awaitMark("held")
		})
	}
}

func TestAConsoleLetsAHaltFollowAConversationThatHasHadNoPrompt(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	c := g.session("web")
	g.Run("halt", "web")
	first := c.Entry().SessionID
	c.Type("/clear")
	testrig.Until(t, "the record of the new conversation", func() bool {
		id := c.Entry().SessionID
		return id != first && strings.Contains(g.Do("sh", "-c", "cat .local/state/interlock/*/conversations/*"), id)
	})
	c.Type("/bg " + g.touch("held"))
	g.awaitHeldIn(g.awaitJob())
	g.wantNoMark("held")
}

func TestAnArmStaysBehindAndAPersonsOwnResumeBeginsAfresh(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	c := g.session("web")
	g.finish(c, "", "heard")
	first := c.Entry().SessionID
	g.Run("arm", "web")
	g.Run("halt", "web")
	c.Type("/bg")
	job := g.awaitJob()
	g.AwaitGone(c.PID)
	g.reapEnded()
	if web := testrig.Session(g.Status(), "web"); web.Armed || web.Halt == "" {
		t.Fatalf("got %+v", web)
	}
	g.Run("resume", "web")

	// The old transcript still says where the conversation went, but this halt is not the job's.
	again := g.session("web", "--resume", first, "--name", "again")
	g.finish(again, "", "afresh")
	g.Run("halt", "again")
	again.Type("/exit")
	g.AwaitGone(again.PID)
	if row := testrig.Session(g.Status(), "web"); row.PID != job.PID || row.Halt != "" {
		t.Errorf("got %+v", row)
	}
	wantText(t, g.Run("reap"), "removed the halt of again")
	g.wantNoAlarm()
}

// standInJob starts a stand-in for a background session, whose job has the same name.
func standInJob(h *testrig.Home, name string) *hooked {
	job := h.Agent(name, "src/web")
	h.Write(job.EntryPath(), strings.Replace(h.Read(job.EntryPath()), "{", `{"jobId": "`+name+`", `, 1))
	h.Write(".claude/jobs/"+name+"/state.json", "{}")
	return newHooked(h.With("CLAUDE_JOB_DIR="+h.Path(".claude/jobs/"+name)), job)
}

func TestAnUnreadableLinkToAJobIsAProblemAndItsHaltOutlastsAReap(t *testing.T) {
	t.Parallel()
	for _, link := range []string{"the job's file", "our record"} {
		t.Run(link, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			old := h.Agent("old", "src/web")
			h.Exits(1, "halt", "old") // It is written, though no guard is installed.
			h.Run("disarm", "old")
			h.Kill(old)
			standInJob(h, "11111111")
			path := h.Write(".claude/jobs/11111111/state.json", `{"movedFromSessionId": "`+old.SessionID+`", "createdAt": "2999-01-01T00:00:00Z"}`)
			if link == "our record" {
				records, _ := filepath.Glob(h.Place().StateDir + "/conversations/*.json")
				path = records[0]
			}
			testrig.Must(t, os.Rename(path, h.Path("aside")))
			testrig.Must(t, os.Mkdir(path, 0o700))
			h.Try("reap")
			wantText(t, h.Run("status"), "it cannot be told whether")

			testrig.Must(t, errors.Join(os.Remove(path), os.Rename(h.Path("aside"), path)))
			if job := testrig.Session(h.Status(), "11111111"); job.Halt == "" || job.Consent != consent.Disarmed {
				t.Errorf("got %+v", job)
			}
		})
	}
}

func TestFilesThatCannotBeReadEndNoHaltAndMakeNone(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	old := newHooked(h, h.Agent("old", "src/web"))
	old.want("", old.call())
	h.Run("halt", "old")
	h.Kill(old.agent)
	testrig.Must(t, os.Rename(h.Path(old.path()), h.Path("aside")))
	testrig.Must(t, os.Mkdir(h.Path(old.path()), 0o700))

	moved, unrelated := standInJob(h, "11111111"), standInJob(h, "22222222")
	unrelated.want("", unrelated.call())
	if h.Try("reap"); !strings.Contains(h.Run("status"), "it cannot be told whether the halt") {
		t.Errorf("got %s", h.Run("status"))
	}

	testrig.Must(t, os.Remove(h.Path(old.path())))
	h.Write(old.path(), "\xef\xbb\xbf"+h.Read("aside")+`{"type":"continued-in","timestamp":"2999-01-01T00:00:00Z","continuedInSessionId":"11111111-0"}`+"\r\n")
	entry := h.Read(moved.agent.EntryPath())
	h.Write(moved.agent.EntryPath(), entry[:20])
	held := moved.call()
	moved.awaitHeld(1)
	unrelated.want("", unrelated.call())
	h.Write(moved.agent.EntryPath(), entry)
	h.Run("resume", "11111111")
	moved.want("", held)
}

func TestASideChatAndAForkOfAHaltedCodexThreadAreHaltedToo(t *testing.T) {
	t.Parallel()
	g, c, web := guardedCodex(t, "--yolo")
	early := g.Codex("src/web", "fork", "--yolo", web.ID).Ready()
	earlyRow := g.awaitNew("web", web)
	g.Run("halt", web.ID)
	g.turn(early, earlyRow.ID, "early")

	fork := g.Codex("src/web", "--yolo", "resume", web.ID).Ready()
	fork.Type("/fork")
	forked := g.awaitNew("web", web, earlyRow)
	fork.Type(g.touch("forked"))
	g.awaitWaitingGuard(forked)
	g.Run("resume", forked.ID)
	g.awaitMark("forked")
	g.awaitStatus(forked.ID, "idle")
	g.turn(fork, forked.ID, "free")

	press := func(text string, taken func(model.Snapshot) bool) {
		c.Send(text).See(strings.Fields(text)[0])
		testrig.Until(t, text, func() bool { return c.Press(testrig.Enter) != nil && taken(g.Status()) })
	}
	press("/side", func(s model.Snapshot) bool { return len(s.Sessions) == 4 })
	side := g.awaitNew("web", web, earlyRow, forked)
	g.awaitRow(side.ID, "its halt", func(s model.Session) bool { return s.HaltedByName })
	c.Await("Ask a follow-up")
	press("RUN:date>"+g.Path("side"), func(s model.Snapshot) bool { return testrig.Session(s, side.ID).Status == "busy" })
	g.awaitWaitingGuard(side)
	g.wantNoMark("side")
	g.wantNoAlarm()
}
