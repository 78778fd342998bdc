package wire

import (
	"strconv"

	"interlock/model/core"
	"interlock/statefiles/tokens"
)

func (p Place) tokens() core.TokenWorld {
	uid, _ := strconv.Atoi(p.Getenv("SUDO_UID"))
	gid, _ := strconv.Atoi(p.Getenv("SUDO_GID"))
	return tokens.Store{SudoUID: uid, SudoGID: gid}
}
