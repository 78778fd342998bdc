package main

import "testing"

func TestALockdownHaltsAThreadOfCodex(t *testing.T) {
	t.Parallel()
	g, c, web := guardedCodex(t)
	g.turn(c, web.ID, "src/web/before")
	wantText(t, g.Run("lockdown"), "halted ", "tool calls wait for `interlock lockdown --release`")
	c.Type(g.touch("src/web/held"))
	g.awaitWaitingGuard(web)
	g.wantNoMark("src/web/held")
	g.Run("lockdown", "--release")
	g.awaitMark("src/web/held")
}
