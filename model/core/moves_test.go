package core_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
)

type memoryConversations struct{ c *checked }

func (memoryConversations) Folder() string                { return "/conversations" }
func (memoryConversations) Path(owner guard.Owner) string { return "/conversations/" + fileOf(owner) }
func (m memoryConversations) Remove(path string)          { delete(m.c.conversations, path) }

func (m memoryConversations) List() ([]string, error) {
	return slices.Sorted(maps.Keys(m.c.conversations)), nil
}

func (m memoryConversations) Read(path string) (*guard.Conversation, error) {
	if record, found := m.c.conversations[path]; found && record.ID == "" {
		return nil, errDisk
	} else if found {
		return &record, nil
	}
	return nil, nil
}

func (m memoryConversations) Write(record guard.Conversation) error {
	m.c.conversations[m.Path(record.Owner)] = record
	return nil
}

// job starts a background session, to which the conversation of from has gone.
func (c *checked) job(name string, from *talk) *talk {
	if from != nil {
		c.moves[from.entry.SessionID] = guard.Move{Job: "job", JobExists: true}
	}
	return c.session(name, func(entry *consent.Registration) {
		entry.Job = map[bool]string{true: "job", false: "other"}[from != nil]
	})
}

func (c *checked) haltedAndDisarmed(name string) *talk {
	c.autoArm("/src/" + name)
	s := c.session(name)
	c.does(on(model.Halt, name), true, "halted")
	c.does(on(model.Disarm, name), true, "disarmed")
	return s
}

func (s *talk) wantBrakes(want bool) {
	s.t.Helper()
	if row := s.row(); row.HaltedByName != want || (row.Consent == consent.Disarmed) != want {
		s.t.Errorf("%s has the halt %q and the consent %s", row.Name, row.Halt, row.Consent)
	}
}

func TestAHaltAndADisarmLastThroughReapsWhileTheirJobExists(t *testing.T) {
	withChecks(t, func(c *checked) {
		s := c.haltedAndDisarmed("first")
		c.moves[s.entry.SessionID] = guard.Move{Job: "job", JobExists: true}
		for _, name := range []string{"second", "third"} {
			c.kill(s.entry)
			c.does(on(model.Reap), true, "cleaned up")
			c.autoArm("/src/" + name)
			s = c.job(name, s)
			c.moves[s.entry.SessionID] = guard.Move{Job: "job", JobExists: true}
			s.wantBrakes(true)
			s.wantCall("refused", "could wait no longer")
			if row := s.row(); row.PadArmed || row.Reason != consent.DisarmFile {
				t.Errorf("its guard has left it as %+v", row)
			}
		}
		c.job("unrelated", nil).wantBrakes(false)
		c.kill(s.entry)
		clear(c.moves)
		c.does(on(model.Reap), true, "removed the halt of third")
		if len(c.halts)+len(c.conversations) > 0 {
			t.Errorf("%v and %v are left", c.halts, c.conversations)
		}
	})
}

func TestAParkedProcessHasNoRowAndKeepsItsOwnHalt(t *testing.T) {
	withChecks(t, func(c *checked) {
		parked := c.haltedAndDisarmed("parked")
		parked.entry.ParkedJob = "job"
		c.entries["/toy/parked"] = parked.entry
		s := c.job("web", parked)
		if rows := c.core().Sessions(); len(rows) != 1 || rows[0].MovedFromPID != parked.entry.PID {
			t.Fatalf("got %+v", rows)
		}
		c.does(on(model.Unhalt, "web"), true, "resumed web")
		c.does(on(model.Reset, "web"), true, "reset web")
		parked.say(typedSpeech, "")
		s.wantBrakes(false)
		s.wantCall("run", "")
		parked.wantCall("refused", "could wait no longer")
	})
}

func TestAHaltThatCannotBeFollowedOrRewrittenIsNotLost(t *testing.T) {
	withChecks(t, func(c *checked) {
		old := c.haltedAndDisarmed("old")
		c.kill(old.entry)
		s := c.job("web", old)
		c.moveErr = errDisk
		s.wantCall("run", "")
		c.does(on(model.Reap), true, "")
		c.wantProblems("source-failing")

		c.moveErr, c.haltErr = nil, errDisk
		s.wantCall("refused", "could wait no longer")
		c.does(on(model.Unhalt, "web"), false, "still halted")
		s.wantBrakes(true)
	})
}

func TestARecordThatCannotBeReadIsAProblemBesideABackgroundSessionAndIsNotReaped(t *testing.T) {
	withChecks(t, func(c *checked) {
		c.conversations["/conversations/damaged"] = guard.Conversation{}
		c.session("api")
		c.wantProblems()
		c.job("web", nil)
		c.wantProblems("source-failing")
		c.does(on(model.Reap), true, "")
		c.wantProblems("source-failing")
		delete(c.conversations, "/conversations/damaged")
		c.wantProblems()
	})
}

func TestAHaltAndADisarmOutlastAReapWhileTheirRecordCannotBeRead(t *testing.T) {
	withChecks(t, func(c *checked) {
		old := c.haltedAndDisarmed("old")
		c.kill(old.entry)
		whole := maps.Clone(c.conversations)
		for path := range c.conversations {
			c.conversations[path] = guard.Conversation{}
		}
		c.does(on(model.Reap), false, "kept the halt of old, since a background job may still need it")
		c.does(on(model.Reap), false, "the disarm of old was kept: a background job may still need it")
		maps.Copy(c.conversations, whole)
		c.autoArm("/src/web")
		c.job("web", old).wantBrakes(true)
	})
}

func TestAForkIsGivenOnceTheHaltThatItsOriginHadThen(t *testing.T) {
	withChecks(t, func(c *checked) {
		fork := func(name string) *talk {
			time.Sleep(time.Second)
			s := c.thread(name)
			c.forks[s.entry.SessionID] = "thread-of-origin"
			return s
		}
		c.thread("origin")
		early := fork("early")
		time.Sleep(time.Second)
		c.does(on(model.Halt, "origin"), true, "halted")
		late := fork("late")
		late.wantCall("refused", "could wait no longer")
		if early.row().Halt != "" || late.row().Halt == "" {
			t.Errorf("got %q and %q", early.row().Halt, late.row().Halt)
		}
		c.does(on(model.Unhalt, "late"), true, "resumed late")
		c.does(on(model.Reap), true, "")
		late.say(typedSpeech, "")
		late.wantCall("run", "")
	})
}
