package core

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"interlock/model"
)

func TestEveryVerbHasAHandlerAndEveryHandlerAVerb(t *testing.T) {
	if handled := slices.Sorted(maps.Keys(handlers)); !slices.Equal(handled, model.Verbs()) {
		t.Errorf("the core handles\n%v, and the model declares\n%v", handled, model.Verbs())
	}
}

// olderHost answers as an interlock does that knows only the verbs of the first release.
type olderHost struct{}

func (olderHost) List() []model.Host { return nil }

func (olderHost) Do(_ string, a model.Action) (res model.Result) {
	if a.Verb == model.Disarm || a.Verb == model.Arm {
		res.Add(model.Done.Because("done", "done"))
	} else {
		res.Add(model.Refused.Because(model.CodeUsage, "no such action"))
	}
	return res
}

func TestAVerbsTraitsDecideHowItIsRefusedOrExplained(t *testing.T) {
	for _, c := range []struct {
		action   model.Action
		readOnly bool
		want     string
	}{
		{model.Action{Verb: model.Arm, DryRun: true}, false, "arm has no dry run"},
		{model.Action{Verb: model.Disarm}, true, "interlock is read-only"},
		{model.Action{Verb: "fly"}, false, `has no action "fly"`},
		{model.Action{Verb: model.GateOpened}, false, "has no action"},
		{model.Action{Verb: model.Reap, DryRun: true, Host: "far"}, true, "no such action"},
		{model.Action{Verb: model.ListLog, Host: "far"}, true, "cannot list this for another machine"},
		{model.Action{Verb: model.Halt, Host: "far"}, false, "nothing was done: far runs an older interlock"},
		{model.Action{Verb: model.Disarm, Host: "far"}, false, "other sessions may still push"},
	} {
		core := &Core{w: World{Hosts: olderHost{}}, opts: Options{ReadOnly: c.readOnly}}
		res := core.Do(c.action)
		if got := res.Outcomes[0].Message + strings.Join(res.Warnings, ""); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %q, want %q", c.action, got, c.want)
		}
	}
}
