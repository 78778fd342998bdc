package guard

import (
	"fmt"
	"testing"
)

func TestATurnWhosePushersAreNotAllKnownStaysPushed(t *testing.T) {
	peers := &Allowances{{Routes: []RouteName{Peers}}}
	pushed := func(turn Turn, senders int) Turn {
		for i := range senders {
			turn.Hear(Speech{Kind: Pushed, Push: Push{Route: Peers, From: fmt.Sprint("sender\n", i)}})
		}
		return turn
	}
	for name, c := range map[string]struct {
		turn Turn
		want Speaker
	}{
		"a few":                       {pushed(Turn{}, 3), Person},
		"too many to keep":            {pushed(Turn{}, 1000), Pusher},
		"one that an older guard met": {pushed(Turn{Push: Push{Route: Peers}}, 1), Pusher},
	} {
		if got := c.turn.Without(peers).Speaker(); got != c.want || len(c.turn.Pushers) > 5000 {
			t.Errorf("%s: got %v, with %d bytes", name, got, len(c.turn.Pushers))
		}
	}
}
