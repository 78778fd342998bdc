package wire

import (
	"context"

	"interlock/model/crash"

	"interlock/cmd/internal/keeper"
	"interlock/cmd/internal/remote"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/gate"
	"interlock/sources/watch"
)

// Local is this machine as a stream of snapshots and a sink for actions.
type Local struct {
	*core.Core
	Place
	Keeper *keeper.Client
	// Fleet has the remote hosts, if there are any.
	Fleet *remote.Fleet
	// Role, if set, has Watch keep the gate while nobody else does.
	Role model.Role
}

// Open makes the core for p.
func (p Place) Open(opts core.Options) Local { return p.OpenWorld(p.World(), opts) }

// OpenWorld is Open for a World that the caller has adapted.
func (p Place) OpenWorld(w core.World, opts core.Options) Local {
	opts.ReadOnly = opts.ReadOnly || p.Access.ReadOnly
	client := p.KeeperClient()
	w.Capture.Keeper = client
	fleet, _ := w.Hosts.(*remote.Fleet)
	return Local{Core: core.New(w, opts), Place: p, Keeper: client, Fleet: fleet}
}

// KeepGate has Watch keep the gate while nobody else does. That writes, so it may be refused.
func (l *Local) KeepGate(role model.Role) error {
	return l.Access.Write("keep the gate", func() error {
		l.Role = role
		return nil
	})
}

// Watch calls emit now and after each change, until ctx ends.
func (l Local) Watch(ctx context.Context, emit func(model.Snapshot)) {
	postponeCollection()
	if l.Role == model.RoleConsole {
		settleOnOneCore()
	}
	w := watch.New()
	defer w.Close()
	if l.Fleet != nil {
		l.Fleet.OnChange(w.Wake)
	}
	var gating crash.Group
	defer gating.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	following := keeper.Following{Role: l.Role, Duties: l.Duties(), Changed: func(model.Capture) { w.Wake() }}
	follow := func(ctx context.Context) { l.Keeper.Follow(ctx, following) }
	if l.Role == "" {
		gating.Go(func() { follow(ctx) })
	} else {
		l.Keeper.Expect()
		gating.Go(func() { keeper.Suspendable(ctx, follow) })
	}
	l.Core.Watch(ctx, w, emit)
}

// duties is a keeper's own way into the core.
type duties struct{ Place }

// Duties are what a keeper at p does beside keeping the gate.
func (p Place) Duties() keeper.Duties { return duties{p} }

func (d duties) core() *core.Core { return d.Open(core.Options{Via: model.ViaKeeper}).Core }

func (d duties) DisarmForLock(ctx context.Context) { d.core().DisarmForLock(ctx) }
func (d duties) ResumeDisarms(ctx context.Context) { d.core().ResumeDisarms(ctx) }

func (d duties) EnforceLockdown(ctx context.Context) {
	w := watch.New()
	defer w.Close()
	d.core().EnforceLockdown(ctx, w)
}

func (d duties) Log(t model.Transition) {
	verb := model.GateClosed
	if t.Open {
		verb = model.GateOpened
	}
	d.RecordAsKeeper(model.Entry{Time: t.At, Action: verb, Target: gate.GenerationName(t.Generation), Outcome: model.Done, Code: t.Cause})
}

// RecordAsKeeper logs an event that is no Action. A failing log is a problem of its own.
func (p Place) RecordAsKeeper(e model.Entry) {
	_ = p.OpenWorld(p.WorldWithoutCwd(), core.Options{Via: model.ViaKeeper}).Record(e)
}
