package gemini

import (
	"interlock/model"
	"interlock/model/core"
	"interlock/model/verdict"
)

// Driver declares what can be done with Gemini CLI.
func (a *Agent) Driver() core.Driver {
	return core.Driver{
		Name: a.Name(), Title: "Gemini CLI", Command: "gemini",
		Sessions: a.Sessions, Activity: a.Activity, Programs: a.Programs, IsNoSession: a.IsNoSession, CallingSession: a.CallingSession,
		Timeline: a.timeline, Starting: a.starting, Ended: a.ended,
		Hooks: core.HookDriver{
			OfSession: a.SessionHooks, OfProject: a.ProjectHooks, StopEvent: "AfterAgent",
			ReadCall: a.ReadCall, Session: a.HookSession, NeedsTies: true, HasRun: a.RanHook, Rules: verdict.EventRules(a.Manners()), EffectOf: a.EffectOf,
		},
		Processes: core.ProcessDriver{Variables: markVariables, ReadMark: readMark, Unnamed: []model.ProcessKind{model.CommandProcess, model.ServerProcess}},
		Guard: core.GuardDriver{
			Judging: core.NoRoutes{},
			Settings: core.GuardSettings{
				OfSession: a.SessionGuard, OfProfiles: a.GuardSetups, DefaultFile: a.DefaultGuardFile,
				Add: a.WithGuard, Remove: a.WithoutGuard, ToolTimeout: a.ToolTimeout,
			},
			Inbound: a.Inbound, IsCommand: a.IsCommand, WriteAnswer: a.WriteAnswer, AfterInstall: a.AfterInstall(), WasCancelled: a.WasCancelled,
		},
	}
}
