package tui

import (
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/guard"
)

// answersAboutProcesses has a dry run take a second, and gives the actions that were no looks.
func (d *driven) answersAboutProcesses() *[]model.Action {
	var done []model.Action
	d.actions.backend = backendFunc(func(a model.Action) (res model.Result) {
		switch {
		case a.Verb == model.ListProcesses && a.WithArguments:
			res.Listing = &model.Listing{Processes: []model.Process{{PID: 42, Name: "node", Kind: model.DetachedProcess, Ports: []int{3000}, Arguments: "node serve.js"}}}
		case a.DryRun:
			time.Sleep(time.Second)
			res.Add(model.Unchanged.Because("would", "would end 1 process (node :3000)"))
		case !a.Verb.Has(model.OnlyLooks):
			done = append(done, a)
			return succeed(a)
		}
		return res
	})
	return &done
}

func TestKillListsTheProcessesAndAsksUnlessAKeyComesFirst(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		done := d.answersAboutProcesses()
		d.shows(model.Session{Name: "web", Halt: guard.Halted, HaltedByName: true, CommandsRunning: 1}).sees("halted, 1 command runs", "Press f to")
		d.presses("enter").sees(`42 +node +detached +running :3000\s+node serve.js`).presses("esc")

		_, dryRun := d.Update(keyPress("K"))
		d.presses("y").takes(firstOf[previewed](dryRun))
		if d.question != nil || len(*done) != 0 {
			t.Fatalf("a key before the question gave %+v and %+v", d.question, *done)
		}
		_, dryRun = d.Update(keyPress("K"))
		d.takes(firstOf[previewed](dryRun)).sees(`Kill web\?`, `This would end 1 process \(node :3000\)`).presses("y", "f")
		if got := *done; len(got) != 2 || got[0].Verb != model.Kill || got[1].Verb != model.Halt || !got[1].Freeze {
			t.Errorf("got %+v", got)
		}
	})
}

func TestARowNamesItsLeftoversAndOnlyItsOwnKeyEndsThem(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		done := d.answersAboutProcesses()
		d.takes(model.Snapshot{
			Sessions: []model.Session{{ID: "left-1", Name: "web", Cwd: "/src/web", LeftBy: "Toy", Leftovers: 1}, {ID: "old", Stale: true}},
			Leftovers: []model.Process{
				{SessionID: "left-1", Name: "node", Ports: []int{3000}, Kind: model.LeftoverProcess}, {SessionID: "left-1", Name: "tmux", Spared: true},
			},
		}).sees("1 leftover", "left by Toy +1 left: node :3000 ", "Toy in /src/web has left 1 process running", "Press r to end")
		_, dryRun := d.presses("R", "y").Update(keyPress("r"))
		d.takes(firstOf[previewed](dryRun)).sees("End the leftover processes").presses("y")
		if got := *done; len(got) != 2 || got[0].Verb != model.Reap || got[1].Verb != model.ReapProcesses || got[1].Targets[0].Name != "left-1" {
			t.Errorf("got %+v", got)
		}
	})
}

// firstOf runs a command, or the first of a batch, for its message.
func firstOf[M tea.Msg](cmd tea.Cmd) (found M) {
	switch msg := cmd().(type) {
	case M:
		return msg
	case tea.BatchMsg:
		return firstOf[M](msg[0])
	}
	return found
}
