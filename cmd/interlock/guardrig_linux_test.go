package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/audit"
)

// guarded is a sandbox with the guard installed. Its sessions need no approval for
// a tool, so only the guard can keep one from running.
type guarded struct {
	*testrig.Sandbox
	t     *testing.T
	mode  string
	watch testrig.Stream
}

// autoMode is Claude Code's default. In it a sandbox gives a session no flag and no settings.
const autoMode = "auto"

var everyMode = []string{autoMode, "default", "bypassPermissions"}

func newGuarded(t *testing.T, mode string, env ...string) *guarded {
	t.Helper()
	box := testrig.NewHome(t).Sandbox()
	box.Home = box.With(append(env, "IS_SANDBOX=1")...) // Claude Code lets root bypass permissions only then.
	if mode != autoMode {
		box.Write(".claude/settings.json", `{"skipDangerousModePermissionPrompt": true, "crossSessionInbound": "accept",
			"permissions": {"allow": ["Bash", "Monitor", "CronCreate", "Agent", "SendMessage"]}}`)
	}
	box.Run("guard", "install")
	return &guarded{box, t, mode, box.Watch()}
}

// inEveryMode runs a story in Claude Code's default mode, in manual mode, and without its permission checks.
func inEveryMode(t *testing.T, story func(g *guarded), env ...string) {
	t.Parallel()
	for _, mode := range everyMode {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			story(newGuarded(t, mode, env...))
		})
	}
}

func (g *guarded) session(name string, args ...string) *testrig.Claude {
	g.t.Helper()
	if g.mode == autoMode {
		return g.SessionAsItComes(name, args...)
	}
	return g.Session(name, append([]string{"--permission-mode", g.mode}, args...)...)
}

// inPrintMode names even auto mode, which is not the default of print mode.
func (g *guarded) inPrintMode(args ...string) []string {
	return append([]string{"--permission-mode", g.mode}, args...)
}

// touch is a step that leaves a mark, and pause one that runs until the mark is made.
func (g *guarded) touch(mark string) string { return "RUN:touch " + g.Path(mark) }
func (g *guarded) pause(mark string) string { return "RUN:" + g.pauseCommand(mark) }

func (g *guarded) pauseCommand(mark string) string {
	return fmt.Sprintf("echo $$ >%s.pid; until [ -e %[1]s ]; do sleep 0.05; done", g.Path(mark))
}

// paused waits for that pause to run, and gives its pid.
func (g *guarded) paused(mark string) int {
	g.t.Helper()
	testrig.Until(g.t, "the pause "+mark, func() bool { return len(g.PIDs(mark+".pid")) > 0 })
	return g.PIDs(mark + ".pid")[0]
}

func (g *guarded) awaitMark(mark string) {
	g.t.Helper()
	testrig.Until(g.t, "the command that makes "+mark, func() bool { return g.Exists(mark) })
}

func (g *guarded) wantNoMark(mark string) {
	g.t.Helper()
	if g.Exists(mark) {
		g.t.Fatalf("the command that makes %s has run", mark)
	}
}

// finish types a prompt whose last step makes the mark, and waits for the turn's end.
func (g *guarded) finish(c *testrig.Claude, steps, mark string) {
	g.t.Helper()
	c.Type(strings.TrimPrefix(steps+" ;; "+g.touch(mark), " ;; "))
	g.awaitMark(mark)
	c.AwaitStatus("idle")
}

// logged lists the codes of one action in the audit log.
func logged(h *testrig.Home, action model.Verb) (codes []string) {
	entries, _ := audit.Log{Dir: h.Place().StateDir}.Tail(100)
	for _, e := range entries {
		if e.Action == action {
			codes = append(codes, e.Code)
		}
	}
	return codes
}

func (g *guarded) refusals() []string { return logged(g.Home, model.RefusePush) }

// wantUnhindered requires that the guard has refused nothing and asked nothing.
func (g *guarded) wantUnhindered() {
	g.t.Helper()
	if refused, asked := g.refusals(), logged(g.Home, "ask"); len(refused)+len(asked) > 0 {
		g.t.Errorf("the guard has refused %v, and asked about %v", refused, asked)
	}
}

func (g *guarded) awaitRefusals(codes ...string) {
	g.t.Helper()
	testrig.Until(g.t, fmt.Sprint("the refusals ", codes), func() bool { return slices.Equal(g.refusals(), codes) })
}

func (g *guarded) awaitRow(name, what string, ok func(model.Session) bool) model.Session {
	g.t.Helper()
	return testrig.Session(g.watch.Until(what, func(s model.Snapshot) bool { return ok(testrig.Session(s, name)) }), name)
}

// awaitHeld waits until the guard holds a call of the session, and gives the guard's pid.
func (g *guarded) awaitHeld(c *testrig.Claude) (pid int) {
	g.t.Helper()
	return g.awaitHeldBy(guard.Owner{Process: guard.Process{PID: c.PID}})
}

func (g *guarded) awaitHeldBy(owner guard.Owner) (pid int) {
	g.t.Helper()
	place := g.Place()
	owner.PIDDomain = place.Machine.PIDDomain
	testrig.Until(g.t, "the guard to hold a call", func() bool {
		if m := place.GuardMemory().Read(owner); m != nil && len(m.Waiting) > 0 {
			pid = m.Waiting[len(m.Waiting)-1].PID
		}
		return testrig.Running(pid)
	})
	return pid
}

// awaitRecord waits for the session's transcript to hold text.
func (g *guarded) awaitRecord(text string) {
	g.t.Helper()
	testrig.Until(g.t, "a transcript to hold "+text, func() bool {
		paths, _ := filepath.Glob(g.Path(".claude/projects/*/*.jsonl"))
		return slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(g.Read(path), text) })
	})
}

func (g *guarded) wantUnseen(texts ...string) {
	g.t.Helper()
	for _, text := range texts {
		if g.API.Saw(text) {
			g.t.Errorf("%q has reached the model", text)
		}
	}
}

// wantQuiet requires that there is no problem, and that no hook is shown.
func (g *guarded) wantQuiet() {
	g.t.Helper()
	if s := g.Status(); len(s.Problems)+len(s.Hooks) > 0 {
		g.t.Errorf("got the problems %+v and the hooks %+v", s.Problems, s.Hooks)
	}
}

func routeOf(s model.Session, name guard.RouteName) guard.Route {
	for _, r := range s.Routes() {
		if r.Route == name {
			return r
		}
	}
	return guard.Route{}
}
