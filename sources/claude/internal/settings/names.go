package settings

import (
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/hookfile"
)

// These lists are of names with spaces between them. Most releases add events and
// tools, so a name that is not here is never taken as wrong for that alone.
const (
	guardingEvents = "PreToolUse PermissionRequest"
	toolEvents     = guardingEvents + " PostToolUse PostToolUseFailure PermissionDenied"
	knownEvents    = toolEvents + " SessionStart SessionEnd Setup UserPromptSubmit UserPromptExpansion PostToolBatch Stop StopFailure Interrupt " +
		"Notification SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch PostModelSwitch TeammateIdle TaskCreated TaskCompleted " +
		"Elicitation ElicitationResult ConfigChange CwdChanged FileChanged DirectoryAdded WorktreeCreate WorktreeRemove InstructionsLoaded MessageDisplay"

	// knownTools include those that earlier versions had, since settings often still list them.
	knownTools = "Agent AskUserQuestion Bash BashOutput CronCreate CronDelete CronList Edit EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree " +
		"Glob Grep KillShell ListAgents ListMcpResourcesTool LS LSP Monitor MultiEdit NotebookEdit NotebookRead PowerShell Read ReadMcpResourceTool " +
		"ReportFindings ScheduleWakeup SendMessage Skill SlashCommand Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TeamCreate " +
		"TeamDelete TodoRead TodoWrite ToolSearch WebFetch WebSearch Workflow Write"
)

// subjectsOf lists what an event's matcher is tried on. It is "" where that can be anything.
func subjectsOf(event string) string {
	switch {
	case text.IsOneOf(toolEvents, event):
		return knownTools
	case event == verdict.SessionStart:
		return "startup resume clear compact fork"
	case event == verdict.SessionEnd:
		return "clear resume logout prompt_input_exit bypass_permissions_disabled other"
	case text.IsOneOf("PreCompact PostCompact", event):
		return "manual auto"
	case event == "Setup":
		return "init maintenance"
	}
	return ""
}

// unknownEvent judges a name, which is also given without its separators.
func unknownEvent(name, letters string) verdict.Finding {
	if known := hookfile.Spelling(knownEvents, letters); known != "" {
		return verdict.LevelDead.Because("event-name", "there is no event %q; write %q", name, known)
	}
	if name == "" || name[0] < 'A' || name[0] > 'Z' || letters != name {
		return verdict.LevelDead.Because("event-name", "there is no event %q%s", hookfile.Brief(name), hookfile.Suggest(knownEvents, letters))
	}
	return hookfile.NewerEvent(knownEvents, name)
}
