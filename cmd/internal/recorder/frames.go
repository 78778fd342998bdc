package recorder

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"interlock/cmd/internal/child"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/gate"
	"interlock/model/text"
	"interlock/statefiles/staging"
)

func (r *Recorder) frames(ctx context.Context, permit *child.Permit, area *staging.Area) {
	permit.While(ctx, func(ctx context.Context) {
		r.attachment.Set(model.RecorderRecording)
		for {
			began := time.Now()
			switch err := errors.Join(r.frame(ctx, area), area.Empty()); {
			case ctx.Err() != nil || errors.Is(err, errClosed):
			case err != nil:
				r.attachment.Set(model.RecorderFailing)
				r.Say("a frame was dropped: %v", err)
			default:
				r.attachment.Set(model.RecorderRecording)
			}
			if !child.Sleep(ctx, r.Every-time.Since(began)) {
				return
			}
		}
	}, func() { r.attachment.Set(model.RecorderWaiting) })
}

// frame takes one frame into staging, and publishes whatever the stages leave
// there. The ticket is checked before and after each of them.
func (r *Recorder) frame(ctx context.Context, area *staging.Area) error {
	issued, _ := r.Local.Keeper.Begin()
	ticket, err := gate.ParseTicket(issued)
	if err != nil {
		return errClosed
	}
	if err := area.Restore(); err != nil {
		return err
	}
	file := filepath.Join(area.Dir, r.newName())
	if err := child.Run(ctx, r.command(r.Argv, file)); err != nil {
		return fmt.Errorf("the command ended with %w", err)
	}
	if names, _ := area.Files(); len(names) == 0 {
		return errors.New("the command wrote no file")
	}
	for i, stage := range r.Then {
		if dead, _ := r.Local.Keeper.Commit(ticket, nil); dead != "" {
			return errClosed
		}
		if !strings.Contains(stage, Placeholder) {
			stage += " " + Placeholder
		}
		if err := child.Run(ctx, r.command([]string{"sh", "-c", stage}, text.ShellWord(file))); err != nil {
			return fmt.Errorf("stage %d ended with %w", i+1, err)
		}
	}
	names, err := area.Files()
	if err != nil {
		return err
	}
	commit := model.Action{Verb: model.Commit, Capture: model.CaptureOptions{Ticket: issued}}
	for _, name := range names {
		commit.Capture.Moves = append(commit.Capture.Moves, gate.Move{From: filepath.Join(area.Dir, name), To: filepath.Join(r.Out, name)})
	}
	switch outcome := r.Local.Do(commit).Outcomes[0]; {
	case outcome.Code == core.CodeDeadTicket:
		return errClosed
	case !outcome.OK():
		return errors.New(outcome.Message)
	}
	return nil
}
