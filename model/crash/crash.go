// Package crash lets the console restore the terminal before a panic in any
// goroutine ends the program. Go runs only the deferred calls of the goroutine
// that panics, so every goroutine must start through this package.
package crash

import (
	"sync"
	"sync/atomic"
)

var cleanup atomic.Pointer[func()]

// OnPanic has f run before a panic ends the program, until remove is called.
// f must not wait for any goroutine that may be the one that panicked.
func OnPanic(f func()) (remove func()) {
	once := sync.OnceFunc(f)
	cleanup.Store(&once)
	return func() { cleanup.CompareAndSwap(&once, nil) }
}

// Guard is deferred at the top of a function that a library calls on a goroutine
// of its own. It runs the clean-up and lets the panic go on.
func Guard() {
	cause := recover()
	if cause == nil {
		return
	}
	if f := cleanup.Load(); f != nil {
		(*f)()
	}
	panic(cause)
}

// Guarded is f with a Guard, for a timer or a context to call.
func Guarded(f func()) func() {
	return func() {
		defer Guard()
		f()
	}
}

// Go runs f on a new goroutine with a Guard.
func Go(f func()) { go Guarded(f)() }

// Group is a sync.WaitGroup whose goroutines have a Guard.
type Group struct{ running sync.WaitGroup }

// Go runs f on a new goroutine.
func (g *Group) Go(f func()) { g.running.Go(Guarded(f)) }

// Wait returns when every goroutine of the group has ended.
func (g *Group) Wait() { g.running.Wait() }
