package core

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
)

// haltFile is the place of a halt, or of a record of frozen commands.
type haltFile struct {
	// owner is whoever has that place just now. Of a thread only the id is set.
	owner guard.Owner
	// lives is set unless its session is proven to have ended.
	lives bool
}

func (f haltFile) label() string {
	if f.owner.Thread != "" {
		return "thread " + f.owner.Thread
	}
	return "pid " + strconv.Itoa(f.owner.PID)
}

// haltFiles lists the places here that hold something.
func (r *reader) haltFiles(found discovery) (files []haltFile, err error) {
	pids, err := r.haltedPIDs()
	for _, pid := range pids {
		p := r.process(pid)
		owner := guard.Owner{Process: guard.ProcessOf(p), BootID: r.w.BootID, PIDDomain: r.w.PIDDomain}
		files = append(files, haltFile{owner, p.Life != consent.LifeGone && p.Life != consent.LifeZombie})
	}
	threads, threadsErr := r.haltedThreads()
	for _, id := range threads {
		owner := guard.Owner{Thread: id}
		files = append(files, haltFile{owner, r.threadMayLive(owner, found)})
	}
	return files, errors.Join(err, threadsErr)
}

// threadMayLive also goes by what the halt has recorded, since the thread may belong
// to a profile that this process does not look in.
func (r *reader) threadMayLive(owner guard.Owner, found discovery) bool {
	isListed := slices.ContainsFunc(found.sessions, func(s *session) bool { return s.isThread() && s.id == owner.Thread && s.decision.Lives })
	if isListed || len(found.blindSpots()) > 0 {
		return true
	}
	halt := r.readHalt(owner)
	if halt == nil || halt.Fault != "" {
		return false
	}
	return r.foreign(halt.Owner.PIDDomain) || (halt.Owner.Is(r.process(halt.Owner.PID)) && r.socket(halt.ThreadFile).Node != consent.NodeGone)
}

// leftFrozen reports the commands that are still frozen after their session has ended.
func (r *reader) leftFrozen(found discovery) (problems []model.Problem) {
	if r.w.Guard == nil {
		return nil
	}
	files, _ := r.haltFiles(found)
	for _, f := range files {
		frozen := r.stillFrozen(f.owner)
		isAnothers := f.owner.Thread == "" && frozen.Owner.Differs(f.owner)
		isStopped := func(p guard.Process) bool { return r.process(p.PID).Stopped }
		if slices.ContainsFunc(frozen.Processes, isStopped) && (!f.lives || isAnothers) {
			message := "an agent that has ended (" + f.label() + ") has left commands frozen"
			problems = append(problems, model.LeftFrozen.New(cmp.Or(f.owner.Thread, strconv.Itoa(f.owner.PID)), message))
		}
	}
	return problems
}

// reapHalts thaws and removes what the halts of ended sessions have left. With a
// pid given, it looks only at that one.
func (r *reader) reapHalts(found discovery, onlyPID int, dryRun bool, res *model.Result) {
	if r.w.Guard == nil {
		return
	}
	files, err := r.haltFiles(found)
	if err != nil {
		res.Warn("halts were not looked for: %v", err)
	}
	for _, s := range found.sessions {
		if !dryRun && s.decision.Lives {
			r.settle(s) // A fork's halt would go with that of its origin.
		}
	}
	kept, doubt := r.newReader().keptForJobs(dryRun)
	r.withHaltsLocked(len(files) > 0 && !dryRun, res, func() {
		for _, f := range files {
			halt := r.w.Guard.Halts.Read(f.owner)
			isJobs := slices.ContainsFunc(kept, func(l legacy) bool { return l.halt != nil && l.Owner.PID == f.owner.PID })
			if (onlyPID != 0 && f.owner.PID != onlyPID) || (f.lives && halt.Holds(f.owner)) || (isJobs && len(r.stillFrozen(f.owner).Processes) == 0) {
				continue
			}
			name := f.label()
			if halt != nil && halt.Name != "" {
				name = halt.Name
			}
			var whyKept string
			switch {
			case isJobs:
				whyKept = "whose background job exists"
			case doubt != nil && halt != nil && f.owner.Thread == "":
				whyKept = "since " + doubt.Error()
			}
			res.Add(r.reapHalt(f.owner, name, whyKept, dryRun, res).On(f.label(), name))
		}
	})
	if !dryRun {
		if removed := r.sweepHeld(); removed > 0 {
			res.Add(model.Done.Because("ended-call", "removed the record of %s that no longer waits", text.Count(removed, "call")).On("held", ""))
		}
	}
	if !dryRun && onlyPID == 0 {
		r.reapAllowances()
		r.w.Guard.Memory.Forget(r.w.PIDDomain, func(pid int) bool { return r.mayRun(pid, "") })
	}
}

// reapHalt only thaws if whyKept gives a reason to keep the halt.
func (r *reader) reapHalt(owner guard.Owner, name, whyKept string, dryRun bool, res *model.Result) model.Outcome {
	const code = "ended-halt"
	would, did, why := "remove", "removed", "which has ended"
	if whyKept != "" {
		would, did, why = "keep", "kept", whyKept
	}
	if dryRun {
		return model.Unchanged.Because(code, "would %s the halt of %s, %s%s", would, name, why, andCount(", and thaw ", len(r.stillFrozen(owner).Processes)))
	}
	thawed, _, err := r.thaw(owner, res)
	if err == nil && whyKept == "" {
		err = r.w.Guard.Halts.Remove(owner)
	}
	if err != nil {
		return model.Failed.Because("write-failed", "the halt of %s was kept: %v", name, err)
	}
	return model.Done.Because(code, "%s the halt of %s, %s%s", did, name, why, andCount(", and thawed ", thawed))
}
