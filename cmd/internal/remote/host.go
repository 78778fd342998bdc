package remote

import (
	"cmp"
	"context"
	"sync"
	"time"

	"interlock/cmd/internal/child"
	"interlock/model"
	"interlock/model/config"
	"interlock/model/crash"
)

const (
	// connectPatience covers a login through jump hosts.
	connectPatience = 20 * time.Second
	replyPatience   = 30 * time.Second
)

// host is one machine, and its connection if there is one.
type host struct {
	name   string
	config config.Remote
	fleet  *Fleet
	// stop ends the connection for good, and closes stopped.
	stop    context.CancelFunc
	stopped <-chan struct{}
	// retry cuts a back-off short.
	retry chan struct{}

	mu    sync.Mutex
	state model.Host
	conn  *connection
	// settled is closed when the attempt that is under way, or the next, has
	// succeeded or failed.
	settled chan struct{}
}

type connection struct {
	*writer
	closed  <-chan struct{}
	waiting map[int]chan model.Result
	lastID  int
}

func (h *host) update(change func()) {
	h.mu.Lock()
	change()
	h.mu.Unlock()
	h.fleet.changed()
}

// settle ends an attempt. The caller holds mu.
func (h *host) settle(conn *connection) {
	h.conn = conn
	close(h.settled)
	h.settled = make(chan struct{})
}

func (h *host) run(ctx context.Context) {
	for backoff := (child.Backoff{First: time.Second, Most: 30 * time.Second}); ; {
		began := time.Now()
		cause, mend := h.connect(ctx)
		h.update(func() {
			if h.state.State != model.Unreachable {
				h.state.State, h.state.Since = model.Unreachable, time.Now().UTC().Truncate(time.Second)
			}
			h.state.Cause, h.state.Mend = cause, mend
			h.settle(nil)
		})
		if time.Since(began) > time.Minute {
			backoff.Reset()
		}
		var later <-chan time.Time
		if h.fleet.Mode == Live {
			later = time.After(backoff.Next())
		}
		select {
		case <-ctx.Done():
			return
		case <-h.retry:
		case <-later:
		}
	}
}

// connect lasts as long as one connection, and says why that ended.
func (h *host) connect(parent context.Context) (cause, mend string) {
	ctx, hangUp := context.WithCancelCause(parent)
	defer hangUp(nil)
	name, stderr := h.name, &tail{}
	cmd := sshCommand(ctx, h.config, name, h.fleet.Mode, h.fleet.ReadOnly)
	cmd.Stderr = stderr
	stdin, err := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	err = cmp.Or(err, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_, _ = stderr.Write([]byte(err.Error()))
		return diagnose(name, err, 0, stderr)
	}
	defer context.AfterFunc(ctx, func() { stdin.Close(); stdout.Close() })()
	conn := &connection{writer: &writer{out: stdin}, closed: ctx.Done(), waiting: map[int]chan model.Result{}}
	watchdog := time.AfterFunc(connectPatience, func() { hangUp(errSilent) })
	defer watchdog.Stop()
	crash.Go(func() { child.Every(ctx, heartbeat, func(time.Time) { _ = conn.send(message{}) }) })

	// Any bytes are a sign of life: a large snapshot takes time on a slow link.
	greeted := false
	r := newReader(readHook{stdout, func() {
		if greeted {
			watchdog.Reset(silence)
		}
	}})
	err = r.awaitHello()
	if err == nil {
		greeted = true
		err = h.listen(r, conn)
	}
	if context.Cause(ctx) != nil {
		err = context.Cause(ctx)
	}
	stdin.Close()
	watchdog.Reset(time.Second / 2) // ssh's status tells why, if it is about to exit
	_ = cmd.Wait()
	return diagnose(name, err, cmd.ProcessState.ExitCode(), stderr)
}

func (h *host) listen(r reader, conn *connection) error {
	connected := func() {
		if h.conn != conn {
			h.state = model.Host{Name: h.name, State: model.Connected, Last: h.state.Last}
			h.settle(conn)
		}
	}
	if h.fleet.Mode == ActOnly {
		h.update(connected)
	}
	for {
		switch m, err := r.answer(); {
		case err != nil:
			return err
		case m.Snapshot != nil:
			h.update(func() { h.state.Last = m.Snapshot; connected() })
		case m.Result != nil:
			h.mu.Lock()
			if reply, ok := conn.waiting[m.ID]; ok {
				delete(conn.waiting, m.ID)
				reply <- *m.Result
			}
			h.mu.Unlock()
		}
	}
}

// await returns the connection, after the attempt under way or one more.
func (h *host) await(again bool) (*connection, model.Host) {
	h.mu.Lock()
	conn, state, settled := h.conn, h.state, h.settled
	h.mu.Unlock()
	if conn != nil || (state.State == model.Unreachable && !again) {
		return conn, state
	}
	if state.State == model.Unreachable {
		select {
		case h.retry <- struct{}{}:
		default:
		}
	}
	select {
	case <-settled:
	case <-h.stopped:
	case <-time.After(connectPatience + replyPatience):
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.conn, h.state
}

func (h *host) do(a model.Action) (res model.Result) {
	conn, state := h.await(h.fleet.Mode == Live)
	if conn == nil {
		res.Add(model.Failed.Because(model.CodeUnreachable, "%s was not reached, so nothing was done there: %s. %s", state.Name, state.Cause, state.Mend).On(state.Name, ""))
		return res
	}
	reply := make(chan model.Result, 1)
	h.mu.Lock()
	conn.lastID++
	id := conn.lastID
	conn.waiting[id] = reply
	h.mu.Unlock()
	crash.Go(func() { _ = conn.send(message{ID: id, Action: &a}) }) // a failure ends the connection
	select {
	case res = <-reply:
	case <-conn.closed:
	case <-time.After(replyPatience):
	}
	if len(reply) > 0 {
		res = <-reply
	}
	if len(res.Outcomes) == 0 {
		res.Add(model.Failed.Because(model.CodeUnknown, "the outcome on %s is unknown: the request (%s) was sent, but its reply was lost. Look before you rely on it", state.Name, a.Verb.Words()).On(state.Name, ""))
	}
	return res
}
