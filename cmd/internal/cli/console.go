package cli

import (
	"context"
	"io"

	"interlock/cmd/internal/alert"
	"interlock/cmd/internal/demo"
	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/tui"
)

// consoleLogLines is how much of the audit log the Log view shows.
const consoleLogLines = 300

func (a *app) console() error {
	input, ok := findKeyboard()
	if !ok {
		return a.status(statusFlags{})
	}
	defer func() {
		if last := a.afterConsole.Load(); last != nil {
			(*last)()
		}
	}()
	local, _, done, err := a.open(core.Options{Via: model.ViaConsole, LogLines: consoleLogLines}, reach{remote.Live, true})
	if err != nil {
		return err
	}
	defer done()
	ctx, stop := a.untilSignal()
	defer stop()
	mayWrite := local.KeepGate(model.RoleConsole) == nil
	return a.runConsole(ctx, alerting{local, a.out, mayWrite}, input, func(t model.Target) (tui.Trip, error) { return a.trip(ctx, local, t) })
}

// alerting alerts to what a console sees. That goes on while another program has its terminal.
type alerting struct {
	wire.Local
	terminal io.Writer
	// runsCommand is unset for a console that may not write, since on_attention leaves a record.
	runsCommand bool
}

func (l alerting) Watch(ctx context.Context, emit func(model.Snapshot)) {
	notify, runCommand := alert.Notifier(l.terminal), func(model.Snapshot) {}
	if l.runsCommand {
		see, done := alert.Start(ctx, l.Place)
		defer done()
		runCommand = see
	}
	l.Local.Watch(ctx, func(s model.Snapshot) {
		emit(s)
		notify(s)
		runCommand(s)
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
	return a.runConsole(ctx, local, input, nil) // Its agents have no terminals to go to.
}
