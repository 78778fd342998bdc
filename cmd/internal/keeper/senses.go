package keeper

import (
	"context"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"sync"
	"syscall"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/configfile"
	"interlock/sources/logind"
	"interlock/sources/procs"
	"interlock/sources/screensaver"
	"interlock/sources/watch"
)

// slack is how late the keeper may be before that counts as a gap.
const slack = 750 * time.Millisecond

// The time between readings. Signals do not wait for it, but a locker process
// and a closing session send none.
const (
	busyPace = 250 * time.Millisecond
	calmPace = 2 * time.Second
)

// pace is quick while anybody may be capturing. The caller holds mu.
func (k *keeper) pace(now time.Duration) time.Duration {
	if now < k.busyUntil || slices.ContainsFunc(k.followers, func(f *follower) bool { return f.recorder != nil }) {
		return busyPace
	}
	return calmPace
}

// senses asks the sources, at its own pace and whenever an answer depends on it.
type senses struct {
	k      *keeper
	logind *logind.Source
	savers *screensaver.Source
	// kicked asks for a reading now; retuned for a new pace; idleKicked for new
	// idle settings.
	kicked, retuned, idleKicked chan struct{}

	configMu sync.Mutex

	scanMu     sync.Mutex
	scanner    procs.Scanner
	thoroughAt time.Duration
	// lockers are those running. They count until they exit, whatever the config
	// says meanwhile.
	lockers []string
}

func newSenses(k *keeper) *senses {
	s := &senses{k: k, kicked: make(chan struct{}, 1), retuned: make(chan struct{}, 1), idleKicked: make(chan struct{}, 1)}
	s.logind, s.savers = logind.New(k.Getenv, k.emit, s.again), screensaver.New(k.Getenv, k.emit, s.again)
	return s
}

func (s *senses) close() {
	s.savers.Close()
	s.logind.Close()
}

func (s *senses) again() { nudge(s.kicked) }

func (s *senses) settings() config.Config {
	s.k.mu.Lock()
	defer s.k.mu.Unlock()
	return s.k.config
}

func (s *senses) run(ctx context.Context) {
	defer s.close()
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() { s.beat(ctx) })
	all.Go(func() { s.watchFiles(ctx) })

	s.readLock(ctx, true)
	asked := make(chan struct{})
	all.Go(func() { s.pollIdle(ctx, asked) })
	all.Go(func() {
		select {
		case <-asked:
		case <-time.After(busyPace): // a hung idle source delays nothing for long
		}
		s.k.mu.Lock()
		defer s.k.mu.Unlock()
		s.k.self.State = model.KeeperRunning
		s.k.apply(gate.Ready{})
		close(s.k.ready)
	})
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.kicked:
			s.readLock(ctx, false)
		}
	}
}

// beat lets time pass, asks for readings and sends heartbeats. It waits for no
// source, so when it is late the whole process was.
func (s *senses) beat(ctx context.Context) {
	k := s.k
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	for {
		k.mu.Lock()
		k.readHolds()
		now := clock.Uptime()
		period := k.pace(now)
		k.watchedUntil = now + period + slack
		for _, f := range k.followers {
			nudge(f.beat)
		}
		k.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-continued: // a stop too brief for the clock to show
			k.emit(gate.Gap{})
		case <-s.retuned:
		case <-time.After(period):
		}
		s.again()
	}
}

// readLock asks all three lock sources at once, so that a hung one delays no other.
func (s *senses) readLock(ctx context.Context, thorough bool) {
	cfg := s.settings()
	var all sync.WaitGroup
	if s.k.Simulate != nil {
		s.k.Simulate(s.k.emit)
	} else {
		all.Go(func() { s.logind.Refresh(ctx, cfg.Capture.Session) })
		all.Go(func() { s.savers.Refresh(ctx) })
	}
	s.scan(cfg.Processes, thorough)
	all.Wait()
}

func (s *senses) scan(names config.Processes, thorough bool) {
	s.scanMu.Lock()
	defer s.scanMu.Unlock()
	k, now := s.k, clock.Uptime()
	k.mu.Lock()
	every := 10 * k.pace(now)
	k.mu.Unlock()
	if thorough = thorough || now >= s.thoroughAt+every; thorough {
		s.thoroughAt = now
	}
	lockers := slices.Concat(names.Lockers, s.lockers)
	found, err := s.scanner.Scan(slices.Concat(lockers, names.Recorders), thorough)
	if err != nil {
		k.emit(gate.Opinion{Source: gate.SourceLockers, Failure: gate.Unavailable})
		return
	}
	s.lockers = nil
	opinion := gate.Opinion{Source: gate.SourceLockers, Says: gate.SaysUnlocked}
	for _, p := range found {
		if procs.HasName(lockers, p.Name) {
			s.lockers, opinion.Says = append(s.lockers, p.Name), gate.SaysLocked
		}
	}
	k.emit(opinion)
	s.reportRecorders(found, names.Recorders)
}

func (s *senses) reportRecorders(found []consent.Process, names []string) {
	notGated := procs.System{}.NotGated(found, names)
	s.k.mu.Lock()
	defer s.k.mu.Unlock()
	if !slices.Equal(notGated, s.k.notGated) {
		s.k.notGated = notGated
		s.k.changed()
	}
}

// readFiles reads the config and the holds.
func (s *senses) readFiles() {
	s.configMu.Lock()
	defer s.configMu.Unlock()
	cfg, err := configfile.Load(s.k.ConfigFile)
	k := s.k
	k.mu.Lock()
	defer k.mu.Unlock()
	k.readHolds()
	if err == nil && !reflect.DeepEqual(cfg, k.config) {
		if cfg.Capture.Idle != k.config.Capture.Idle {
			nudge(s.idleKicked)
		}
		k.config = cfg
		s.again()
	}
	k.config.Consent.DisarmOnLock = k.config.Consent.DisarmOnLock || cfg.Consent.DisarmOnLock // even from a file with a mistake
	k.apply(gate.Configured{Config: cfg, Valid: err == nil})
	k.doDuties()
}

func (s *senses) watchFiles(ctx context.Context) {
	// An editor empties a file before it writes it, and an empty config is a
	// valid and loose one.
	const settle, rescan = 25 * time.Millisecond, 20 * time.Second
	w := watch.New()
	defer w.Close()
	for list := (model.Watchlist{Files: []string{s.k.ConfigFile}, Folders: []string{s.k.holds().Dir()}}); ; {
		period := rescan
		if w.Watch(list) != nil {
			period = calmPace
		}
		select {
		case <-ctx.Done():
			return
		case <-w.Ready():
			time.Sleep(settle)
			w.Take()
		case <-time.After(period):
		}
		s.readFiles()
	}
}
