package wire

import (
	"io"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/sources/procs"
)

// HookRunner is an agent whose hooks must find their session by their input and their
// ancestors, because their environment does not name it.
type HookRunner interface {
	core.Agent
	// RanHook reports whether the start of a hook's input is this agent's.
	RanHook(input []byte) bool
	ReadCall(io.Reader) guard.Call
	// HookSession is the session that runs the hook. Unless found is set, its process is
	// only the nearest ancestor that is no shell.
	HookSession(guard.Call) (session consent.Registration, found bool)
	Manners() verdict.Manners
	EffectOf(verdict.Output) verdict.Effect
}

// HookRunnerOf is the agent that has given a hook this input, or nil.
func (p Place) HookRunnerOf(input []byte) HookRunner {
	for _, agent := range p.agents() {
		if runner, ok := agent.(HookRunner); ok && runner.RanHook(input) {
			return runner
		}
	}
	return nil
}

// OwnerOf is what a session's halt and the guard's memory of it belong to.
func (p Place) OwnerOf(session *consent.Registration) guard.Owner {
	process := guard.ProcessOf(procs.System{}.Process(session.PID))
	return guard.Owner{Process: process, BootID: p.Machine.BootID, PIDDomain: p.Machine.PIDDomain}.InThread(session)
}

// Tie records which conversation a process is in, for an agent that keeps no record of
// that. hearsAsking is set by a caller that also runs whenever the agent asks the person.
func (p Place) Tie(agent core.Agent, session *consent.Registration, call guard.Call, hearsAsking bool) error {
	if _, needed := agent.(interface{ NeedsTies() }); !needed || call.Conversation == "" || call.Event == verdict.SessionEnd {
		return nil
	}
	return p.Ties().Update(p.OwnerOf(session), func(tie *guard.Tie) {
		tie.Agent, tie.HearsAsking = agent.Name(), tie.HearsAsking || hearsAsking
		tie.Hear(call, time.Now().UTC())
	}, func(named guard.Process) bool { return named.Is(procs.System{}.Process(named.PID)) })
}
