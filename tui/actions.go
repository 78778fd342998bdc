package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/crash"
	"interlock/model/text"
	"interlock/theme"
)

// actions hands actions to the backend, and follows each until its answer has been shown.
type actions struct {
	backend    Backend
	unanswered []*call
}

// request is what the operator has asked for, with the answers so far.
type request struct {
	// parts are the action, split by host.
	parts   []model.Action
	waiting int
	result  model.Result
	quiet   bool
}

// call is the part of a request that goes to one host. As a message, it says that it has its reply.
type call struct {
	*request
	action model.Action
	// reply may be read once done is closed.
	reply model.Result
	done  chan struct{}
}

// splitByHost gives each host its own action.
func splitByHost(wanted send, s scene) (parts []model.Action) {
	a := wanted.action
	for _, h := range s.hosts {
		if wanted.host != nil && wanted.host.link.Name != h.link.Name {
			continue
		}
		part := a
		part.Host = h.link.Name
		part.Targets = slices.DeleteFunc(slices.Clone(a.Targets), func(t model.Target) bool { return t.Host != part.Host })
		if len(a.Targets) == 0 || len(part.Targets) > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

// send starts an action. It keeps the order where that matters, so a disarm is
// never overtaken by the arm before it.
func (as *actions) send(wanted send, s scene) tea.Cmd {
	parts := splitByHost(wanted, s)
	r := &request{parts: parts, waiting: len(parts), quiet: wanted.quiet}
	var cmds []tea.Cmd
	for _, a := range parts {
		c := as.start(r, a)
		cmds = append(cmds, func() tea.Msg {
			<-c.done
			return c
		})
	}
	return tea.Batch(cmds...)
}

// start runs an action outside Bubble Tea, which would drop a command that is still
// waiting when the operator quits. An action waits only for the earlier ones whose
// order matters to it, so one that is stuck holds up no move toward safety.
func (as *actions) start(r *request, a model.Action) *call {
	c := &call{request: r, action: a, done: make(chan struct{})}
	earlier := slices.Clone(as.unanswered)
	as.unanswered = append(as.unanswered, c)
	crash.Go(func() {
		for _, other := range earlier {
			if a.MustFollow(other.action) {
				<-other.done
			}
		}
		c.reply = as.backend.Do(a)
		close(c.done)
	})
	return c
}

// hear takes one host's answer, and words the request's result so far.
func (as *actions) hear(c *call, s scene) message {
	as.unanswered = slices.DeleteFunc(as.unanswered, func(other *call) bool { return other == c })
	c.result.Add(c.outcomes()...)
	c.result.Warnings = append(c.result.Warnings, c.reply.Warnings...)
	c.waiting--
	return c.report(s)
}

// outcomes are those of the reply, each naming its host.
func (c *call) outcomes() []model.Outcome {
	outcomes := slices.Clone(c.reply.Outcomes)
	for i, o := range outcomes {
		if !strings.Contains(o.Message, c.action.Host) {
			outcomes[i].Message = c.action.Host + ": " + o.Message
		}
	}
	return outcomes
}

// report words a request's result.
func (r *request) report(s scene) message {
	glyph, tone, words := s.glyphs.Yes, theme.Good, r.failure()
	failed := words != ""
	switch {
	case failed:
		glyph, tone = s.glyphs.No, theme.Bad
	case r.waiting > 0:
		return tell(theme.Muted, "Working... waiting for "+text.Count(r.waiting, "host"))
	default:
		words = r.success(s)
	}
	if len(r.result.Warnings) > 0 {
		tone, words = max(tone, theme.Warn), words+" ("+r.result.Warnings[0]+")"
	}
	return message{text: line{{glyph + " ", tone}, {s.local().tildes(words), tone}}, request: r, failed: failed, passing: tone == theme.Good}
}

// failure tells the first failure in full, and names every host that did not answer.
// It is empty if nothing has failed.
func (r *request) failure() string {
	failed := slices.DeleteFunc(slices.Clone(r.result.Outcomes), model.Outcome.OK)
	if len(failed) == 0 {
		return ""
	}
	words, unreached := cmp.Or(failed[0].Message, "it failed"), r.unreached()
	if len(unreached) > 1 || (len(unreached) == 1 && failed[0].Target != unreached[0]) {
		words = "No answer from " + strings.Join(unreached, ", ") + ". " + words
	}
	if total := len(r.result.Outcomes); total > 1 {
		words = fmt.Sprintf("%s: %d of %d failed. %s", r.parts[0].Verb.Words(), len(failed), total, words)
	}
	return words
}

// unreached names the hosts that gave no answer.
func (r *request) unreached() (hosts []string) {
	for _, o := range r.result.Outcomes {
		if o.Unanswered() {
			hosts = append(hosts, o.Target)
		}
	}
	return hosts
}

func (r *request) success(s scene) string {
	a, outcomes := r.parts[0], r.result.Outcomes
	switch {
	case a.Verb == model.Lockdown:
		return "locked down. The Log view lists what was disarmed, halted and cleared."
	case len(outcomes) > 2:
		return fmt.Sprintf("%s: all %d done. The Log view lists them.", a.Verb.Words(), len(outcomes))
	}
	var messages []string
	for _, o := range outcomes {
		messages = append(messages, o.Message)
	}
	words := strings.Join(messages, "; ")
	if a.Verb == model.Pause && len(s.hostNamed(a.Host).snap.Capture.Recorders) == 0 {
		words += ". No recorder is attached: " + attachHint
	}
	return words
}
