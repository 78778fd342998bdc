package main

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"interlock/cmd/testrig"
)

var listCommands = [][]string{{"log"}, {"hook", "list"}, {"token", "list"}}

func TestAHostListsWhatItWouldListItself(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	far.Write(".claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo relay"}]}]}}`)
	far.Write("src/api/.claude/commit-approval-token.json", `{"expiresAt": "2999-01-01T00:00:00Z"}`)
	far.Write("other/.claude/protected-action-approvals.json", `{}`)
	far.Run("disarm", "api")
	far.Run("arm", "api")
	logged := far.Run("log")
	hostField := regexp.MustCompile(`\s*"host": ?"far",`)
	for command, want := range map[string]string{
		"log": "disarm", "log -n 1": "arm", "log -n 0": "disarm", "hook list": "echo relay", "--read-only hook list": "echo relay",
		"token list": "commit-approval-token.json", "token list " + far.Path("other"): "protected-action-approvals.json",
	} {
		text := near.Run(strings.Fields(command + " --host far")...)
		if there := far.Run(strings.Fields(command)...); text != "far:\n"+there || !strings.Contains(text, want) {
			t.Errorf("%s gave\n%s\nand there\n%s", command, text, there)
		}
		json := near.Run(strings.Fields(command + " --json --host far")...)
		if there := far.Run(strings.Fields(command + " --json")...); hostField.ReplaceAllString(json, "") != there || json == there {
			t.Errorf("%s --json gave\n%s\nand there\n%s", command, json, there)
		}
	}
	wantText(t, near.Run("log", "--host", "local", "--host", "far"), "local:\nThe audit log is empty.\n\nfar:\nTIME")
	wantText(t, near.Exits(2, "token", "list", "src/api", "--host", "far"), "must be absolute")
	wantText(t, near.Exits(1, "token", "list", far.Path("missing"), "--host", "far"), "far: ", "is no project")
	far.Write(".claude/settings.json", "{")
	wantText(t, near.Exits(1, "hook", "list", "--host", "far"), "interlock: far: ", "settings.json")
	if now := far.Run("log"); now != logged {
		t.Errorf("looking was logged:\n%s", now)
	}
}

func TestListingAnUnreachableHostSaysSoAndFails(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	far.Cut()
	for _, command := range listCommands {
		if out := near.Exits(1, append(command, "--host", "far")...); !strings.Contains(out, "far is unreachable") || strings.Count(out, "\n") != 1 {
			t.Errorf("%v said %q", command, out)
		}
	}
	wantText(t, near.Exits(1, "token", "list", "--json", "--host", "far"), `"code": "host-unreachable"`, `"tokens": []`)
	wantText(t, near.Run("log"), "The audit log is empty.")
}

func TestListingAnOlderHostSaysToUpgradeIt(t *testing.T) {
	t.Parallel()
	released := testrig.ReleasedBinary(t)
	near, far := nearAndFar(t)
	binary := far.Path(".local/bin/interlock")
	testrig.Must(t, errors.Join(os.Remove(binary), os.Symlink(released, binary)))
	for _, command := range append(listCommands, []string{"--read-only", "log"}, []string{"log", "api"}, []string{"timeline", "api"}, []string{"ps"}) {
		wantText(t, near.Exits(1, append(command, "--host", "far")...), "far runs an older interlock", "Upgrade it there")
	}
}
