package hookfile

import (
	"fmt"

	"interlock/model"
	"interlock/model/core"
	"interlock/model/verdict"
)

// Report adds what concerns a file as a whole to a session's declarations, and makes the
// problem of one that the agent ignores, or that could not be read.
func Report(scope *core.Scope, agent string, all *core.Declarations, f *File, readErr error) {
	scope.Report(model.UnknownFormat, agent, readErr)
	if f.Modified.After(all.Saved) {
		all.Saved = f.Modified
	}
	if f.Rejection == nil {
		return
	}
	all.Faults = append(all.Faults, *f.Rejection)
	if f.Rejection.Severity == verdict.LevelDead {
		scope.Report(model.BadHookSettings, f.Path, f.Fault())
	} else {
		scope.Report(model.UnknownFormat, agent, f.Fault())
	}
}

// Fault is the file's rejection as an error, or nil.
func (f *File) Fault() error {
	if f.Rejection == nil {
		return nil
	}
	return fmt.Errorf("%s, line %d: %s", f.Path, f.Rejection.Line, f.Rejection.Message)
}
