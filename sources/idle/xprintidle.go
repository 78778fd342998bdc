package idle

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"interlock/model/gate"
	"interlock/sources/internal/display"
	"interlock/sources/internal/program"
	"interlock/sources/logind"
)

// Xprintidle asks the X server of the desktop session.
func Xprintidle(ctx context.Context, getenv func(string) string, desktop logind.Desktop) (time.Duration, error) {
	for _, name := range display.XDisplays(getenv, desktop) {
		for _, authority := range display.XAuthorities(getenv) {
			idleFor, err := runXprintidle(ctx, "DISPLAY="+name, "XAUTHORITY="+authority)
			if !errors.Is(err, gate.Unavailable) || ctx.Err() != nil {
				return idleFor, err
			}
		}
	}
	return 0, gate.Unavailable
}

func runXprintidle(ctx context.Context, env ...string) (time.Duration, error) {
	out, err := program.Output(ctx, 32, env, "xprintidle")
	if err != nil {
		return 0, err
	}
	ms, err := strconv.ParseUint(strings.TrimSpace(string(out)), 10, 64)
	if err != nil {
		return 0, gate.Malformed
	}
	return milliseconds(ms)
}
