package model

import (
	"cmp"
	"fmt"
	"time"

	"interlock/model/activity"
	"interlock/model/guard"
)

// TimelineLine is an entry of a timeline in the words that the console and `timeline` use.
type TimelineLine struct {
	// What is a tool, or the kind of entry. Detail is a command, or a clause.
	What, Detail string
	Outcome      Phrase
	Took         string
}

var actorWords = map[activity.Actor]string{
	activity.ByPerson: "you", activity.BySession: "its own work", activity.ByHook: "a hook", activity.ByRule: "a deny rule",
	activity.ByGuard: "the guard", activity.ByDeath: "the death of its process", activity.ByUnknown: "an unknown origin",
}

// ByWhom is " by" and the actor, or empty if that is not known.
func ByWhom(actor activity.Actor) string {
	if actor == "" {
		return ""
	}
	return " by " + cmp.Or(actorWords[actor], string(actor))
}

// OutcomePhrase is the word and the mood of an outcome.
func OutcomePhrase(outcome activity.Outcome) Phrase {
	return map[activity.Outcome]Mood{
		activity.OK: MoodDone, activity.Done: MoodDone, activity.Failed: MoodFailed, activity.Refused: MoodWarning, activity.Interrupted: MoodPaused,
	}[outcome].says(string(outcome))
}

// DescribeEntry words one entry of a timeline.
func DescribeEntry(e activity.Entry) TimelineLine {
	l := TimelineLine{What: string(e.Kind), Outcome: OutcomePhrase(e.Outcome)}
	if e.DurationMS > 0 {
		l.Took = Duration(time.Duration(e.DurationMS) * time.Millisecond)
	}
	switch {
	case e.Kind == activity.PromptEntry && e.Outcome == activity.Refused:
		l.Detail, l.Outcome.Words = "that did not reach the model", l.Outcome.Words+ByWhom(activity.ByHook)
	case e.Kind == activity.PromptEntry:
		l.Detail = "from " + cmp.Or(actorWords[e.By], string(e.By))
	case e.Kind == activity.PushEntry:
		l.Detail = "from " + guard.Push{Route: e.Route, From: e.From}.Sender()
		l.Outcome.Words += ByWhom(e.By)
	case e.Kind == activity.CallEntry:
		l.What, l.Detail = ShortToolName(e.Tool), e.Command
		if e.Subagent {
			l.What = "sub:" + l.What
		}
		if e.Outcome == activity.Refused {
			l.Outcome.Words += ByWhom(e.By)
		}
	case e.Kind == activity.EndEntry && e.Outcome == activity.Failed:
		l.Detail = "stopped by an " + APIErrorWords(e.APIStatus)
	case e.Kind == activity.EndEntry && e.By != "":
		l.Detail = "stopped" + ByWhom(e.By)
	case e.Kind == activity.EndEntry:
		l.Detail = "of the turn"
	case e.Action == activity.CompactAction:
		l.What, l.Detail = e.Action, "the conversation was summed up to make room"
	case e.Action == activity.ClearAction:
		l.What, l.Detail = e.Action, "a new conversation begins"
	default:
		l.What, l.Detail = "interlock", Verb(e.Action).Words()+","+ByWhom(e.By)
	}
	return l
}

// APIErrorWords names an error by its HTTP status, unless that is 0.
func APIErrorWords(status int) string {
	if status == 0 {
		return "API error"
	}
	return fmt.Sprint("API error ", status)
}

// Duration is a length of time in its largest units.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}
