package claude

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/procs"
)

// IsCommand reports whether a child of the agent runs a tool's command. Hooks and
// the status line have another AI_AGENT, and MCP servers share the agent's group.
func (*Agent) IsCommand(agent, child consent.Process) bool { return isCommand(agent, child) }

func isCommand(agent, child consent.Process) bool {
	if child.Group == agent.Group {
		return false
	}
	var system procs.System
	if variables := system.Variables(child.PID, "AI_AGENT"); variables != nil {
		return strings.HasSuffix(variables["AI_AGENT"], "_agent")
	}
	// Its environment is withheld, as a shell's is on macOS.
	output := system.OpenFile(child.PID, 1)
	return strings.Contains(strings.Join(system.Args(child.PID), " "), "shell-snapshots/snapshot-") ||
		(filepath.Base(filepath.Dir(output)) == "tasks" && filepath.Ext(output) == ".output")
}

// isHook is asked about a child that is no command, and whose environment is withheld.
func isHook(child consent.Process) bool {
	args := procs.System{}.Args(child.PID)
	return len(args) == 3 && args[0] == "/bin/sh" && args[1] == "-c" && procs.System{}.WritesToSocket(child.PID)
}

// liveMonitors names the monitors that run in a session. A monitor is a command
// whose output the agent reads from a socket, and not from a file.
func liveMonitors(scope *core.Scope, session *consent.Registration, ledger *verdict.Ledger) (names []string) {
	if !scope.IsHere(session) {
		return nil
	}
	// No event tells of a new child, so they are listed again whenever the session has moved on.
	key := fmt.Sprintf("/proc/%d/children at %s, %t, %d", session.PID, session.Status, session.Background, ledger.Replied.UnixMilli())
	var system procs.System
	pids, _ := evidence.Unwatched(scope.Cache, key, func(string) (pids []int, _ error) {
		for _, child := range system.Children(session.PID) {
			if system.WritesToSocket(child.PID) && isCommand(system.Process(session.PID), child) {
				pids = append(pids, child.PID)
			}
		}
		return pids, nil
	})
	described := ledger.Monitors
	for _, pid := range slices.Backward(pids) {
		if evidence.Process(scope.Cache, pid, system.Process).Life != consent.LifeRunning {
			continue
		}
		name := "pid " + strconv.Itoa(pid) // A plugin's monitor is in no transcript.
		if last := len(described) - 1; last >= 0 {
			name, described = described[last].Name, described[:last]
		}
		names = append(names, name)
	}
	slices.Reverse(names)
	return names
}

var markVariables = []string{"AI_AGENT", "CLAUDE_PID", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_PROJECT_DIR"}

// readMark tells an MCP server from a hook by CLAUDE_PID, which only the hook is given. In an
// agent that another has started, the server inherits the pid of that other.
func readMark(variables map[string]string) (mark guard.Mark, found bool) {
	env := ReadEnvironment(func(name string) string { return variables[name] })
	mark = guard.Mark{AgentProcess: guard.Process{PID: env.PID}, Conversation: env.SessionID, Socket: env.Socket}
	if !strings.HasPrefix(variables["AI_AGENT"], "claude-code") || env.SessionID == "" {
		return guard.Mark{}, false
	}
	if strings.HasSuffix(variables["AI_AGENT"], "_agent") {
		return mark, true
	}
	socketOwner, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(env.Socket), ".sock"))
	if env.PID != 0 && (socketOwner == env.PID || socketOwner == 0) {
		return guard.Mark{}, false
	}
	mark.AgentProcess.PID, mark.Dir, mark.IsServer = socketOwner, variables["CLAUDE_PROJECT_DIR"], true
	return mark, true
}

// isProgram knows the file in the npm package, and a native install, which is named after its version.
func isProgram(path string) bool {
	return filepath.Base(path) == "claude.exe" || strings.HasSuffix(filepath.Dir(path), "/claude/versions")
}

func ending(_ *core.Scope, session *consent.Registration) (e core.Ending) {
	if session.Job != "" {
		e.Warning = "Claude Code's daemon may start this background session again: `claude stop " + text.ShellWord(session.Job) + "` stops it for good"
	}
	return e
}
