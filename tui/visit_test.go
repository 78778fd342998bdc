package tui

import (
	"errors"
	"io"
	"testing"

	"interlock/model"
	"interlock/model/activity"
)

func (d *driven) hasMarkedAsSeen() bool {
	return len(d.asked) > 0 && d.asked[len(d.asked)-1].Verb == model.Acknowledge
}

func TestGoingToASessionMarksItAsSeenUnlessThatFails(t *testing.T) {
	for _, failure := range []error{nil, errors.New("no such pane")} {
		for _, terminal := range []Terminal{
			{Visit: func(model.Target) (Trip, error) { return Trip{}, failure }},
			{Jump: func(model.Session) (string, error) { return "", failure }},
		} {
			drive(t, size{80, 24}, func(d *driven) {
				d.scene.terminal = terminal
				d.shows(model.Session{Name: "b", Tmux: "%1", Way: model.WayTmux, Unseen: true}).presses("t").sees(`Went to b\.|Could not go to b: no such pane`)
				if d.hasMarkedAsSeen() != (failure == nil) {
					t.Errorf("with %v it has asked for %+v", failure, d.asked)
				}
			})
		}
	}
}

// idleProgram is never run, since a driven console has no terminal to lend.
type idleProgram struct{}

func (idleProgram) Run() error          { return nil }
func (idleProgram) SetStdin(io.Reader)  {}
func (idleProgram) SetStdout(io.Writer) {}
func (idleProgram) SetStderr(io.Writer) {}

func TestATurnThatEndsDuringAVisitIsSeenOnceTheOperatorIsBack(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		d.scene.terminal.Visit = func(model.Target) (Trip, error) { return Trip{Program: idleProgram{}}, nil }
		d.shows(model.Session{Name: "b", Way: model.WayAttach}).presses("t")
		d.shows(model.Session{Name: "b", Way: model.WayAttach, Unseen: true, Turn: activity.Turn{State: activity.Done}})
		if d.hasMarkedAsSeen() {
			t.Error("it is marked before the program has shown anything")
		}
		if !d.takes(trip{target: model.Target{Name: "b"}}).hasMarkedAsSeen() {
			t.Errorf("it has asked for %+v", d.asked)
		}
	})
}

func TestTheKeyIsOfferedOnlyWhereItLeadsSomewhere(t *testing.T) {
	for way, why := range map[model.Way]string{
		model.WayTmux: "", model.WayAttach: "", model.WayCommand: "",
		model.WayOtherTerminal: "set go_there", model.WayNoTerminal: "has no terminal", "": "older interlock",
	} {
		drive(t, size{100, 24}, func(d *driven) {
			went := false
			d.scene.terminal.Visit = func(model.Target) (Trip, error) {
				went = true
				return Trip{}, nil
			}
			d.shows(model.Session{Name: "b", Tmux: "%1", Way: way, Status: "waiting"})
			if why == "" {
				d.sees("Press t to go there", "t go there")
			} else {
				d.sees(why).seesNo("go there")
			}
			if d.presses("t"); went != (why == "") {
				t.Errorf("%q: went is %t", way, went)
			}
		})
	}
}

func TestTheCursorFollowsAConversationToTheBackground(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		other := model.Session{Name: "api", PID: 7, MovedFromPID: 6}
		d.shows(model.Session{Name: "web", PID: 9}).sees(`^> +web`)
		d.shows(other).sees("has left the list")
		d.shows(other, model.Session{Name: "job", PID: 8, MovedFromPID: 9}).sees(`^> +job `)
	})
}

func TestTheCursorStaysWithASessionWhoseDialogHasBeenAnswered(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		other := model.Session{Name: "api", PID: 7}
		d.shows(model.Session{Name: "start-9", PID: 9, Starting: true, Needs: model.NeedDialog}, other).sees(`^> +start-9`)
		d.shows(other).sees("has left the list")
		d.shows(other, model.Session{Name: "db", PID: 8, TerminalPID: 9}).sees(`^> +db `)
	})
}
