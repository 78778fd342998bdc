package tui_test

import (
	"context"
	"os"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/crash"
	"interlock/tui"
)

// faulty is a backend that panics: when asked to act, or right after that.
type faulty struct {
	where string
	acted chan struct{}
}

func (f faulty) Watch(_ context.Context, emit func(model.Snapshot)) {
	emit(model.Snapshot{})
	<-f.acted
	if f.where == "in the stream" {
		panic(f.where)
	}
	crash.Go(func() { panic(f.where) })
	select {}
}

func (f faulty) Do(model.Action) model.Result {
	if f.where == "in an action" {
		panic("in an action")
	}
	close(f.acted)
	return model.Result{}
}

func TestAPanicRestoresTheTerminal(t *testing.T) {
	if where := os.Getenv("PANIC"); where != "" {
		backend := faulty{where, make(chan struct{})}
		t.Fatal(tui.Run(t.Context(), backend, tui.Terminal{In: os.Stdin, Out: os.Stdout, Environ: os.Environ()}))
	}
	for _, where := range []string{"in an action", "in the stream", "in a goroutine of the backend"} {
		h := testrig.NewHome(t).With("PANIC=" + where)
		screen := h.OnTerminal(h.Program(os.Args[0], "-test.run="+t.Name()), 80, 200).See("No agent sessions")
		screen.Press("D").See(where).AwaitRestored()
	}
}
