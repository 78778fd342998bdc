package evidence

import "interlock/model/crash"

// worker runs the reads of one pass, one after another, on a goroutine of its own. A pass
// makes hundreds of short reads, and a new goroutine for each would spend much of its
// time in growing its stack. The zero value is ready.
type worker struct{ reads chan func() }

// run must not be called while the last function is still running, unless release has been.
func (w *worker) run(f func()) {
	if w.reads == nil {
		reads := make(chan func(), 1)
		w.reads = reads
		crash.Go(func() {
			for read := range reads {
				read()
			}
		})
	}
	w.reads <- f
}

// release lets the goroutine end once its read has. The next read gets a new one.
func (w *worker) release() {
	if w.reads != nil {
		close(w.reads)
		w.reads = nil
	}
}
