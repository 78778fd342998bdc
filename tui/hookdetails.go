package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/theme"
)

func took(milliseconds int64) string {
	d := time.Duration(milliseconds) * time.Millisecond
	if d == 0 {
		return ""
	}
	if d > time.Second {
		d = d.Round(100 * time.Millisecond)
	}
	return d.String()
}

func (w hookWords) hookLine(h *model.Hook) line {
	where := h.Name
	if h.Event != "" {
		where += " (" + h.Event + ")"
	}
	return line{w.resultCell(h), plain(" " + where + ": " + w.tildes(cmp.Or(h.Reason, "no reason given")))}
}

func (w hookWords) explain(group declaredHook) (e explanation) {
	h := group[0]
	if !hasOnlyWarning(h) {
		e.add(say(w.resultCell(h).tone, w.hookLine(h).String()))
	}
	for _, f := range h.Findings {
		if f.Message != h.Reason {
			e.add(say(theme.Warn, fmt.Sprintf("%s Line %d: %s", w.glyphs.Alert, f.Line, w.tildes(f.Message))))
		}
	}
	e.say(theme.Plain, meaning(h))
	e.suggest(w.editHint(h))
	if p := w.hookProblem(h); p != nil {
		explainSilence(&e, w.hostScene, p)
	}
	if h.Said.Count > 1 {
		e.add(say(theme.Warn, "Its output held "+text.Count(h.Said.Count, "verdict")+"."))
	}
	e.more = slices.Concat(w.stderrLines(h), w.sessionLines(group), w.runLines(group))
	e.note("Declared", w.declaredIn(h))
	e.note("Matcher", h.Matcher)
	e.note("Command", h.Command)
	e.note("Script", w.tilde(h.Script))
	e.note("Result", string(h.Verdict))
	e.note("When", w.withAge("%s ago", h.At))
	if h.Exit != nil {
		e.note("Exit", strconv.Itoa(*h.Exit))
	}
	e.note("Detail", h.Said.Detail)
	if h.Wrapped {
		e.note("Wrapped", "yes, by interlock hook run")
	}
	if h.Owes {
		e.note("Verdict", "expected on every run")
	}
	return e
}

// section is a list under a title, or nothing if the list is empty.
func section(title string, items []line) []line {
	if len(items) == 0 {
		return nil
	}
	return append([]line{nil, say(theme.Strong, title)}, items...)
}

func (w hookWords) stderrLines(h *model.Hook) []line {
	var lines []line
	for _, printed := range h.Details.Stderr {
		lines = append(lines, line{muted(w.glyphs.Bar + " "), plain(printed)})
	}
	return section("The end of its stderr", lines)
}

func (w hookWords) sessionLines(group declaredHook) []line {
	const most = 20
	var lines []line
	for _, h := range group[:min(len(group), most)] {
		lines = append(lines, line{w.resultCell(h), plain("  " + h.SessionName + "  " + w.strip(h))})
	}
	if len(group) > most {
		lines = append(lines, say(theme.Muted, fmt.Sprint("and ", len(group)-most, " more")))
	}
	return section("Sessions", lines)
}

// runLines are the latest runs in all sessions, the newest first.
func (w hookWords) runLines(group declaredHook) []line {
	type sessionRun struct {
		verdict.Outcome
		session string
	}
	var runs []sessionRun
	for _, h := range group {
		for _, run := range h.Details.Runs {
			runs = append(runs, sessionRun{run, h.SessionName})
		}
	}
	slices.SortStableFunc(runs, func(a, b sessionRun) int { return b.At.Compare(a.At) })
	var lines []line
	for _, run := range runs[:min(len(runs), verdict.History)] {
		words := strings.TrimSpace(run.session+" "+took(run.DurationMS)) + ": " + string(run.Word)
		if run.Word.Severity() > verdict.Unsure {
			words += ", " + w.tildes(run.Reason)
		}
		lines = append(lines, line{muted(clock(run.At) + " "), w.verdictLook(run.Word).on(""), plain(words)})
	}
	return section("Recent runs", lines)
}

// meaning says what a result stands for, and what to do about it.
func meaning(h *model.Hook) string {
	switch {
	case hasOnlyWarning(h):
		return "This is only a warning: the hook may work all the same."
	case h.Quiet():
		return "No failure is recorded. It does not report on its own work, so it does not count as healthy either."
	case h.Verdict == verdict.Failed && h.Exit != nil && *h.Exit == 2:
		return "Agents take exit 2 for a refusal, also when a hook crashes with it."
	}
	return cmp.Or(map[verdict.Word]string{
		verdict.Healthy:      "Its own check passed, and it exited 0.",
		verdict.CannotJudge:  "It has no evidence either way, which is often routine.",
		verdict.Pending:      "It is too early to tell, or its runs cannot be seen.",
		verdict.Blocked:      "The hook refused an action on purpose.",
		verdict.Dead:         "Whatever it should check goes unchecked.",
		verdict.Mute:         "The hook says that this session will receive nothing.",
		verdict.Unwakeable:   "The hook says that this session is bound to a dead process.",
		verdict.Unverifiable: "The hook cannot check from this host that the session lives.",
		verdict.Failed:       "It did not do its job. Press Enter for its stderr and its runs.",
		verdict.Timeout:      "The agent stopped it and carried on. Speed it up, or raise its timeout.",
		verdict.Missing:      "It should have reported on its work, and did not. Check its command, and that the agent was not started with --bare or --safe-mode.",
	}[h.Verdict], "interlock does not know this word, so it does not count as healthy.")
}
