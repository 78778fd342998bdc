package model

import (
	"cmp"
	"strings"
	"time"

	"interlock/model/text"
)

// NeedReason is why a session will not go on until the user acts.
type NeedReason string

// The reasons.
const (
	NeedApproval  NeedReason = "approval"
	NeedDialog    NeedReason = "dialog"
	NeedAPIError  NeedReason = "api-error"
	NeedHeld      NeedReason = "held"
	NeedRefused   NeedReason = "refused"
	NeedSuspended NeedReason = "suspended"
	NeedDied      NeedReason = "died"
)

// NeedReasons lists them all.
func NeedReasons() []NeedReason {
	return []NeedReason{NeedApproval, NeedDialog, NeedAPIError, NeedHeld, NeedRefused, NeedSuspended, NeedDied}
}

// Need is a NeedReason in words. It is empty for a session that will go on by itself.
type Need struct {
	Reason NeedReason
	// Code is that of its alert. Words are for a table, and Sentence follows the session's name.
	Code, Words, Sentence string
	// Since is when it began, if that is known.
	Since time.Time
}

// NeedsYou reports whether the agent will not go on until the user does something.
func (s *Session) NeedsYou() bool { return s.needReason() != "" }

// needReason also serves the rows of an older host, which gives none.
func (s *Session) needReason() NeedReason {
	switch {
	case s.Needs != "":
		return s.Needs
	case s.Waiting():
		return NeedApproval
	case s.Lives && s.APIError:
		return NeedAPIError
	}
	return ""
}

// Need names the tool at most, since neither a command nor an error's message may leave the console.
func (s *Session) Need() Need {
	n := Need{Reason: s.needReason(), Code: string(s.needReason()), Words: string(s.needReason()), Since: s.NeedsSince}
	if s.Needs == "" {
		n.Since = s.StatusSince
	}
	switch n.Reason {
	case "":
		return Need{}
	case NeedApproval:
		n.Code, n.Words, n.Sentence = AlertWaiting, "waiting", "waits for you: "+cmp.Or(s.WaitingFor, "it has a question")+"."
		if s.Tool != "" {
			n.Words, n.Sentence = "asks "+text.Cut(ShortToolName(s.Tool), 10), "asks to use "+s.Tool+"."
		}
	case NeedDialog:
		n.Code, n.Sentence = AlertWaiting, "has a dialog open."
		if s.Starting {
			n.Sentence = "has not started: it asks " + s.WaitingFor + "."
		}
	case NeedAPIError:
		n.Words, n.Sentence = "API error", "has stopped on an API error."
	case NeedHeld:
		n.Sentence = "is halted, and a call waits."
		if s.HaltReason != "" {
			n.Sentence = "is halted, because " + LimitWords(s.HaltReason) + ". `interlock resume` lets it go on."
		}
	case NeedRefused:
		n.Words, n.Sentence = "refused push", "has not acted on a push, because the guard refused it."
		if push := s.LastPush; push != nil && push.Refused {
			n.Sentence = "has not acted on a push from " + push.Sender() + ", because the guard refused it."
		}
	case NeedSuspended:
		n.Sentence = "is suspended, as by Ctrl+Z: type `fg` in its terminal."
	case NeedDied:
		n.Sentence = "has died in the middle of a turn."
	default: // A newer host may know more reasons.
		n.Sentence = "needs you: " + n.Words + "."
	}
	return n
}

// ShortToolName leaves out the server of an MCP tool, and calls each agent's shell tool by a short name.
func ShortToolName(tool string) string {
	if tool == "run_shell_command" || tool == "exec_command" {
		return "shell"
	}
	parts := strings.Split(tool, "__")
	return text.Cut(parts[len(parts)-1], 24)
}

// CompareNeed puts the sessions that need the user first, and then those whose turn is done
// and unseen. Within each, the one that has waited longest comes first.
func CompareNeed(a, b *Session) int {
	rank := func(s *Session) (int, time.Time) {
		switch {
		case s.NeedsYou():
			return 0, s.Need().Since
		case s.Unseen:
			return 1, s.Turn.EndedAt
		}
		return 2, time.Time{}
	}
	rankA, sinceA := rank(a)
	rankB, sinceB := rank(b)
	return cmp.Or(cmp.Compare(rankA, rankB), sinceA.Compare(sinceB))
}
