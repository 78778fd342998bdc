package keeper

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"interlock/cmd/internal/child"
	"interlock/model"
	"interlock/model/crash"
	"interlock/model/gate"
)

// busyFor is how long after a ticket was used somebody is taken to be capturing.
const busyFor = time.Minute

// follower is a connection that gets every change.
type follower struct {
	recorder      *model.Recorder
	link          link
	changed, beat chan struct{}
}

// end tells a recorder from the caller's own goroutine, which is the quickest way. It
// never blocks: the next status would stop the recorder too, only later.
func (f *follower) end(generation uint64) {
	if f.recorder != nil {
		f.link.sendAtOnce(fmt.Appendf(nil, "{\"ended\":%d}\n", generation))
	}
}

// serve accepts connections until accepting ends, and returns when they have ended too.
func (k *keeper) serve(ctx, accepting context.Context, listener *net.UnixListener, yield func()) {
	var all crash.Group
	defer all.Wait()
	defer listener.Close()
	defer context.AfterFunc(accepting, func() { listener.Close() })()
	for accepting.Err() == nil {
		conn, err := listener.AcceptUnix()
		if err != nil {
			child.Sleep(accepting, 10*time.Millisecond) // out of descriptors, or closing
			continue
		}
		all.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			if sameUser(conn) {
				k.handle(ctx, newLink(conn), yield)
			}
		})
	}
}

func (k *keeper) handle(ctx context.Context, l link, yield func()) {
	req, err := receive[request](l, patience)
	switch {
	case err != nil:
	case req.Version != protocolVersion:
		_ = send(l, reply{Error: "the lock watcher is another version of interlock: restart it"})
	case req.Op == opFollow:
		k.stream(l, req.Recorder)
	case req.Op == opYield:
		if k.self.Role == model.RoleConsole {
			yield()
		}
	default:
		_ = send(l, k.answer(ctx, req))
	}
}

func (k *keeper) answer(ctx context.Context, req request) (r reply) {
	if req.Op != opPaused { // which must not wait for a source
		select {
		case <-k.ready:
		case <-time.After(busyPace + slack/5):
		}
		k.readFiles()
		k.sensors.readLock(ctx)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.readHolds()
	inTime := !k.stopped && k.world.Uptime() < req.Deadline

	switch req.Op {
	case opStatus:
	case opBegin, opCommit:
		ticket, err := gate.Ticket{Generation: k.machine.Generation(), Keeper: k.nonce}, error(nil)
		if req.Op == opCommit {
			ticket, err = gate.ParseTicket(req.Ticket)
		}
		if err == nil && inTime && ticket.Keeper == k.nonce && k.machine.Admits(ticket.Generation) {
			r.Ticket, r.Error = ticket.String(), k.publishFiles(req.Moves)
			k.beBusy(busyFor)
		}
	case opPaused:
		if req.Unwritten && slices.Contains(gate.HoldKinds(), req.Block) {
			k.unwritten = append(k.unwritten, req.Block)
		}
		// The hold may have been released again by now. It still ends the generation.
		if k.status.Open {
			k.apply(gate.Holds{req.Block})
		}
		k.readHolds()
	case opReleased:
		r.Had = inTime && k.release(req.Block)
	default:
		r.Error = "the lock watcher is an older version of interlock: restart it"
	}
	r.Capture = k.capture()
	return r
}

func (k *keeper) publishFiles(moves []gate.Move) (failure string) {
	for _, m := range moves {
		if err := k.world.Publish(m); err != nil {
			return err.Error()
		}
	}
	return ""
}

func (k *keeper) release(what gate.Block) (had bool) {
	switch what {
	case gate.Locked:
		had = k.status.Latched
		k.apply(gate.AckLock{})
	case gate.FailedLocker:
		had = k.machine.Durable().LockerFailure != nil
		k.apply(gate.AckFailedLocker{})
	case gate.IdlePause:
		had = slices.Contains(k.status.BlockedBy, what)
		k.apply(gate.ResumeIdle{})
	default:
		had = slices.Contains(k.unwritten, what)
		k.unwritten = slices.DeleteFunc(k.unwritten, func(b gate.Block) bool { return b == what })
		k.readHolds()
	}
	return had
}

func (k *keeper) stream(l link, recorder *model.Recorder) {
	f := &follower{recorder, l, make(chan struct{}, 1), make(chan struct{}, 1)}
	update := func(change func()) {
		k.mu.Lock()
		defer k.mu.Unlock()
		change()
		k.notifyFollowers()
	}
	update(func() { k.followers = append(k.followers, f) })
	defer update(func() { k.followers = slices.DeleteFunc(k.followers, func(o *follower) bool { return o == f }) })
	if recorder != nil {
		nudge(k.paceChanged)
		defer nudge(k.paceChanged) // The next beat looks for what it may have left running.
	}

	gone := make(chan struct{})
	crash.Go(func() {
		defer close(gone)
		for {
			req, err := receive[request](l, 0)
			if err != nil {
				return
			}
			update(func() { f.recorder = req.Recorder })
		}
	})
	for err := error(nil); err == nil; {
		var r reply
		select {
		case <-gone:
			return
		case <-f.beat:
		case <-f.changed:
			k.mu.Lock()
			r.Capture = k.capture()
			k.mu.Unlock()
		}
		err = send(l, r)
	}
}
