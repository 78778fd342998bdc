package wire

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"interlock/model/crash"
)

// postponeCollection lets the heap grow for the first second of a live view. Its first
// snapshot allocates just enough to start a garbage collection, which would delay the
// first frame. The memory is given back afterwards.
var postponeCollection = sync.OnceFunc(func() {
	const startUpPercent = 400
	usual := debug.SetGCPercent(startUpPercent)
	time.AfterFunc(time.Second, crash.Guarded(func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	}))
})

// settleOnOneCore has a console run on one core once it has started. Its work is thousands of short
// reads, each on another goroutine, and waking a second core for each costs more than the read.
// A read that blocks still holds up nothing else.
var settleOnOneCore = sync.OnceFunc(func() {
	if os.Getenv("GOMAXPROCS") == "" {
		time.AfterFunc(2*time.Second, func() { runtime.GOMAXPROCS(1) })
	}
})
