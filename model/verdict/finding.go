package verdict

import (
	"fmt"
	"slices"
)

// Level is how sure and how bad a finding is.
type Level string

// The levels. Doubt is a warning.
const (
	// LevelDead means that the hook can never fire, or never start.
	LevelDead    Level = "dead"
	LevelWarning Level = "warning"
)

// CodeFileIgnored is the finding on each hook in a file that the agent rejects.
const CodeFileIgnored = "file-ignored"

// CodeUntrusted is the finding on a hook that the agent skips for want of the person's trust.
const CodeUntrusted = "untrusted"

// Finding is a fault that shows in a hook's declaration, without running it.
type Finding struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Hook and Event are empty for a finding on a file that declares no hook.
	Hook     string `json:"hook"`
	Event    string `json:"event"`
	Severity Level  `json:"severity"`
	Code     string `json:"code"`
	// Message says why, and has the corrected text where there is one.
	Message string `json:"message"`
	// Missing is the program or script that is not there, if that is the fault.
	Missing string `json:"-"`
	// AtStart is set when the hook fires all right, and the fault is in starting it.
	AtStart bool `json:"-"`
}

// Because makes a finding of that level. Its place is added by whoever knows it.
func (l Level) Because(code, format string, args ...any) Finding {
	return Finding{Severity: l, Code: code, Message: fmt.Sprintf(format, args...)}
}

// firstDead is the first finding that makes a hook dead, or nil.
func firstDead(findings []Finding) *Finding {
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Severity == LevelDead }); i >= 0 {
		return &findings[i]
	}
	return nil
}

// NeverFires reports whether the agent does not even try to start the hook.
func (d Declared) NeverFires() bool {
	return slices.ContainsFunc(d.Findings, func(f Finding) bool { return f.Severity == LevelDead && !f.AtStart })
}
