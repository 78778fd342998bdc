package claude

import (
	"testing"

	"interlock/model/guard"
)

func TestTheMarksTellACommandFromAServerAndFromAHook(t *testing.T) {
	const tool, harness, socket = "claude-code_2-1-358_agent", "claude-code_2-1-358_harness", "/run/cc-socks/42.sock"
	command := guard.Mark{AgentProcess: guard.Process{PID: 42}, Conversation: "chat", Socket: socket}
	server := command
	server.IsServer = true
	for name, c := range map[string]struct {
		agent, pid string
		want       guard.Mark
	}{
		"a command": {tool, "42", command}, "a server": {harness, "", server}, "a server of a nested agent": {harness, "7", server},
		"a hook": {harness, "42", guard.Mark{}}, "another agent's": {"other_agent", "42", guard.Mark{}},
	} {
		got, found := readMark(map[string]string{"AI_AGENT": c.agent, "CLAUDE_PID": c.pid, "CLAUDE_CODE_SESSION_ID": "chat", "CLAUDE_CODE_MESSAGING_SOCKET": socket})
		if got != c.want || found != (c.want != guard.Mark{}) {
			t.Errorf("%s gave %+v, %t", name, got, found)
		}
	}
}

func TestItsProgramIsKnownUnderEachInstallsName(t *testing.T) {
	for path, want := range map[string]bool{"/lib/bin/claude.exe": true, "/home/me/.local/share/claude/versions/2.1.358": true, "/opt/versions/2.1.358": false} {
		if isProgram(path) != want {
			t.Errorf("%s is not %t", path, want)
		}
	}
}
