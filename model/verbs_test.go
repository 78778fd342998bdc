package model

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"interlock/model/consent"
	"interlock/model/gate"
)

func TestEveryVerbConstantHasARow(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	constants := 0
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, _ := node.(*ast.ValueSpec)
			if spec == nil || len(spec.Values) == 0 {
				continue
			}
			if kind, _ := spec.Type.(*ast.Ident); kind != nil && kind.Name == "Verb" {
				constants++
				value, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				if _, declared := verbs[Verb(value)]; !declared {
					t.Errorf("%s has no row in verbs", spec.Names[0])
				}
			}
		}
	}
	if constants != len(verbs) {
		t.Errorf("there are %d constants and %d rows", constants, len(verbs))
	}
}

func TestAnUnknownVerbHasNoTraitAndKeepsItsName(t *testing.T) {
	if Verb("fly").Has(^Trait(0)) || Verb("fly").Words() != "fly" || Reap.Words() != "clean up" {
		t.Error("the traits or the words are wrong")
	}
	if all := Verbs(); !slices.Contains(all, ListLog) || slices.Contains(all, RefusePush) {
		t.Errorf("an Action may have %v", all)
	}
}

func on(verb Verb, names ...string) Action {
	a := Action{Verb: verb}
	for _, name := range names {
		a.Targets = append(a.Targets, Target{Name: name})
	}
	return a
}

func TestAMoveTowardSafetyFollowsOnlyAGrantThatItUndoes(t *testing.T) {
	undoes := map[Verb][]Verb{Disarm: {Arm, Allow, Reset, Reap}, Halt: {Unhalt, Step}, Deny: {Unhalt, Step}, Pause: {Resume}, Lockdown: {ReleaseLockdown}}
	for safe, granting := range undoes {
		for _, earlier := range Verbs() {
			if got := on(safe, "a").MustFollow(on(earlier, "a")); got != slices.Contains(granting, earlier) {
				t.Errorf("%s follows %s: %t", safe, earlier, got)
			}
			if on(safe, "a").MustFollow(on(earlier, "b")) || on(safe).MustFollow(Action{Verb: earlier, Host: "far"}) {
				t.Errorf("%s waits for %s on something else", safe, earlier)
			}
		}
	}
}

func TestAnActionIsInEffectOnlyWhileTheSnapshotShowsIt(t *testing.T) {
	with := func(s Session) Snapshot {
		s.ID, s.Lives = "a", true
		return Snapshot{Sessions: []Session{s, {ID: "other", Lives: true}}}
	}
	blocked := func(b gate.Block) Snapshot {
		return Snapshot{Capture: Capture{Status: gate.Status{BlockedBy: []gate.Block{b}}}}
	}
	active := Token{Path: "/a"}
	active.Standing = 1
	for _, c := range []struct {
		action       Action
		done, notYet Snapshot
	}{
		{on(Arm, "a"), with(Session{Armed: true}), with(Session{})},
		{on(Arm, "a"), with(Session{Armed: true}), Snapshot{}},
		{on(Disarm, "a"), with(Session{Consent: consent.Disarmed}), with(Session{Consent: consent.Off})},
		{on(Disarm, "a"), Snapshot{}, with(Session{Armed: true})},
		{Action{Verb: Disarm, All: true}, with(Session{}), with(Session{Armed: true})},
		{on(Reset, "a"), with(Session{}), with(Session{File: "/arm"})},
		{on(Halt, "a"), with(Session{HaltedByName: true}), Snapshot{}},
		{on(Unhalt, "a"), with(Session{}), with(Session{HaltedByName: true})},
		{Action{Verb: Pause, Capture: CaptureOptions{Privacy: true}}, blocked(gate.Privacy), blocked(gate.Manual)},
		{on(Resume), blocked(gate.Privacy), blocked(gate.Manual)},
		{Action{Verb: Resume, Capture: CaptureOptions{AckLock: true}}, blocked(gate.Manual), Snapshot{Capture: Capture{Status: gate.Status{Latched: true}}}},
		{on(Lockdown), blocked(gate.Lockdown), Snapshot{}},
		{on(ReleaseLockdown), Snapshot{}, blocked(gate.Lockdown)},
		{on(InstallGuard), Snapshot{Guards: []GuardSetup{{Installed: true}}}, Snapshot{Guards: []GuardSetup{{}}}},
		{on(Acknowledge, "p"), Snapshot{Acked: []Problem{{ID: "p"}}}, Snapshot{Acked: []Problem{{ID: "q"}}}},
		{on(TokenClear, "/a"), Snapshot{Tokens: []Token{{Path: "/a"}}}, Snapshot{Tokens: []Token{active}}},
	} {
		done, _ := c.action.InEffect(&c.done)
		tooEarly, _ := c.action.InEffect(&c.notYet)
		if !done || tooEarly {
			t.Errorf("%+v: in effect when done is %t, and before that %t", c.action, done, tooEarly)
		}
	}
	if holds, _ := on(Reap, "a").InEffect(new(with(Session{}))); !holds {
		t.Error("what has been cleaned up does not stay so")
	}
}
