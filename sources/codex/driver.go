package codex

import (
	"interlock/model"
	"interlock/model/core"
	"interlock/model/verdict"
)

// Driver declares what can be done with Codex.
func (a *Agent) Driver() core.Driver {
	return core.Driver{
		Name: a.Name(), Title: "Codex", Command: "codex",
		Sessions: a.Sessions, Activity: a.Activity, Programs: a.Programs, IsNoSession: a.IsNoSession, CallingSession: a.CallingSession,
		Timeline: timeline, Starting: a.starting, Ended: a.ended,
		Hooks: core.HookDriver{
			OfSession: a.SessionHooks, OfProject: a.ProjectHooks,
			ReadCall: a.ReadCall, Session: a.HookSession, HasRun: a.RanHook, Rules: verdict.EventRules(a.Manners()), EffectOf: a.EffectOf,
		},
		Processes: core.ProcessDriver{
			Variables: markVariables, ReadMark: readMark, IsUnmarkedServer: isServer, Unnamed: []model.ProcessKind{model.ServerProcess}, Ending: ending,
		},
		Guard: core.GuardDriver{
			Judging: core.ByTurn{TurnOrigin: a.TurnOrigin, ThreadLives: a.ThreadLives},
			Settings: core.GuardSettings{
				OfSession: a.SessionGuard, OfProfiles: a.GuardSetups, DefaultFile: a.DefaultGuardFile,
				Add: a.WithGuard, Remove: a.WithoutGuard, ToolTimeout: a.ToolTimeout,
			},
			Inbound: a.Inbound, IsCommand: a.IsCommand, WriteAnswer: a.WriteAnswer, AfterInstall: a.AfterInstall(), ThreadOf: a.ThreadOf,
			ForkedFrom: forkedFrom, RunsWithoutHook: a.runsWithoutHook,
		},
	}
}
