package codex

import (
	"cmp"
	"strings"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
	"interlock/sources/procs"
)

var markVariables = []string{"CODEX_SESSION_ID", "CODEX_THREAD_ID"}

// readMark gives the session whose tool, or whose subagent's tool, has started a command.
func readMark(variables map[string]string) (mark guard.Mark, found bool) {
	mark.Conversation = cmp.Or(variables["CODEX_SESSION_ID"], variables["CODEX_THREAD_ID"])
	return mark, mark.Conversation != ""
}

// IsCommand reports whether a child of Codex runs a tool's command. Only that has a
// thread in its environment which Codex itself was not started with.
func (a *Agent) IsCommand(agent, child consent.Process) bool {
	thread := a.ThreadOf(child)
	return thread != "" && thread != a.ThreadOf(agent)
}

// ThreadOf gives the session whose tool, or whose subagent's tool, has started a command.
func (*Agent) ThreadOf(command consent.Process) string {
	mark, _ := readMark(procs.System{}.Variables(command.PID, markVariables...))
	return mark.Conversation
}

// isServer is asked about a child that is no command. Codex's own helpers are named after it.
func isServer(agent, child consent.Process) bool {
	return child.Group != agent.Group && !strings.HasPrefix(child.Name, "codex")
}

// ending keeps a process that serves threads, whether to terminals or to an editor.
func ending(scope *core.Scope, session *consent.Registration) core.Ending {
	l := launchOf(scope, session.PID)
	return core.Ending{KeepsProcess: len(l.Args) == 0 || l.runs("app-server", "mcp-server") || l.listens(), LeavesTerminalRaw: !l.hasOneCaller()}
}
