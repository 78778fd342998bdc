package keeper

import (
	"context"
	"sync"
	"time"

	"interlock/model/config"
	"interlock/model/gate"
	"interlock/sources/idle"
	"interlock/sources/screensaver"
)

// pollIdle keeps the idle sources going under the current settings. It closes
// asked when each has answered once, or at once if idle is disabled.
func (s *senses) pollIdle(ctx context.Context, asked chan<- struct{}) {
	done := sync.OnceFunc(func() { close(asked) })
	for ctx.Err() == nil {
		select {
		case <-s.idleKicked:
		default:
		}
		round, stop := context.WithCancel(ctx)
		var all sync.WaitGroup
		if cfg := s.settings().Capture.Idle; cfg.Enabled && s.k.Simulate == nil {
			all.Go(func() { s.askIdle(round, cfg, done) })
		} else {
			done()
		}
		select {
		case <-ctx.Done():
		case <-s.idleKicked:
		}
		stop()
		all.Wait()
	}
}

// askIdle gives each source a loop of its own, so that a hung one delays nothing.
func (s *senses) askIdle(ctx context.Context, cfg config.Idle, askedOnce func()) {
	mutter := idle.NewMutter(screensaver.SessionBus(s.k.Getenv))
	defer mutter.Close()
	probes := map[string]idle.Probe{
		gate.SourceMutter: mutter.Probe,
		gate.SourceXprintidle: func(ctx context.Context) (time.Duration, error) {
			return idle.Xprintidle(ctx, s.k.Getenv, s.logind.Desktop())
		},
	}
	if cfg.ActivityWatch != "" {
		server := &idle.ActivityWatch{URL: cfg.ActivityWatch}
		if cfg.KeyFile != "" {
			server.KeyFile = config.Expand(cfg.KeyFile, s.k.Home)
		}
		probes[gate.SourceActivityWatch] = server.Probe
	} else {
		s.k.emit(gate.IdleReport{Source: gate.SourceActivityWatch, Failure: gate.Unavailable})
	}
	every := max(min(calmPace, cfg.MaxAge.Duration()/3, cfg.Threshold.Duration()/4), 50*time.Millisecond)
	var all, first sync.WaitGroup
	for source, probe := range probes {
		first.Add(1)
		all.Go(func() {
			answered := sync.OnceFunc(first.Done)
			defer answered()
			for tick := time.Tick(every); ; {
				report := idle.Ask(ctx, source, probe)
				if ctx.Err() != nil {
					return
				}
				s.k.emit(report)
				answered()
				select {
				case <-ctx.Done():
					return
				case <-tick:
				}
			}
		})
	}
	first.Wait()
	askedOnce()
	all.Wait()
}
