package verdict

import (
	"encoding/json"
	"strings"
)

// denial is as much of a hook's answer as says no.
type denial struct {
	Decision           string `json:"decision"`
	PermissionDecision string `json:"permissionDecision"`
	Specific           struct {
		PermissionDecision string `json:"permissionDecision"`
	} `json:"hookSpecificOutput"`
}

// Succeed notes if a run that exited 0 has printed a denial in a way that its agent ignores.
func (r *Run) Succeed(stdout string) {
	const mostTries = 8
	if len(stdout) >= Examined || (!strings.Contains(stdout, `"deny"`) && !strings.Contains(stdout, `"block"`)) {
		return
	}
	stdout = strings.TrimSpace(stdout)
	for start, tries := 0, 0; tries < mostTries; tries++ {
		var answer denial
		decoder := json.NewDecoder(strings.NewReader(stdout[start:]))
		isJSON := decoder.Decode(&answer) == nil
		denies := answer.Specific.PermissionDecision == "deny" || answer.Decision == "block" || answer.Decision == "deny"
		switch isAlone := start == 0 && int(decoder.InputOffset()) == len(stdout); {
		case isJSON && !denies && answer.PermissionDecision == "deny":
			r.Unheeded, r.Complaint = true, `its denial was ignored: "permissionDecision" counts only inside "hookSpecificOutput", beside "hookEventName"`
			return
		case isJSON && denies && !isAlone:
			r.Unheeded, r.Complaint = true, "its denial was ignored, because more than JSON stands on stdout; print other text on stderr"
			return
		}
		next := strings.Index(stdout[start:], "\n{")
		if next < 0 {
			return
		}
		start += next + 1
	}
}
