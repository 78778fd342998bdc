package wire

import (
	"interlock/model/core"
	"interlock/sources/hooksettings"
	"interlock/sources/transcript"
	"interlock/statefiles/hookruns"
)

func (p Place) hooks() core.HookWorld {
	return core.HookWorld{Settings: hooksettings.Files{}, Transcripts: &transcript.Source{}, Runs: p.HookRuns(), Givers: &core.Givers{}}
}

// HookRuns is where wrapped hooks record their runs.
func (p Place) HookRuns() hookruns.Store { return hookruns.Store{Dir: p.StateDir} }
