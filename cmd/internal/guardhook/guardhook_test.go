package guardhook

import (
	"fmt"
	"strings"
	"testing"

	"interlock/cmd/internal/wire"
	"interlock/cmd/testrig"
	"interlock/cmd/testrig/toy"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/guard"
)

func TestAToyAgentIsListedGuardedAndHalted(t *testing.T) {
	home := t.TempDir()
	place, err := wire.Find(func(name string) string { return map[string]string{"HOME": home}[name] })
	testrig.Must(t, err)
	world := place.World()
	world.Drivers = append(world.Drivers, toy.Driver(home))

	c := core.New(world, core.Options{})
	do := func(verb model.Verb) {
		t.Helper()
		if res := c.Do(model.Action{Verb: verb, Targets: []model.Target{{Name: "play"}}}); !res.OK() {
			t.Fatalf("%s gave %v", verb, res)
		}
	}
	refuses := func(turn string) bool {
		var out strings.Builder
		if err := Run(world, place.WorkingDir, "toy", guard.AtTool, strings.NewReader(fmt.Sprintf(`{"TurnID": %q}`, turn)), &out); err != nil {
			t.Error(err)
		}
		return strings.Contains(out.String(), `"Refuse":true`)
	}
	do(model.InstallGuard)
	if refuses("typed") || !refuses("pushed") {
		t.Error("only the pushed turn must be refused")
	}
	if row := testrig.Session(c.Snapshot(), "play"); row.Agent != "toy" || row.Guard != guard.On || row.Exposed() {
		t.Errorf("got %+v", row)
	}

	do(model.Halt)
	refused := make(chan bool)
	go func() { refused <- refuses("pushed") }()
	testrig.Until(t, "the call to be held", func() bool { return testrig.Session(c.Snapshot(), "play").Halt == guard.Halted })
	do(model.Arm)
	do(model.Unhalt)
	if <-refused {
		t.Error("a call was not judged by the consent at its resume")
	}
}

func TestAHookOfNoAgentBlocksItsTool(t *testing.T) {
	if err := Run(core.World{}, nil, "toy", guard.AtTool, strings.NewReader("{}"), nil); err == nil || !strings.Contains(err.Error(), `"toy"`) {
		t.Errorf("got %v", err)
	}
}
