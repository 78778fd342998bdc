package cli

import (
	"context"

	"interlock/cmd/internal/alert"
	"interlock/cmd/internal/demo"
	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/tmux"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
)

// consoleLogLines is how much of the audit log the Log view shows.
const consoleLogLines = 300

func (a *app) console() error {
	input, ok := findKeyboard()
	if !ok {
		return a.status(statusFlags{})
	}
	local, _, done, err := a.open(core.Options{Via: model.ViaConsole, LogLines: consoleLogLines}, reach{remote.Live, true})
	if err != nil {
		return err
	}
	defer done()
	ctx, stop := a.untilSignal()
	defer stop()
	if local.KeepGate(model.RoleConsole) != nil { // A console that may not write does not alert either.
		return a.runConsole(ctx, local, input, tmux.Jump)
	}
	return a.runConsole(ctx, alerting{local}, input, tmux.Jump)
}

// alerting runs on_attention for what a console sees.
type alerting struct{ wire.Local }

func (l alerting) Watch(ctx context.Context, emit func(model.Snapshot)) {
	see, done := alert.Start(ctx, l.Place)
	defer done()
	l.Local.Watch(ctx, func(s model.Snapshot) {
		emit(s)
		see(s)
	})
}

func (a *app) demo() error {
	if len(a.hosts) > 0 {
		return usage("the demo has no hosts")
	}
	ctx, stop := a.untilSignal()
	defer stop()
	local, end, err := demo.Start(core.Options{Via: model.ViaConsole, ReadOnly: a.access.ReadOnly, LogLines: consoleLogLines})
	if err != nil {
		return err
	}
	defer end()
	input, ok := findKeyboard()
	if !ok {
		printStatus(a.out, local.Snapshot())
		return nil
	}
	return a.runConsole(ctx, local, input, nil) // It jumps nowhere: the panes would be the user's own.
}
