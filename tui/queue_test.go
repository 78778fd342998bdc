package tui

import (
	"reflect"
	"testing"
	"testing/synctest"

	"interlock/model"
)

func TestOnlyWhatMustFollowAStuckActionWaitsForIt(t *testing.T) {
	on := func(verb model.Verb, names ...string) model.Action {
		a := model.Action{Verb: verb}
		for _, name := range names {
			a.Targets = append(a.Targets, model.Target{Name: name})
		}
		return a
	}
	for _, c := range []struct {
		stuck, next model.Action
		waits       bool
	}{
		{on(model.Disarm, "a"), on(model.Pause), false},
		{on(model.Disarm, "a"), on(model.Lockdown), false},
		{on(model.Disarm, "a"), on(model.Disarm), false},
		{on(model.Arm, "a"), on(model.Disarm, "b"), false},
		{on(model.Arm, "a"), on(model.Lockdown), false},
		{on(model.Lockdown), on(model.Pause), false},
		{on(model.Arm, "a"), model.Action{Verb: model.Disarm, Host: "far"}, false},
		{on(model.Arm, "a"), on(model.Disarm, "b", "a"), true},
		{on(model.Arm, "a"), on(model.Disarm), true},
		{on(model.Disarm), on(model.Arm, "a"), true},
		{on(model.Resume), on(model.Pause), true},
		{on(model.ReleaseLockdown), on(model.Lockdown), true},
		{on(model.ReleaseLockdown), on(model.Arm, "a"), true},
	} {
		synctest.Test(t, func(t *testing.T) {
			unstick, ran := make(chan struct{}), make(chan struct{}, 1)
			as := actions{backend: backendFunc(func(a model.Action) model.Result {
				if reflect.DeepEqual(a, c.stuck) {
					<-unstick
				} else {
					ran <- struct{}{}
				}
				return succeed(a)
			})}
			as.start(nil, c.stuck)
			as.start(nil, c.next)
			synctest.Wait()
			if waits := len(ran) == 0; waits != c.waits {
				t.Errorf("%+v after %+v: waits is %t", c.next, c.stuck, waits)
			}
			close(unstick)
			<-ran
		})
	}
}
