package verdict

import (
	"testing"
	"time"
)

func TestOnlyADenialThatTheAgentIgnoresIsUnheeded(t *testing.T) {
	const sound = `{"hookSpecificOutput": {"permissionDecision": "deny"}}`
	for stdout, want := range map[string]bool{
		sound + "\n": false, `{"decision": "block", "permissionDecision": "deny"}`: false, `a note on "deny"`: false, "text\n{\"decision\": \"approve\", \"x\": \"deny\"}": false,
		`{"permissionDecision": "deny"}`: true, "checking\r\n" + sound: true, sound + "\ndone": true, "{}\n{\n \"decision\": \"block\"\n}": true,
	} {
		run := Run{Ending: Exited}
		run.Succeed(stdout)
		if word, _ := (HookRules{}).result(run, false); (word == Failed) != want {
			t.Errorf("%q gave %s", stdout, word)
		}
	}
}

func TestAToolsOwnErrorIsNoRefusal(t *testing.T) {
	for stderr, want := range map[string]bool{
		"grep: /missing: No such file or directory\n": true, "ls: cannot access 'x': Permission denied": true, "grep: Unmatched ( or \\(\n": true,
		"grep: invalid option -- 'y'\nUsage: grep\nTry 'grep --help' for more information.\n": true,
		"grep: use rg instead\n": false, "grep: x: No such file or directory\nBlocked: no licence\n": false,
	} {
		run := Run{Exit: 2}
		if run.Fail("guard.sh", stderr); run.Accident != want {
			t.Errorf("%q gave %+v", stderr, run)
		}
	}
}

func TestAnIgnoredDenialCountsUntilTheHookIsEdited(t *testing.T) {
	at, topic := time.Unix(100, 0), Topic{Event: PreToolUse, Subject: "Bash"}
	runs := []Run{{Topic: topic, At: at, Ending: Exited, Unheeded: true}, {Topic: topic, At: at.Add(time.Minute), Ending: Exited}}
	for changed, want := range map[int64]Word{50: Failed, 110: CannotJudge} {
		results, _ := Assess(Evidence{
			Declared: []Declared{{Event: PreToolUse, Label: "guard", ScriptChanged: time.Unix(changed, 0)}}, Rules: &HookRules{}, Gave: func(Declared) bool { return false },
			Ledger: &Ledger{Series: map[Key]Series{{PreToolUse, "guard"}: {Runs: runs}}}, Now: at.Add(time.Hour),
		})
		if len(results) != 1 || results[0].Word != want {
			t.Errorf("with a change at %d, got %+v", changed, results)
		}
	}
}
