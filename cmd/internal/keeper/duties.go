package keeper

import (
	"context"
	"slices"

	"interlock/model"
	"interlock/model/gate"
)

// Duties are what a keeper does beside keeping the gate. Each call may be slow.
type Duties interface {
	// DisarmForLock is disarm_on_lock. It tries until it has succeeded or ctx ends.
	DisarmForLock(ctx context.Context)
	// ResumeDisarms goes on with what an earlier keeper's DisarmForLock left undone.
	ResumeDisarms(ctx context.Context)
	// EnforceLockdown disarms each new session until ctx ends.
	EnforceLockdown(ctx context.Context)
	Log(model.Transition)
}

// task is a duty that is under way.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// stop does nothing if there is no task.
func (t *task) stop() {
	if t != nil {
		t.cancel()
	}
}

// replace stops a task, and starts duty once that has ended.
func (k *keeper) replace(old *task, duty func(context.Context)) *task {
	old.stop()
	ctx, cancel := context.WithCancel(context.Background())
	t := &task{cancel, make(chan struct{})}
	k.tasks.Go(func() {
		defer close(t.done)
		defer cancel()
		if old != nil {
			<-old.done
		}
		duty(ctx)
	})
	return t
}

// doDuties starts and stops the duties that the status calls for. The caller holds mu.
func (k *keeper) doDuties() {
	if k.stopped {
		return
	}
	switch {
	case k.status.Lock == gate.IsUnlocked:
		k.disarmedForLock = false
	case k.status.Lock == gate.IsLocked && k.config.Consent.DisarmOnLock && !k.disarmedForLock:
		k.disarmedForLock = true // Once for each lock, so that the operator can still arm over ssh.
		k.lockTask = k.replace(k.lockTask, k.duties.DisarmForLock)
	}
	lockdown := slices.Contains(k.status.BlockedBy, gate.Lockdown)
	switch {
	case lockdown && !k.enforcing:
		k.lockdownTask = k.replace(k.lockdownTask, k.duties.EnforceLockdown)
	case !lockdown:
		k.lockdownTask.stop()
	}
	k.enforcing = lockdown
}
