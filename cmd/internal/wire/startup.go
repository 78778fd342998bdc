package wire

import (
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
