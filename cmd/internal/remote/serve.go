package remote

import (
	"context"
	"fmt"
	"io"
	"time"

	"interlock/cmd/internal/child"
	"interlock/model"
	"interlock/model/crash"
)

// abandoned is how long a server outlives a client that has vanished unannounced.
const abandoned = 30 * time.Second

// Backend is the machine that is served.
type Backend interface {
	Snapshot() model.Snapshot
	Watch(ctx context.Context, emit func(model.Snapshot))
	Do(model.Action) model.Result
}

// Mode is what a client wants beside sending actions.
type Mode string

// The modes.
const (
	ActOnly Mode = "act"
	Once    Mode = "once"
	Live    Mode = "live"
)

// Serve answers one client until it goes away or ctx ends. An action that has
// begun is finished either way.
func Serve(ctx context.Context, backend Backend, mode Mode, in io.Reader, out io.Writer) {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	fmt.Fprintf(out, "\n%s%d\n", hello, version) // a greeting may lack its last newline
	w := &writer{out: out}
	// Only this goroutine waits for the client, so a stalled link cannot hold up a keeper.
	outbox := make(chan message)
	crash.Go(func() {
		for m := range outbox {
			if w.send(m) != nil {
				leave()
			}
		}
	})
	post := func(m message) {
		select {
		case outbox <- m:
		case <-ctx.Done():
		}
	}

	var working crash.Group
	defer working.Wait()
	working.Go(func() {
		switch mode {
		case Live:
			backend.Watch(ctx, func(s model.Snapshot) { post(forConsole(s)) })
		case Once:
			post(message{Snapshot: new(backend.Snapshot())})
		case ActOnly:
		}
	})
	working.Go(func() { child.Every(ctx, heartbeat, func(time.Time) { post(message{}) }) })

	asked, gone := make(chan message), time.AfterFunc(abandoned, leave)
	defer gone.Stop()
	crash.Go(func() {
		defer close(asked)
		for r := newReader(in); ; {
			m, err := r.next()
			if err != nil {
				return
			}
			gone.Reset(abandoned)
			if m.Action != nil {
				asked <- m
			}
		}
	})
	for {
		select {
		case <-ctx.Done():
			return
		case m, more := <-asked:
			if !more {
				leave()
				return
			}
			// The client sends an action only once those that it must follow are answered.
			working.Go(func() {
				result := backend.Do(*m.Action)
				result.HasGuard = true
				post(message{ID: m.ID, Result: &result})
			})
		}
	}
}
