package watch

import (
	"context"
	"time"

	"interlock/model"
)

// Until asks ok now and after each change of path, until it says yes or ctx ends.
// It also asks every so often, and more often if path cannot be watched.
func Until(ctx context.Context, path string, ok func() bool) {
	const watched, blind = 20 * time.Second, 2 * time.Second
	w := New()
	defer w.Close()
	for ctx.Err() == nil {
		period := watched
		if w.Watch(model.Watchlist{Files: []string{path}}) != nil {
			period = blind
		}
		w.Take()
		if ok() {
			return
		}
		select {
		case <-ctx.Done():
		case <-w.Ready():
		case <-time.After(period):
		}
	}
}
