package keeper

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"interlock/model/config"
	"interlock/model/crash"
	"interlock/model/gate"
)

// An editor empties or removes a file before it writes it, and what there is of it
// meanwhile is a valid and loose config. So a looser config applies only once it has
// lasted, and one with nothing in it must last longer.
const (
	looserAfter = time.Second
	blankAfter  = 5 * time.Second
)

// looserConfig is one that does not apply in full yet.
type looserConfig struct {
	config config.Config
	due    time.Duration
	timer  *time.Timer
}

func (k *keeper) currentConfig() config.Config {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.config
}

// readFiles reads the config and the holds.
func (k *keeper) readFiles() {
	k.configMu.Lock()
	defer k.configMu.Unlock()
	cfg, err := k.world.LoadConfig()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.readHolds()
	k.noteSetup(cfg)
	if err == nil {
		cfg = k.holdBack(cfg)
	} else {
		cfg = k.despiteFault(cfg)
	}
	k.hadValidConfig = k.hadValidConfig || err == nil
	if !reflect.DeepEqual(cfg, k.config) {
		if cfg.Capture.Idle != k.config.Capture.Idle {
			nudge(k.sensors.idleChanged)
		}
		k.config = cfg
		k.sensors.readAgain()
	}
	k.apply(gate.Configured{Config: cfg, Valid: err == nil})
	k.doDuties()
}

func (k *keeper) noteSetup(cfg config.Config) {
	if k.world.Setup == nil {
		return
	}
	if setup := k.world.Setup(cfg); !reflect.DeepEqual(&setup, k.setup) {
		k.setup = &setup
		k.notifyFollowers()
	}
}

// despiteFault is the config while the file is invalid. The gate is closed meanwhile.
// But a lock must still be seen, and disarm if either version of the file asks for that.
func (k *keeper) despiteFault(fallback config.Config) config.Config {
	k.forgetLooser()
	cfg := k.config
	cfg.Consent.DisarmOnLock = cfg.Consent.DisarmOnLock || fallback.Consent.DisarmOnLock
	if !k.hadValidConfig {
		cfg.Processes, cfg.Capture.Session = fallback.Processes, fallback.Capture.Session
	}
	return cfg
}

// holdBack gives the config to apply now, for one that has just been read.
func (k *keeper) holdBack(read config.Config) config.Config {
	blank := reflect.DeepEqual(read, config.Default())
	meanwhile, wait := strictest(k.config, read), looserAfter
	switch {
	case !k.hadValidConfig && blank && k.inheritedPause:
		// The last keeper had idle detection on, and we cannot know how its pause ends.
		meanwhile.Capture.Idle.Enabled, meanwhile.Capture.Idle.Resume = true, config.ResumeManual
		meanwhile.Capture.Idle.ActivityWatch, wait = "", blankAfter
	case !k.hadValidConfig:
		return read
	case blank && !reflect.DeepEqual(meanwhile, read):
		meanwhile, wait = k.config, blankAfter
	}
	now := k.world.Uptime()
	isWaiting := k.looser != nil && reflect.DeepEqual(k.looser.config, read)
	switch {
	case k.stopped || reflect.DeepEqual(meanwhile, read) || (isWaiting && now >= k.looser.due):
		k.forgetLooser()
		return read
	case !isWaiting:
		k.forgetLooser()
		k.looser = &looserConfig{read, now + wait, time.AfterFunc(wait, crash.Guarded(k.readFiles))}
	}
	return meanwhile
}

func (k *keeper) forgetLooser() {
	if k.looser != nil {
		k.looser.timer.Stop()
		k.looser = nil
	}
}

// strictest is read, with every setting that is stricter in old taken from there.
func strictest(old, read config.Config) config.Config {
	read.Consent.DisarmOnLock = read.Consent.DisarmOnLock || old.Consent.DisarmOnLock
	read.Capture.Session = cmp.Or(read.Capture.Session, old.Capture.Session)
	for _, name := range old.Processes.Lockers {
		if !slices.Contains(read.Processes.Lockers, name) {
			read.Processes.Lockers = append(slices.Clip(read.Processes.Lockers), name)
		}
	}
	was, idle := old.Capture.Idle, &read.Capture.Idle
	if !was.Enabled {
		return read
	}
	if !idle.Enabled {
		*idle = was
	}
	idle.PauseCapture = idle.PauseCapture || was.PauseCapture
	idle.Threshold, idle.MaxAge, idle.Grace = min(idle.Threshold, was.Threshold), min(idle.MaxAge, was.MaxAge), max(idle.Grace, was.Grace)
	if was.Resume.Strictness() > idle.Resume.Strictness() {
		idle.Resume = was.Resume
	}
	return read
}
