package wire

import "interlock/model/core"

func (p Place) hooks() core.HookWorld { return core.HookWorld{} }
