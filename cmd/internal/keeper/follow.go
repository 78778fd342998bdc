package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"interlock/cmd/internal/child"
	"interlock/model"
	"interlock/model/crash"
	"interlock/sources/watch"
	"interlock/statefiles/instance"
)

// Following says how a long-lived process takes part in the gate.
type Following struct {
	// Role, if set, offers to keep the gate whenever nobody else does.
	Role   model.Role
	Duties Duties
	// Recorder, if set, attaches as one, and yields its changes of state.
	Recorder *Attachment
	// Changed gets each new status. Ended, if set, gets a generation that is
	// over, sooner than Changed would.
	Changed func(model.Capture)
	Ended   func(generation uint64)
	// Failed, if set, hears why this process could not become the keeper.
	Failed func(error)
}

// Attachment is a recorder's state, for the keeper to show.
type Attachment struct {
	mu       sync.Mutex
	recorder model.Recorder
	link     *link
}

// Attach describes a recorder that is waiting.
func Attach(mode string) *Attachment {
	return &Attachment{recorder: model.Recorder{PID: os.Getpid(), Mode: mode, State: model.RecorderWaiting}}
}

// Set reports a new state.
func (a *Attachment) Set(state model.RecorderState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.recorder.State != state {
		a.recorder.State = state
		if a.link != nil {
			_ = send(*a.link, request{Recorder: &a.recorder}) // a new connection starts with it anyway
		}
	}
}

func (a *Attachment) greet(l link) error {
	req := request{Version: protocolVersion, Op: opFollow}
	if a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.link, req.Recorder = &l, &a.recorder
	}
	return send(l, req)
}

// Expect makes Status answer from memory, as it does while Follow runs. A
// console calls it first, so that its first frame waits for no keeper.
func (c *Client) Expect() { c.followed.Store(c.unkept(model.Keeper{State: model.KeeperStarting})) }

// Follow tracks the gate, and keeps it if it may and must, until ctx ends.
func (c *Client) Follow(ctx context.Context, f Following) {
	var keeping crash.Group
	defer keeping.Wait()
	show := func(status *model.Capture) {
		c.followed.Store(status)
		f.Changed(*status)
	}
	// A console hangs back, so that a keeper to which it has yielded gets the role.
	const retry, hangBack = 20 * time.Millisecond, 300 * time.Millisecond
	failures, delay := child.Backoff{First: retry, Most: calmPace}, time.Duration(0)
	for ctx.Err() == nil {
		err := c.listenTo(ctx, f, show)
		if err == nil {
			failures.Reset()
			delay = 0
		}
		absent, cause := c.unanswered(cmp.Or(err, errHungUp))
		none := errors.Is(cause, errNoKeeper)
		if none && f.Role != "" && delay < hangBack {
			absent.Capture.Keeper.State = model.KeeperStarting // a hand-over, and no cause for alarm
		}
		show(absent.Capture)
		if ctx.Err() != nil || (err == nil && f.Role == model.RoleConsole && !child.Sleep(ctx, hangBack)) {
			return
		}
		switch {
		case none && f.Role == "":
			child.Sleep(ctx, retry)
			c.awaitSocket(ctx)
		case none && c.becomeKeeper(ctx, f, &keeping):
		default:
			delay = failures.Next()
			child.Sleep(ctx, delay)
		}
	}
}

// awaitSocket waits without polling until a keeper may have appeared.
func (c *Client) awaitSocket(ctx context.Context) {
	watch.Until(ctx, socketPath(c.StateDir), func() bool {
		l, err := dial(c.StateDir)
		if err == nil {
			l.Close()
		}
		return err == nil
	})
}

// listenTo follows one keeper. It returns nil when a keeper that had answered
// goes away.
func (c *Client) listenTo(ctx context.Context, f Following, show func(*model.Capture)) error {
	l, err := dial(c.StateDir)
	if err != nil {
		return err
	}
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	if err := f.Recorder.greet(l); err != nil {
		return err
	}
	for within, answered := patience, false; ; {
		r, err := receive[reply](l, within)
		switch {
		case err != nil && answered && !errors.Is(err, os.ErrDeadlineExceeded):
			return nil
		case err != nil:
			return err
		case r.Error != "":
			return errors.New(r.Error)
		case r.Ended != 0 && f.Ended != nil:
			f.Ended(r.Ended)
		case r.Capture == nil:
		case r.Capture.Keeper.Role == model.RoleConsole && f.Role != "" && f.Role != model.RoleConsole:
			answered = true
			_, _ = c.ask(request{Op: opYield})
		default:
			answered = true
			if f.Recorder == nil {
				within = calmPace + patience
			}
			show(r.Capture)
		}
	}
}

// becomeKeeper reports whether this process now answers on the socket.
func (c *Client) becomeKeeper(ctx context.Context, f Following, keeping *crash.Group) bool {
	release, err := instance.Claim(c.StateDir, role)
	if _, taken := errors.AsType[instance.Taken](err); taken {
		return false
	}
	if err == nil {
		started := make(chan error, 2)
		keeping.Go(func() {
			started <- keep(ctx, c.Setting, model.Keeper{PID: os.Getpid(), Role: f.Role}, f.Duties, release, func() { started <- nil })
		})
		err = <-started
	}
	if err != nil && f.Failed != nil {
		f.Failed(fmt.Errorf("the screen lock cannot be watched: %w", err))
	}
	return err == nil
}
