package core

import "interlock/model"

// HookWorld is where evidence on hooks comes from.
type HookWorld struct{}

type hookReading struct{}

func (r *reading) trackHooks() { r.hooks = hookReading{} }

func (r *reading) addHooks(s *model.Snapshot, _ discovery) { s.Hooks = []model.Hook{} }
