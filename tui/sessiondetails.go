package tui

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/theme"
)

// explain goes from what needs the operator now to what is only good to know, since a
// small pane shows the first few lines.
func (r sessionRow) explain() (e explanation) {
	s := r.s
	r.explainNeed(&e)
	r.explainHeld(&e)
	r.explainHalt(&e)
	r.explainProcesses(&e)
	if s.Risky() {
		e.say(theme.Bad, "Risky: "+s.Name+" can be pushed to, and runs tools without asking you.")
	}
	// A fault comes before the session's ordinary work.
	isInOrder := len(r.bySession[s.ID]) == 0 || s.NeedsYou()
	if isInOrder {
		r.explainTurn(&e)
	}
	switch {
	case s.Reason != consent.NeverArmed || s.Starting || !s.Lives || nextStep(s) != "": // Not to be armed is the usual thing.
		e.say(theme.Plain, s.Why(r.snap.Home))
		e.suggest(nextStep(s))
	case len(e.paragraphs) == 0 && isInOrder && s.Status != "":
		e.say(theme.Plain, s.Name+" is "+s.Status+".")
	}
	r.explainPushes(&e)
	r.explainProblems(&e)
	if !isInOrder {
		r.explainTurn(&e)
	}
	if s.Detached {
		e.say(theme.Warn, "Its terminal has gone. It runs on without one, and still takes queued prompts.")
	}
	e.sumUpFacts(r.activityWords())
	e.say(theme.Muted, s.Unknown)
	if s.Owner != consent.Alive {
		e.say(theme.Muted, "Owner: "+r.ownerWords()+".")
	}
	hookWords{r.hostScene}.explainSession(&e, s)
	explainSessionTokens(&e, r.hostScene, s)
	r.noteFacts(&e)
	e.heading = r.whereWords
	if len(s.Marks()) > 0 { // The key clears those first.
		for i := range e.paragraphs {
			e.paragraphs[i].step = strings.ReplaceAll(e.paragraphs[i].step, " "+silenceStep, "")
		}
	}
	return e
}

func (r sessionRow) explainHalt(e *explanation) {
	s := r.s
	if s.Halt == "" && s.Frozen > 0 {
		e.say(theme.Warn, s.Name+" is not halted, but has "+model.CountProcesses(s.Frozen)+" frozen.")
		e.suggest("Press h to thaw what is frozen.")
	}
	if s.Halt == "" || s.HaltFails() {
		return // A halt that does not hold is a problem, which says so itself.
	}
	words := s.Name + " is halted, and runs no tool."
	if s.HaltReason != "" {
		words = s.Name + " is halted, because " + model.LimitWords(s.HaltReason) + "."
	}
	if s.Halt == guard.Pending {
		words = s.Name + " will wait at its next tool call."
	}
	if s.Guard == guard.Unheard {
		words = s.Name + " should wait at its next tool call, but the guard has not been heard from there."
	}
	if len(s.HeldCalls()) > 0 { // That has been said, with its calls.
		words = ""
	}
	if s.Frozen > 0 {
		words += " It has " + model.CountProcesses(s.Frozen) + " frozen; the agent's own time-outs may kill a frozen command."
	}
	if s.CommandsRunning > 0 {
		words += " It still has " + text.Count(s.CommandsRunning, "command") + " running."
	}
	e.say(theme.Warn, strings.TrimSpace(words))
	if s.CommandsRunning > 0 {
		e.suggest("Press f to freeze its commands.")
	}
	switch {
	case len(s.HeldCalls()) > 0:
	case r.lockedDown():
		e.suggest("Press U to end the lockdown.")
	default:
		e.suggest("Press h to resume it.")
	}
}

func nextStep(s *model.Session) string {
	switch {
	case s.ArmedEarlier:
		return "Press d to disarm the directory."
	case s.Armed || s.Consent == consent.Undecided:
		return "Press d to disarm."
	case s.Leftovers > 0: // The key ends those first.
	case s.Consent == consent.Unreadable && s.Lives && s.Cwd != "":
		return "Press d to replace the file with a disarm, or r to remove it."
	case s.Consent == consent.Unreadable:
		return "Press r to remove the file."
	case s.Stale:
		return "Press r to clean up the file."
	case s.Disputed():
		return "Press d to disarm it for other tools too."
	}
	return ""
}

func (r sessionRow) explainPushes(e *explanation) {
	s := r.s
	if s.ArmedBy != "" {
		how := map[bool]string{true: "armed", false: "given an allowance"}[s.Armed]
		e.say(theme.Warn, "It was "+how+" by "+s.Armer()+", with a command of the agent's.")
	}
	r.explainAllowed(e)
	if s.Lives && s.Inbound != nil && !s.Armed {
		tone := theme.Muted
		if s.Exposed() {
			tone = theme.Warn
		}
		sentence, remedy := s.PushesInPlainWords()
		if typing := s.TypingByScripts(); typing != "" && !s.Exposed() {
			sentence += " But " + typing + "."
		}
		e.say(tone, r.tildes(sentence))
		e.suggest(map[model.Remedy]string{
			model.ByDisarming: "Press d to close that.", model.ByInstallingGuard: "Press I to install the guard, a hook that refuses them.",
		}[remedy])
	}
	if push := s.LastPush; push != nil {
		words := "Last push: " + r.withAge("%s ago, ", push.At) + "from " + push.Sender()
		if push.Refused {
			words += ", refused"
		}
		e.say(theme.Plain, words+".")
	}
}

func (r sessionRow) explainProblems(e *explanation) {
	aboutArmFile := []string{model.UnreadableArmFile.Code, model.StaleFile.Code, model.PadWouldArm.Code}
	for _, p := range r.bySession[r.s.ID] {
		switch {
		case !slices.Contains(aboutArmFile, p.Code):
			explainProblem(e, r.hostScene, p)
		case r.s.Disputed() && r.s.Consent != consent.Unreadable:
			e.say(theme.Bad, "pad, which checks less, would call it armed.")
			explainSilence(e, r.hostScene, p)
		case r.silenced[p]:
			explainSilence(e, r.hostScene, p)
		}
	}
}

// whereWords names the session's folder and branch within that many columns.
func (r sessionRow) whereWords(width int) string {
	folder := r.tilde(r.s.Cwd)
	if r.s.Repository != "" {
		folder = path.Base(folder) + ", a worktree of " + path.Base(r.s.Repository)
		if r.s.Branch != "" {
			folder += ","
		}
	} else if ansi.StringWidth(folder+r.s.Branch) > width-4 {
		folder = path.Base(folder)
	}
	if r.s.Branch == "" {
		return folder
	}
	return folder + " on " + r.s.Branch
}

// activityWords has what the columns of a wide screen say.
func (r sessionRow) activityWords() string {
	s := r.s
	var parts []string
	add := func(format, value string) {
		if value != "" {
			parts = append(parts, fmt.Sprintf(format, value))
		}
	}
	add("%s", s.Agent)
	add("%s", s.Model)
	add("%s mode", s.Mode)
	add("%s", s.Unasked().Words)
	add("active %s ago", age(s.LastActive, r.now))
	return strings.Join(parts, " "+r.glyphs.Dot+" ")
}

func (r sessionRow) ownerWords() string {
	s := r.s
	words := string(s.Owner) + ", " + s.OwnerReason.Words()
	if s.OwnerState() != s.Owner {
		words = "alive, but its arm file is an earlier session's: " + s.OwnerReason.Words()
	}
	if s.PID > 0 {
		words += fmt.Sprintf(" (pid %d)", s.PID)
	}
	return words
}

func (r sessionRow) noteFacts(e *explanation) {
	s := r.s
	e.note("Project", r.tilde(s.Cwd))
	if s.Repository != "" {
		e.note("Worktree", "of "+r.tilde(s.Repository))
	}
	e.note("Branch", s.Branch)
	e.note("Agent", strings.TrimSpace(s.Agent+" "+s.Version))
	e.note("Model", s.Model)
	if s.Mode != "" {
		e.note("Mode", s.Mode+r.withAge(", as recorded %s ago", s.ModeAt))
	}
	e.note("Owner", r.ownerWords())
	if s.Guard != "" {
		e.note("Guard", string(s.Guard)+": "+r.tildes(s.GuardReason))
	}
	e.note("Halted", r.withAge("%s ago", s.HaltedAt))
	e.note("Started", r.withAge("%s ago", s.StartedAt))
	e.note("tmux", s.Tmux)
	e.briefFacts = len(e.facts)
	for _, route := range s.Routes() {
		if route.Route == guard.Pad && !r.snap.PadInUse {
			continue
		}
		name, state := string(route.Route), string(route.State)
		if len(route.Senders) > 0 {
			name += " (" + strings.Join(route.Senders, ", ") + ")"
		}
		if route.State == guard.Asks {
			state = "held for you"
		}
		e.note("Route", name+" is "+state+": "+r.tildes(route.Reason))
	}
	e.note("Id", s.ID)
	e.note("Chat", s.AgentSession)
	e.note("Socket", r.tilde(s.Socket))
	e.note("Arm file", r.tilde(s.File))
	if s.AutoArmFile != "" {
		e.note("auto_arm", map[bool]string{true: "on", false: "off"}[s.AutoArm]+", by "+r.tilde(s.AutoArmFile))
	}
	if s.Booted {
		e.note("Connected", "pad has made its first connection")
	}
}
