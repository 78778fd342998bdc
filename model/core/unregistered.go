package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/evidence"
)

// agentScan is the processes that have an agent's name, less those that a
// session has accounted for since.
type agentScan struct{ unaccounted []consent.Process }

func (r *reader) scanForAgents(scope *Scope, names []string) *agentScan {
	if r.skipScan {
		return &agentScan{}
	}
	scan, err := evidence.Unwatched(r.cache, "the search for "+strings.Join(names, ", "), func(string) (*agentScan, error) {
		found, err := r.w.Processes.Named(names)
		return &agentScan{found}, err
	})
	scope.Report(model.SourceFailing, "processes", err)
	if err != nil {
		return &agentScan{}
	}
	return scan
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
	// Once accounted for, a process stays so until the next scan, because an agent
	// removes its entry a moment before it exits.
	scan.unaccounted = slices.DeleteFunc(scan.unaccounted, func(p consent.Process) bool {
		return pids[p.PID] || pids[p.Parent] || starts[p.Start] ||
			consent.JudgeProcess(r.process(p.PID), p.Start) != consent.Running
	})
	for _, p := range scan.unaccounted {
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
	return slices.ContainsFunc(r.w.Agents, func(agent Agent) bool {
		explainer, ok := agent.(ProcessExplainer)
		return ok && explainer.IsNoSession(r.newScope(), p)
	})
}
