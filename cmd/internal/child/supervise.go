package child

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"interlock/model/crash"
)

// Permit says whether a job may run. Each unbroken stretch of permission is one
// context, so even the briefest withdrawal ends what ran under it.
type Permit struct {
	// Hold, if set, takes something that is kept until all that ran in a stretch has ended.
	Hold func(context.Context) (release func())

	mu      sync.Mutex
	known   bool
	stretch context.Context // nil while withheld
	end     context.CancelFunc
	changed chan struct{}
}

// NewPermit starts out withheld.
func NewPermit() *Permit { return &Permit{changed: make(chan struct{}, 1)} }

// Set grants or withdraws permission. It never blocks.
func (p *Permit) Set(granted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.known && granted == (p.stretch != nil):
		return
	case granted:
		p.stretch, p.end = context.WithCancel(context.Background())
	case p.stretch != nil:
		p.end()
		p.stretch = nil
	}
	p.known = true
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// While calls run once for each stretch of permission, with a context that ends
// with it, and withheld at the start of each wait. It returns when ctx ends.
func (p *Permit) While(ctx context.Context, run func(context.Context), withheld func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.changed:
		}
		p.mu.Lock()
		stretch := p.stretch
		p.mu.Unlock()
		if stretch == nil {
			withheld()
			continue
		}
		both, cancel := context.WithCancel(stretch)
		unhook := context.AfterFunc(ctx, cancel)
		release := func() {}
		if p.Hold != nil {
			release = p.Hold(both)
		}
		if ctx.Err() == nil {
			run(both)
		}
		release()
		unhook()
		cancel()
	}
}

// EventKind is what happened to a job.
type EventKind int

// The kinds of event.
const (
	Withheld EventKind = iota
	Started
	Crashed
	// Steady follows Started once the command has kept running for a while.
	Steady
)

// Event is news of a job. Err and Delay are set when it has crashed.
type Event struct {
	Kind  EventKind
	Err   error
	Delay time.Duration
}

// Job is a command that should always be running while that is permitted.
type Job struct {
	// Command is asked before each start.
	Command func(context.Context) (Command, error)
	Report  func(Event)
}

// Backoff spaces out attempts that keep failing.
type Backoff struct {
	First, Most time.Duration
	last        time.Duration
}

// Next doubles the delay, up to Most.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.First), b.Most)
	return b.last
}

// Reset follows a success.
func (b *Backoff) Reset() { b.last = 0 }

// Sleep waits for d, and reports whether ctx outlasted it.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Every calls act at each tick of a period, until ctx ends.
func Every(ctx context.Context, period time.Duration, act func(now time.Time)) {
	for tick := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-tick:
			act(now)
		}
	}
}

// Supervise keeps job running while permit allows, until ctx ends.
func Supervise(ctx context.Context, permit *Permit, job Job) {
	const steadyAfter = 10 * time.Second
	permit.While(ctx, func(ctx context.Context) {
		backoff := Backoff{First: 250 * time.Millisecond, Most: 30 * time.Second}
		for {
			began := time.Now()
			command, err := job.Command(ctx)
			if err == nil {
				job.Report(Event{Kind: Started})
				steady := time.AfterFunc(steadyAfter, crash.Guarded(func() { job.Report(Event{Kind: Steady}) }))
				err = Run(ctx, command)
				steady.Stop()
			}
			if ctx.Err() != nil {
				return
			}
			if time.Since(began) > steadyAfter {
				backoff.Reset()
			}
			delay := backoff.Next()
			job.Report(Event{Crashed, cmp.Or(err, errors.New("exit status 0")), delay})
			if !Sleep(ctx, delay) {
				return
			}
		}
	}, func() { job.Report(Event{Kind: Withheld}) })
}
