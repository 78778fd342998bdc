package wire

import "interlock/model/core"

func (p Place) tokens() core.TokenWorld { return core.TokenWorld{} }
