package hookrun

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/text"
	"interlock/model/verdict"
)

// audience is who reads a run's output, and what they have been given so far.
type audience struct {
	// isAgent is false for a run by hand.
	isAgent, readsStderr bool
	// expectsJSON is set for an agent that takes nothing else on stdout.
	expectsJSON bool
	succeeded   bool
	stdout      string
}

// ignoresStderr reports whether a further line there can change nothing. After a
// failure, agents pass stderr on to the model, or block only if there is any.
func (a audience) ignoresStderr() bool {
	return !a.isAgent || (a.succeeded && (!a.readsStderr || strings.TrimSpace(a.stdout) != ""))
}

// toleratesStdout reports whether a line that was asked for there would spoil no answer.
func (a audience) toleratesStdout() bool {
	answer := strings.TrimSpace(a.stdout)
	isJSONAnswer := strings.HasSuffix(answer, "}") && strings.Contains(answer, `"`)
	return !a.isAgent || (!isJSONAnswer && !a.expectsJSON)
}

// denial finds a refusal in the JSON that a hook has printed.
func denial(stdout string) (reason string, denied bool) {
	if !gjson.Valid(stdout) {
		return "", false
	}
	answer := gjson.Parse(stdout)
	specific := answer.Get("hookSpecificOutput")
	decision := cmp.Or(specific.Get("permissionDecision").Str, specific.Get("decision.behavior").Str, answer.Get("decision").Str)
	if decision != "deny" && decision != "block" {
		return "", false
	}
	reason = cmp.Or(specific.Get("permissionDecisionReason").Str, specific.Get("decision.message").Str, answer.Get("reason").Str)
	firstLine, _, _ := strings.Cut(strings.TrimSpace(reason), "\n")
	return text.Cut(text.WithoutSecrets(firstLine), verdict.ReasonLimit), true
}
