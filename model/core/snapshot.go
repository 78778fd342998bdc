package core

import (
	"fmt"
	"time"

	"interlock/model"
	"interlock/model/text"
)

// snapshot folds the evidence, reading whatever is not remembered. extra are
// the caller's own problems.
func (r *reading) snapshot(extra ...model.Problem) model.Snapshot {
	r.now, r.due = r.w.Now(), time.Time{}
	found := r.discover()
	s := model.Snapshot{
		Schema: model.Schema, Host: text.Clean(r.w.Host), Home: text.Clean(r.w.Home), ReadOnly: r.opts.ReadOnly, Demo: r.opts.Demo,
		Sessions: make([]model.Session, 0, len(found.sessions)),
		Problems: append(append([]model.Problem{}, found.problems...), extra...),
		Acked:    []model.Problem{},
		PadInUse: len(found.padEntries) > 0 || r.userSwitch().Exists,
	}
	cfg, _ := r.config()
	s.Bell, s.OnAttention = cfg.Bell, cfg.OnAttention
	for _, dir := range append(r.registryDirs(), r.w.PadDir) {
		s.Searched = append(s.Searched, text.Clean(dir))
	}
	for _, session := range found.sessions {
		row := session.row()
		s.Sessions = append(s.Sessions, row)
		s.Problems = append(s.Problems, session.problems(&row)...)
		s.PadInUse = s.PadInUse || row.AutoArmFile != ""
	}
	r.addCapture(&s)
	r.addHooks(&s, found)
	r.addTokens(&s, found)
	r.addHosts(&s)
	r.addLog(&s)
	r.silence(&s)
	return s
}

func (r *reading) sessionRows() (rows []model.Session) {
	for _, s := range r.discover().sessions {
		rows = append(rows, s.row())
	}
	return rows
}

func (r *reading) addLog(s *model.Snapshot) {
	var err error
	s.Log, err = try(r.logs, r.w.Log.Path(), func(string) ([]model.Entry, error) { return r.w.Log.Tail(r.opts.LogLines) })
	if err != nil {
		s.Problems = append(s.Problems, model.LogFailing.New("", fmt.Sprintf("the audit log cannot be read: %v", err)))
	}
}

// failing is the problem of a folder or file that cannot be read.
func failing(subject string, err error) model.Problem {
	return model.SourceFailing.New(subject, err.Error())
}
