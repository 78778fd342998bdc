package claude

import (
	"path/filepath"

	"interlock/model/core"
	"interlock/sources/claude/transcript"
)

// Driver declares what can be done with Claude Code.
func (a *Agent) Driver() core.Driver {
	env := ReadEnvironment(a.getenv)
	told := core.Environment{Socket: env.Socket, SessionID: env.SessionID, Project: a.getenv("CLAUDE_PROJECT_DIR"), PID: env.PID, PIDVariable: "CLAUDE_PID"}
	if env.PID != 0 {
		told.Profile = a.ownProfiles[0]
		_, told.Job = filepath.Split(a.getenv("CLAUDE_JOB_DIR"))
	}
	return core.Driver{
		Name: a.Name(), Title: "Claude Code", Command: "claude",
		Sessions: a.Sessions, Activity: a.Activity, Folders: a.Folders, IsNoSession: a.IsNoSession, SocketOwners: a.CallerEntries,
		Timeline: timeline, Attach: a.attach, Starting: a.starting, Environment: told,
		Programs:  func() (names, launchDirs []string) { return programs, nil },
		Hooks:     core.HookDriver{OfSession: a.SessionHooks, OfProject: a.ProjectHooks, ReadCall: a.ReadCall},
		Processes: core.ProcessDriver{Variables: markVariables, ReadMark: readMark, IsProgram: isProgram, IsHook: isHook, Ending: ending},
		Guard: core.GuardDriver{
			Judging: core.ByMessage{
				ReadTurn: a.ReadTurn, HasGap: transcript.HasGap, HearsUnannounced: a.HearsUnannounced, Question: a.Question, Approved: a.Approved,
				LooksPushed: a.LooksPushed, Queued: a.Queued, PromptedAt: a.PromptedAt,
				Launch: a.launchOf, SpeechByText: speechByText, StartedBeforeGuard: a.startedBeforeGuard,
			},
			Settings: core.GuardSettings{
				OfSession: a.SessionGuard, OfProfiles: a.GuardSetups, DefaultFile: a.DefaultGuardFile,
				Add: a.WithGuard, Remove: a.WithoutGuard, ToolTimeout: a.ToolTimeout,
			},
			Inbound: a.Inbound, IsCommand: a.IsCommand, WriteAnswer: a.WriteAnswer, MovedTo: movedTo, RunsWithoutHook: runsWithoutHook,
		},
	}
}
