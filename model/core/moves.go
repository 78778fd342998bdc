package core

// This file has a halt and a disarm follow their conversation. A session whose agent has moved
// it counts as having those of its earlier process, until settle has written them for its own.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/crash"
	"interlock/model/evidence"
	"interlock/model/guard"
)

// moveTime is how long a move may take, from its first record to the new process's entry.
const moveTime = 10 * time.Second

// legacy is what the process of a recorded conversation has to pass on.
type legacy struct {
	*guard.Conversation
	path     string
	halt     *guard.Halt
	disarmed bool
	// fault is set, and Conversation is empty, if the record cannot be read.
	fault error
}

func (l legacy) isEmpty() bool { return l.halt == nil && !l.disarmed }

func (c *Core) conversations() ConversationStore {
	if c.w.Guard == nil {
		return nil
	}
	return c.w.Guard.Conversations
}

// legacies has one for each record.
func (r *reader) legacies() (all []legacy) {
	store := r.conversations()
	if store == nil {
		return nil
	}
	paths, err := evidence.Folder(r.cache, store.Folder(), func(string) ([]string, error) { return store.List() })
	if err != nil {
		all = append(all, legacy{Conversation: &guard.Conversation{}, fault: err})
	}
	for _, path := range paths {
		record, err := evidence.File(r.cache, path, store.Read)
		if err != nil {
			all = append(all, legacy{Conversation: &guard.Conversation{}, fault: err})
		}
		if record == nil {
			continue
		}
		l := legacy{Conversation: record, path: path}
		if halt := r.readHalt(record.Owner); halt.Holds(record.Owner) {
			l.halt = halt
		}
		if record.Socket != "" {
			file := r.armFile(consent.KeyOf(record.Socket, ""))
			l.disarmed = file.SaysNo() || (file.State == consent.FileAbsent && record.Disarmed)
		}
		all = append(all, l)
	}
	return all
}

// moveOf asks the agent nothing about a process that has nothing to pass on.
func (r *reader) moveOf(l legacy) (guard.Move, error) {
	agent := r.agentNamed(l.Agent)
	if agent == nil || agent.Guard.MovedTo == nil || l.isEmpty() {
		return guard.Move{}, nil
	}
	return agent.Guard.MovedTo(r.newScope(), *l.Conversation)
}

// inheritance is what has come to a session with its conversation.
type inheritance struct {
	// from are the earlier processes, or for a fork, the thread of its origin.
	from     []legacy
	halt     *guard.Halt
	disarmed bool
	// doubt is why there may be more.
	doubt error
}

func (r *reader) inheritance(s *session) (in inheritance) {
	switch agent := s.agent(); {
	case agent == nil || r.conversations() == nil:
		return in
	case s.isThread() && agent.Guard.ForkedFrom != nil:
		return r.inheritanceOfFork(s)
	case s.entry.Job == "" || r.agentLife(s.entry.Registration).Owner() == consent.Dead:
		return in
	}
	for _, l := range evidence.Derive(r.cache, "legacies", r.legacies) {
		if l.fault != nil {
			in.doubt = fmt.Errorf("it cannot be told whether a background session has inherited a halt or a disarm. Halt it again if you need to, and then mend or remove the file: %w", l.fault)
		}
		if l.fault != nil || l.Owner.Process == r.owner(s).Process {
			continue
		}
		move, err := r.moveOf(l)
		if err != nil {
			in.doubt = fmt.Errorf("it cannot be told whether the halt or the disarm of pid %d belongs to a background session now: %w", l.Owner.PID, err)
		}
		if move.Job == s.entry.Job || (move.Conversation != "" && move.Conversation == s.entry.SessionID) {
			in.from, in.halt, in.disarmed = append(in.from, l), cmp.Or(in.halt, l.halt), in.disarmed || l.disarmed
		}
	}
	return in
}

// inheritanceOfFork gives a thread, once, the halt that its origin had when it was forked.
func (r *reader) inheritanceOfFork(s *session) (in inheritance) {
	halted, err := r.haltedThreads()
	if len(halted) == 0 {
		return inheritance{doubt: err}
	}
	store := r.conversations()
	origin, forkedAt, err := s.agent().Guard.ForkedFrom(r.newScope(), s.entry.Registration)
	if !slices.Contains(halted, origin) {
		return inheritance{doubt: err}
	}
	if given, _ := evidence.File(r.cache, store.Path(r.owner(s)), store.Read); given != nil {
		return in
	}
	from := &guard.Conversation{Owner: guard.Owner{Thread: origin}}
	if halt := r.readHalt(from.Owner); halt != nil && !halt.Since.After(forkedAt) {
		in.from, in.halt = []legacy{{Conversation: from, halt: halt}}, halt
	}
	return in
}

// settle writes for a session the halt and the disarm that it has inherited. No lock may be held.
// It gives what is still only inherited after that.
func (c *Core) settle(s *session) inheritance {
	look := func() (*reader, inheritance) {
		r := c.newReader().withoutProjects()
		return r, gather(r, func() inheritance { return r.inheritance(s) })
	}
	if s.entry == nil || (s.entry.Job == "" && !s.isThread()) {
		return inheritance{}
	}
	r, in := look()
	if len(in.from) == 0 {
		return in
	}
	_ = c.opts.Write("move a halt or a disarm", func() error { // What cannot be written stays inherited.
		unlock, _ := c.w.Guard.Halts.Lock() // The lock only keeps a resume from being undone.
		defer unlock()
		if r, in = look(); len(in.from) > 0 && r.takeOver(s, in) == nil {
			in = inheritance{doubt: in.doubt}
		}
		return nil
	})
	return in
}

// settled settles each of the sessions, so that an action finds all that it may change in their own files.
func (c *Core) settled(sessions []chosen) []chosen {
	for _, s := range sessions {
		c.settle(s.session)
	}
	return sessions
}

// takeOver drops the links last, so that a crash loses nothing. The earlier process keeps its
// halt while it runs, since a call may still wait there.
func (r *reader) takeOver(s *session, in inheritance) error {
	owner, halts := r.owner(s), r.w.Guard.Halts
	if in.halt != nil && !halts.Read(owner).Holds(owner) {
		halt := r.newHalt(s, in.halt.ByLockdown)
		halt.Since, halt.Reason = cmp.Or(in.halt.Since, halt.Since), in.halt.Reason
		if err := halts.Write(halt); err != nil {
			return err
		}
	}
	if err := r.recordConversation(s, in.from[0].Owner.Thread); err != nil || s.isThread() {
		return err
	}
	unlock, _ := r.w.Arms.Lock()
	defer unlock()
	if r.rejudgeForDisarm(s); in.disarmed && !s.hasFile() {
		if outcome := r.disarmSession(s, 0); outcome.Status != model.Done {
			return errors.New(outcome.Message)
		}
	}
	for _, l := range in.from {
		r.conversations().Remove(l.path)
		if key := consent.KeyOf(l.Socket, ""); !r.mayStillRun(l.Owner) && l.disarmed && key != s.key {
			_ = r.w.Arms.Remove(key, r.armFile(key)) // A stale file that stays is reaped later.
		}
	}
	r.rejudgeForDisarm(s)
	return nil
}

func (r *reader) mayStillRun(owner guard.Owner) bool {
	if owner.BootID != "" && owner.BootID != r.w.BootID {
		return false
	}
	p := r.process(owner.PID)
	return r.foreign(owner.PIDDomain) || p.Life == consent.LifeUnknown || owner.Is(p)
}

// recordConversation notes which conversation a session has, if its agent may move that.
func (c *Core) recordConversation(s *session, forkedFrom string) error {
	store, agent := c.conversations(), s.agent()
	if store == nil || agent == nil || (agent.Guard.MovedTo == nil && forkedFrom == "") || s.entry.SessionID == "" {
		return nil
	}
	e := s.entry
	record := guard.Conversation{
		Agent: agent.Name, Owner: c.newReader().owner(s), ID: e.SessionID, Dir: e.Cwd, Profile: e.Profile, Socket: e.Socket, Job: e.Job, ForkedFrom: forkedFrom,
	}
	if old, _ := store.Read(store.Path(record.Owner)); old != nil && old.ID == record.ID && old.Job == record.Job {
		return nil
	}
	record.Since = time.UnixMilli(max(e.StartedAt, c.w.Now().Add(-moveTime).UnixMilli())).UTC()
	return c.opts.Write("record a session's conversation", func() error { return store.Write(record) })
}

// keepRecordCurrent has a live view record a halted or disarmed session's new conversation, of
// which the guard learns only at the next prompt.
func (r *reader) keepRecordCurrent(s *session, row *model.Session) {
	if r.cache.Wake() == nil || s.entry == nil || s.entry.ParkedJob != "" || (!row.HaltedByName && row.Reason != consent.DisarmFile) {
		return
	}
	evidence.Derive(r.cache, s.id+s.entry.SessionID, func() bool {
		session := &session{entry: s.entry}
		crash.Go(func() { _ = r.recordConversation(session, "") }) // A view must not wait for a write.
		return true
	})
}

// awaitsJob reports whether a legacy must be kept for a background job that exists, or may.
func (r *reader) awaitsJob(l legacy) bool {
	move, err := r.moveOf(l)
	return move.JobExists || err != nil
}

// keptForJobs gives the legacies that await a job, and drops the records that nothing needs any more.
// doubt is set while a record cannot be read, since that may link any halt or disarm to a job.
func (r *reader) keptForJobs(dryRun bool) (kept []legacy, doubt error) {
	var spent []legacy
	r.cache.Gather(func() {
		kept, spent, doubt = nil, nil, nil
		for _, l := range r.legacies() {
			switch {
			case l.fault != nil:
				doubt = fmt.Errorf("a background job may still need it. Mend or remove the record that would tell: %w", l.fault)
			case l.ForkedFrom != "" && r.readHalt(guard.Owner{Thread: l.ForkedFrom}) != nil:
			case l.ForkedFrom == "" && r.mayStillRun(l.Owner):
			case r.awaitsJob(l):
				kept = append(kept, l)
			default:
				spent = append(spent, l)
			}
		}
	})
	for _, l := range spent {
		if !dryRun {
			r.conversations().Remove(l.path)
		}
	}
	return kept, doubt
}

// keepDisarmForJob is called before the stale file of a session is removed. After an error the file must stay.
func (c *Core) keepDisarmForJob(s *session, dryRun bool) error {
	if s.key.Headless() || !s.evidence.File.SaysNo() {
		return nil
	}
	kept, doubt := c.newReader().keptForJobs(true)
	at := slices.IndexFunc(kept, func(l legacy) bool { return consent.KeyOf(l.Socket, "") == s.key })
	switch {
	case at < 0:
		return doubt
	case dryRun:
		return nil
	}
	record := *kept[at].Conversation
	record.Disarmed = true
	return c.conversations().Write(record)
}

// withoutMoved drops the sessions whose conversation has gone on in another process, so that
// it stays one row. What they have started is then that one's.
func (r *reader) withoutMoved(sessions []*session) []*session {
	byJob, earlier := map[string]*session{}, map[consent.Key]bool{}
	for _, s := range sessions {
		if s.entry != nil && s.entry.Job != "" && s.decision.Lives {
			byJob[s.entry.Job] = s
			for _, l := range r.inheritance(s).from {
				earlier[consent.KeyOf(l.Socket, "")] = true
			}
		}
	}
	return slices.DeleteFunc(sessions, func(s *session) bool {
		if s.entry == nil || s.entry.ParkedJob == "" || !s.decision.Lives {
			return earlier[s.key] && !s.decision.Lives
		}
		if job := byJob[s.entry.ParkedJob]; job != nil {
			job.parkedPID = s.entry.PID
			return true
		}
		arrives := time.UnixMilli(s.entry.WrittenAt).Add(moveTime)
		if arrives.After(r.now()) {
			r.cache.DueAt(arrives)
		}
		return !arrives.After(r.now())
	})
}
