package core

import (
	"cmp"
	"errors"

	"interlock/model"
	"interlock/model/consent"
)

// Whereabouts is all that is needed to go to a session. Only the text of Session has been
// cleaned, so the rest may be passed to a program as an argument or a variable, and never shown.
type Whereabouts struct {
	Session model.Session
	// PID is the process that has its terminal, and Dir is its folder.
	PID int
	Dir string
	// Attach shows it if it runs in the background. GoThere is the user's own command, if they have one.
	Attach, GoThere []string
}

// Locate finds a session on fresh evidence. Its error says why the operator cannot go there.
func (c *Core) Locate(target model.Target) (Whereabouts, error) {
	var res model.Result
	r := c.newReader().withoutProjects()
	found := r.resolveAny([]model.Target{target}, &res)
	if len(found) == 0 || found[0].replaced() {
		return Whereabouts{}, errors.New("that session has ended")
	}
	s := found[0].session
	row := gather(r, func() model.Session {
		row := s.row()
		if !s.hasNoConsent() {
			addActivity(r.newScope(), &row, s)
		}
		row.Way = r.way(&row, s)
		return row
	})
	if why := row.WhyNoWay(); why != "" {
		return Whereabouts{}, errors.New(why)
	}
	cfg, _ := r.config()
	where := Whereabouts{Session: row, PID: cmp.Or(row.TerminalPID, row.PID), Dir: s.cwd, GoThere: cfg.GoThere}
	if row.Way != model.WayAttach {
		return where, nil
	}
	var err error
	where.Attach, err = s.agent().Attach(s.entry.Registration)
	return where, err
}

// way takes a row that has its activity.
func (r *reader) way(row *model.Session, s *session) model.Way {
	switch {
	case !row.Lives:
		return ""
	case s.agent() != nil && s.agent().Attach != nil && s.entry.Job != "":
		return model.WayAttach
	case row.Tmux != "":
		return model.WayTmux
	}
	if shower := r.process(cmp.Or(row.TerminalPID, row.PID)); row.Detached || shower.Life != consent.LifeRunning || !shower.HasTerminal {
		return model.WayNoTerminal
	}
	if cfg, _ := r.config(); len(cfg.GoThere) > 0 {
		return model.WayCommand
	}
	return model.WayOtherTerminal
}
