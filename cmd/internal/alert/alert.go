// Package alert runs the on_attention command once for each new problem, and if
// alert_on says so, for each session that comes to need the user.
package alert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"interlock/model/crash"

	"interlock/cmd/internal/child"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/sources/watch"
	"interlock/statefiles/alerted"
	"interlock/statefiles/runs"
)

// patience is how long one run of the command may take.
const patience = 30 * time.Second

type alerter struct {
	place wire.Place
	store alerted.Store
	// histories are by host, "" being this one.
	histories map[string]*history
}

// Start returns a function to show each snapshot to, which never blocks, and one
// to call at the end.
func Start(ctx context.Context, place wire.Place) (see func(model.Snapshot), done func()) {
	ctx, cancel := context.WithCancel(ctx)
	a := &alerter{place, alerted.Store{StateDir: place.StateDir}, map[string]*history{}}
	latest := make(chan model.Snapshot, 1)
	var running crash.Group
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case s := <-latest:
				a.review(ctx, &s, "", &s)
				for _, h := range s.Hosts {
					if h.State == model.Connected {
						a.review(ctx, &s, h.Name, h.Last)
					}
				}
			}
		}
	})
	see = func(s model.Snapshot) {
		select {
		case <-latest:
		default:
		}
		if len(s.OnAttention) > 0 {
			latest <- s
		}
	}
	return see, func() { cancel(); running.Wait() }
}

// Unattended alerts with no console open, until ctx ends. It looks at nothing but
// the config until that has a command.
func Unattended(ctx context.Context, place wire.Place) {
	watch.Until(ctx, place.ConfigFile(), func() bool {
		cfg, _ := place.LoadConfig()
		return len(cfg.OnAttention) > 0
	})
	if ctx.Err() == nil {
		see, done := Start(ctx, place)
		defer done()
		place.Open(core.Options{ReadOnly: true}).Watch(ctx, see)
	}
}

// review alerts to what is new on one host, by the settings of this machine.
func (a *alerter) review(ctx context.Context, here *model.Snapshot, host string, s *model.Snapshot) {
	if ctx.Err() != nil {
		return
	}
	if a.histories[host] == nil {
		a.histories[host] = newHistory(a.store, host)
	}
	a.histories[host].review(here.AlertOn, s, func(p model.Problem) bool {
		a.run(ctx, here.OnAttention, cmp.Or(host, s.Host), p)
		return ctx.Err() == nil
	})
}

// run passes the problem only as a whole argument and in the environment, so
// that no part of it can become an option or shell text.
func (a *alerter) run(ctx context.Context, argv []string, host string, p model.Problem) {
	argv = slices.Clone(argv)
	for i := 1; i < len(argv); i++ {
		if argv[i] == "{}" {
			argv[i] = host + ": " + p.Message
		}
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := child.Run(limited, child.Command{Argv: argv, Run: runs.Run{MayDetach: true}, Env: []string{
		"INTERLOCK_HOST=" + host, "INTERLOCK_CODE=" + p.Code, "INTERLOCK_ID=" + p.ID, "INTERLOCK_MESSAGE=" + p.Message,
	}})
	if err != nil && ctx.Err() == nil {
		a.place.RecordAsKeeper(model.Entry{Action: model.Alert, Target: p.ID, Outcome: model.Failed, Code: "command-failed"})
	}
}
