package tmux

import "testing"

func TestTheVariableGivesTheSocketAndThePID(t *testing.T) {
	for variable, want := range map[string]Server{
		"/tmp/tmux-0/default,41,0": {Socket: "/tmp/tmux-0/default", PID: 41},
		"/tmp/a,b;c,41,-1":         {Socket: "/tmp/a,b;c", PID: 41},
		"":                         {},
		"yes":                      {},
	} {
		if got := Parse(variable); got != want {
			t.Errorf("%q: got %+v", variable, got)
		}
	}
}
