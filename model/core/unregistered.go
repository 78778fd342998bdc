package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/guard"
)

// timeToExit is how long an agent may run on once it has removed its entry, as it does for its last hooks.
const timeToExit = 5 * time.Second

// agentScan is one look at all processes.
type agentScan struct {
	// found have the name of some agent's program.
	found []consent.Process
	// unaccounted have a name that the config lists, and no session has accounted for them yet.
	unaccounted []consent.Process
}

// scan serves every agent with one look at the processes. It looks again when an
// agent's folder shows that one was launched.
func (r *reader) scan(scope *Scope) *agentScan {
	if r.skipScan {
		return &agentScan{}
	}
	cfg, _ := r.config()
	var sought []string
	var launches string
	for _, agent := range r.agents {
		if agent.Programs != nil {
			own, dirs := agent.Programs()
			sought = append(sought, own...)
			for _, dir := range dirs {
				launches += r.changeStamp(dir)
			}
		}
	}
	names := slices.Concat(cfg.Processes.Agents, sought)
	search := r.w.Processes.Named
	if r.sharesTable {
		all, err := r.allProcesses()
		if err != nil {
			scope.Report(model.SourceFailing, "processes", err)
			return &agentScan{}
		}
		search = func(names []string) ([]consent.Process, error) {
			return slices.DeleteFunc(slices.Clone(*all), func(p consent.Process) bool { return !p.HasName(names) || !r.table().IsOwn(p.PID) }), nil
		}
	}
	scan, err := evidence.Unwatched(r.cache, "the search for "+strings.Join(names, ", ")+launches, func(string) (*agentScan, error) {
		found, err := search(names)
		unaccounted := slices.DeleteFunc(slices.Clone(found), func(p consent.Process) bool { return p.HasName(sought) && !p.HasName(cfg.Processes.Agents) })
		return &agentScan{found, unaccounted}, err
	})
	scope.Report(model.SourceFailing, "processes", err)
	if err != nil {
		return &agentScan{}
	}
	return scan
}

// changeStamp differs after a name has come into a folder, or gone from it.
func (r *reader) changeStamp(dir string) string {
	if r.cache.Wake() == nil {
		return "" // Only a live view looks twice.
	}
	node, _ := evidence.Folder(r.cache, dir, func(dir string) (consent.Socket, error) { return r.w.Processes.Socket(dir), nil })
	return " " + strconv.FormatInt(node.Mtime, 36)
}

// unregistered reports the running agents that no session accounts for.
func (r *reader) unregistered(scan *agentScan, sessions []*session) (problems []model.Problem) {
	if len(scan.unaccounted) == 0 {
		return nil
	}
	pids, starts := map[int]bool{}, map[string]bool{}
	for _, s := range sessions {
		switch {
		case s.entry != nil && s.evidence.Foreign:
			starts[s.entry.ProcStart] = true // Its pid differs out here; its start time does not.
		case s.decision.Lives || s.evidence.Agent == consent.Running:
			pids[s.pid()] = true
		}
	}
	delete(pids, 0)
	delete(starts, "")
	// Once accounted for, a process stays so until the next scan, and for the time to exit after that.
	exiting := map[guard.Process]time.Time{}
	if earlier := r.exiting.Load(); earlier != nil {
		for _, p := range scan.found {
			if since, found := (*earlier)[guard.ProcessOf(p)]; found {
				exiting[guard.ProcessOf(p)] = since
			}
		}
	}
	defer r.exiting.Store(&exiting)
	scan.unaccounted = slices.DeleteFunc(scan.unaccounted, func(p consent.Process) bool {
		if pids[p.PID] {
			exiting[guard.ProcessOf(p)] = time.Time{}
		}
		return pids[p.PID] || pids[p.Parent] || starts[p.Start] ||
			consent.JudgeProcess(r.process(p.PID), p.Start) != consent.Running
	})
	for _, p := range scan.unaccounted {
		if since, hadEntry := exiting[guard.ProcessOf(p)]; hadEntry && r.cache.Wake() != nil {
			since = cmp.Or(since, r.now())
			exiting[guard.ProcessOf(p)] = since
			if r.now().Sub(since) < timeToExit {
				r.cache.DueAt(since.Add(timeToExit))
				continue
			}
		}
		if r.isNoSession(p) {
			continue
		}
		where := ""
		if dirs := r.workingDir(p.PID); dirs != (consent.WorkingDir{}) {
			where = " in " + cmp.Or(dirs.Real, dirs.Entered)
		}
		message := fmt.Sprintf("%s (pid %d) is running%s but is in no registry", p.Name, p.PID, where)
		problems = append(problems, model.UnregisteredAgent.New(strconv.Itoa(p.PID), message, p.Start))
	}
	return problems
}

func (r *reader) isNoSession(p consent.Process) bool {
	return slices.ContainsFunc(r.agents, func(a *agent) bool { return a.IsNoSession != nil && a.IsNoSession(r.newScope(), p) })
}
