// Package alert runs the on_attention command once for each new problem.
package alert

import (
	"cmp"
	"context"
	"slices"
	"strings"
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
	// standing has the keys of the problems in the last snapshot, by host.
	standing map[string]map[string]bool
}

// Start returns a function to show each snapshot to, which never blocks, and one
// to call at the end.
func Start(ctx context.Context, place wire.Place) (see func(model.Snapshot), done func()) {
	ctx, cancel := context.WithCancel(ctx)
	a := &alerter{place, alerted.Store{StateDir: place.StateDir}, map[string]map[string]bool{}}
	latest := make(chan model.Snapshot, 1)
	var running crash.Group
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case s := <-latest:
				a.review(ctx, s.OnAttention, "", s)
				for _, h := range s.Hosts {
					if h.State == model.Connected {
						a.review(ctx, s.OnAttention, h.Name, *h.Last)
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

func (a *alerter) review(ctx context.Context, argv []string, host string, s model.Snapshot) {
	scope, now := model.Digest(host)+"-", map[string]bool{}
	for _, p := range s.Problems {
		key := scope + model.Digest(cmp.Or(p.OldID, p.ID), p.Fingerprint) // An upgrade repeats no alert.
		now[key] = true
		if !a.standing[host][key] && ctx.Err() == nil && a.store.First(key) {
			a.run(ctx, argv, cmp.Or(host, s.Host), p)
		}
	}
	if a.standing[host] == nil { // some may have ended while nobody looked
		a.standing[host] = map[string]bool{}
		for _, key := range a.store.Keys() {
			a.standing[host][key] = strings.HasPrefix(key, scope)
		}
	}
	for key, ours := range a.standing[host] {
		if ours && !now[key] {
			a.store.Forget(key)
		}
	}
	a.standing[host] = now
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
		a.place.Audit(model.Entry{
			Time: time.Now().UTC(), Action: model.Alert, Target: p.ID, By: model.ViaKeeper, Outcome: model.Failed, Code: "command-failed",
		})
	}
}
