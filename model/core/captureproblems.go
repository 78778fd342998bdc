package core

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/evidence"
	"interlock/model/gate"
)

// killedFor is how long a recorder that had to be killed stays a problem.
const killedFor = 7 * 24 * time.Hour

func (r *reader) addCapture(s *model.Snapshot) {
	s.Capture = r.capture()
	c := &s.Capture
	s.Problems = append(s.Problems, slices.Concat(recorderProblems(c), r.killedProblems(), r.keeperProblems(c), lockProblems(c))...)
	if c.Keeper.State == model.KeeperRunning {
		s.Problems = append(s.Problems, sourceProblems(c)...)
	}
}

func recorderProblems(c *model.Capture) (problems []model.Problem) {
	for _, p := range c.NotGated {
		message := fmt.Sprintf("%s (pid %d) %s: it may record while capture is paused", p.Name, p.PID, model.CannotBePaused)
		problems = append(problems, model.RecorderNotGated.New(strconv.Itoa(p.PID), message))
	}
	for _, rec := range c.Recorders {
		if rec.State == model.RecorderFailing {
			problems = append(problems, model.RecorderCrashing.New(strconv.Itoa(rec.PID), fmt.Sprintf("the recorder under pid %d keeps failing", rec.PID)))
		}
	}
	faulty := c.LockCause == gate.CauseFailing || c.LockCause == gate.CauseUnsaved || c.LockCause.NothingToWatch()
	if len(c.Recorders) > 0 && faulty {
		words, _ := c.Explain(gate.LockUnknown)
		problems = append(problems, model.RecorderBlocked.New("", "a recorder is waiting, but cannot run: "+words))
	}
	return problems
}

// killedProblems leaves out a recording that the user has since removed.
func (r *reader) killedProblems() (problems []model.Problem) {
	store := r.w.Capture.Killed
	if store == nil {
		return nil
	}
	killed, err := evidence.File(r.cache, store.KilledPath(), func(string) ([]model.KilledRecorder, error) { return store.Killed() })
	if err != nil {
		return []model.Problem{model.RecorderKilled.New("", "a recording may be incomplete, but the list of them is lost: "+err.Error())}
	}
	for _, k := range killed {
		ends := k.At.Add(killedFor)
		if !r.w.Now().Before(ends) {
			continue
		}
		r.cache.DueAt(ends)
		if k.FileExisted {
			exists, err := evidence.File(r.cache, k.File, func(path string) (bool, error) { return store.Exists(path), nil })
			if err == nil && !exists {
				continue
			}
		}
		problems = append(problems, model.RecorderKilled.New(model.Digest(k.At.String(), k.File)[:6], k.String()))
	}
	return problems
}

func (r *reader) keeperProblems(c *model.Capture) (problems []model.Problem) {
	add := func(kind model.ProblemKind, subject, format string, args ...any) {
		problems = append(problems, kind.New(subject, fmt.Sprintf(format, args...)))
	}
	cfg, cfgErr := r.config()
	switch {
	case c.Keeper.State == model.KeeperMute:
		add(model.KeeperSilent, "", "the lock watcher (pid %d) does not answer", c.Keeper.PID)
	case c.Keeper.State == model.KeeperNone && c.Blocked(gate.Lockdown):
		add(model.KeeperNeeded, "", "there is a lockdown, but no interlock process to disarm new sessions")
	case c.Keeper.State == model.KeeperNone && cfg.Consent.DisarmOnLock:
		add(model.KeeperNeeded, "", "disarm_on_lock is set, but no interlock process watches the lock")
	case c.Blocked(gate.BadConfig) && cfgErr == nil && c.Keeper.PID != r.w.PID:
		add(model.BadConfig, "keeper", "the lock watcher (pid %d) reads a config.toml that is invalid", c.Keeper.PID)
	}
	if cfg.Consent.DisarmOnLock && (c.LockCause == gate.CauseNoBus || c.LockCause == gate.CauseNoLogind || c.LockCause == gate.CauseUnproven) {
		words, _ := c.Explain(gate.LockUnknown)
		add(model.GateSourceFailing, c.Sensors.Primary(), "disarm_on_lock is set, but a lock may pass unseen: %s", words)
	}
	if r.w.Capture.Setup != nil && c.KeeperSetup != nil && c.Keeper.PID != r.w.PID {
		if missing := c.KeeperSetup.Lacks(r.w.Capture.Setup(cfg)); len(missing) > 0 {
			add(model.KeeperDiffers, "", "the lock watcher (pid %d) %s", c.Keeper.PID, strings.Join(missing, "; it "))
		}
	}
	return problems
}

func lockProblems(c *model.Capture) []model.Problem {
	switch c.LockCause {
	case gate.CauseLost:
		return []model.Problem{model.GateState.New("", "capture's stored state was unreadable, so capture is closed")}
	case gate.CauseUnsaved:
		return []model.Problem{model.GateState.New("", "capture's state cannot be stored, so capture is closed")}
	case gate.CauseLockerFailed:
		return []model.Problem{model.LockerFailed.New("", "the screen locker failed or crashed, so capture stays closed")}
	default:
		return nil
	}
}

// sourceProblems leaves out a source that is merely not there, unless that
// leaves idle detection, which was asked for, with none.
func sourceProblems(c *model.Capture) (problems []model.Problem) {
	for _, src := range c.Sources {
		lost := src.Failure != "" && c.LockCause == gate.CauseFailing && (src.ID == c.Sensors.Primary() || slices.Contains(c.Doubting, src.ID))
		switch {
		case src.Failure == gate.ProcessesHidden:
			problems = append(problems, model.GateSourceFailing.New(src.ID, "the lock watcher cannot see the desktop's processes, so it would miss a screen locker"))
		case lost || (src.Health == gate.Degraded && src.Failure != gate.SourceConflict):
			problems = append(problems, model.GateSourceFailing.New(src.ID, fmt.Sprintf("%s is failing: %s", src.ID, src.Failure)))
		}
	}
	if c.Idle == gate.IdleUnknown && !c.IdlePending && len(problems) == 0 && c.Lock == gate.IsUnlocked {
		problems = append(problems, model.GateSourceFailing.New("idle", "idle detection is enabled, but no source can tell"))
	}
	for _, src := range c.Sources {
		if slices.Contains(c.IdleOddOnes, src.ID) {
			message := fmt.Sprintf("%s says that you are %s, against the other idle sources, for over %s", src.ID, src.Says, gate.DisputeLimit)
			problems = append(problems, model.IdleDispute.New(src.ID, message))
		}
	}
	return problems
}
