package core_test

import (
	"strings"
	"testing"

	"interlock/model/core"
	"interlock/model/verdict"
)

func TestOnlyAReleasedKindOfAgentGetsRulesThatItDidNotDeclare(t *testing.T) {
	inMemory(t, func(m *memory) {
		m.start("a")
		m.hookFiles["/src/a/hooks"] = []verdict.Declared{{Event: verdict.SessionEnd, Label: "lint", Command: "lint", Words: []string{"lint"}}}
		expect := func(want string) {
			if hooks := m.core().Snapshot().Hooks; len(hooks) != 1 || !strings.HasPrefix(hooks[0].Reason, want) {
				t.Errorf("got %+v, want %q", hooks, want)
			}
		}
		expect("Claude Code records no SessionEnd hooks")
		m.adapt = func(w *core.World) {
			w.Agents, w.Drivers = nil, []core.Driver{{Name: "toy", Sessions: toy{m}.Sessions, Hooks: core.HookDriver{OfSession: toy{m}.SessionHooks}}}
		}
		expect("its agent is not known to record hooks")
	})
}
