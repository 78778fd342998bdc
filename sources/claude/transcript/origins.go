package transcript

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/guard"
	"interlock/model/text"
)

// input is something that is addressed to the model: a user record, or the attachment
// by which a message is taken into a running turn.
type input struct {
	record, origin gjson.Result
	// kind is that of the origin, or "" if there is none.
	kind, text string
}

func (in input) says(field, values string) bool {
	value := in.record.Get(field).Str
	return value != "" && text.IsOneOf(values, value)
}

func (in input) isSet(field string) bool { return in.record.Get(field).Bool() }

func (in input) begins(leads ...string) bool {
	return slices.ContainsFunc(leads, func(lead string) bool { return strings.HasPrefix(in.text, lead) })
}

// origin is one way in which Claude Code records who has spoken.
type origin struct {
	name string
	// kind is the origin's, or "" for a record that has none. fits, if set, narrows the row.
	kind string
	fits func(input) bool
	// speech is what it means. A push also has a route, and may name its sender.
	speech guard.SpeechKind
	route  guard.RouteName
	sender func(input) string
}

const (
	anyKind    = "*"
	peerKind   = "peer"
	noticeKind = "task-notification"
)

// origins has every origin that Claude Code is known to write. The first row that fits
// decides, and what fits none is an unknown origin.
var origins = []origin{
	// The summary of a compaction repeats the origin of the running turn, and is nobody's word.
	{name: "compaction", kind: anyKind, fits: isSummary, speech: guard.NoSpeech},

	// The person, or the program that has started print mode.
	{name: "typed", kind: "human", speech: guard.Typed},
	{name: "local command that begins a turn", fits: hasTurnOrigin("human"), speech: guard.Typed},
	{name: "caller", fits: isFromCaller, speech: guard.Typed},
	{name: "caller's note", fits: isCallersNote, speech: guard.OwnWork},
	{name: "caller's synthetic message", kind: "unclassified", fits: isCallersNote, speech: guard.OwnWork},
	{name: "voice call", kind: "voice-call", speech: guard.OwnWork}, // Only the caller can hand one over.

	// Other agents.
	{name: "subagent", kind: peerKind, fits: isFromSubagent, speech: guard.OwnWork},
	{name: "teammate to main", kind: peerKind, fits: isFromInside, speech: guard.Pushed, route: guard.Team, sender: originField("name")},
	{name: "session or script", kind: peerKind, speech: guard.Pushed, route: guard.Peers, sender: originField("name")},
	{name: "teammate", fits: isFromTeammate, speech: guard.Pushed, route: guard.Team, sender: teammateName},
	{name: "coordinator", kind: "coordinator", speech: guard.Pushed, route: guard.Peers},
	{name: "observer", kind: "observer", speech: guard.OwnWork},
	{name: "observer's digest", kind: "observer-activity", speech: guard.OwnWork},

	// The outside.
	{name: "channel", kind: "channel", speech: guard.Pushed, route: guard.Channels, sender: originField("server")},
	{name: "Slack", kind: "slack-ping", speech: guard.Pushed, route: guard.Channels},

	// Notices.
	{name: "relayed message", kind: noticeKind, fits: hasSubkind("peer-send-message projects-relay"), speech: guard.Pushed, route: guard.Peers},
	{name: "external event", kind: noticeKind, fits: hasSubkind("external-event"), speech: guard.Pushed, route: guard.Channels},
	{name: "monitor", kind: noticeKind, fits: isFromMonitor, speech: guard.Pushed, route: guard.Monitors, sender: monitorName},
	{name: "end of a task", kind: noticeKind, fits: endsOwnTask, speech: guard.OwnWork},
	{name: "hook that wakes the session", kind: noticeKind, fits: isFromOwnHook, speech: guard.OwnWork},
	{name: "check-in", kind: noticeKind, fits: isCheckIn, speech: guard.OwnWork},
	{name: "stored task", kind: noticeKind, fits: hasSubkind("scheduled-trigger"), speech: guard.OwnWork},

	// What the agent says by itself.
	{name: "continuation", kind: "auto-continuation", speech: guard.OwnWork},
	{name: "schedule", fits: hasTurnOrigin("scheduled"), speech: guard.OwnWork},
	{name: "receipt", fits: isReceipt, speech: guard.OwnWork},
	{name: "local command", fits: isLocal, speech: guard.NoSpeech},
	{name: "skill's text or hook's feedback", fits: isCompanion, speech: guard.NoSpeech},

	// A plugin may speak for the person, or pass on what anybody has sent it.
	{name: "plugin", kind: "plugin", speech: guard.UnknownOrigin},
	{name: "unclassified", kind: "unclassified", speech: guard.UnknownOrigin},
}

// originOf gives the row of an input, or nil.
func originOf(in input) *origin {
	for i := range origins {
		if o := &origins[i]; (o.kind == in.kind || o.kind == anyKind) && (o.fits == nil || o.fits(in)) {
			return o
		}
	}
	return nil
}

func hasTurnOrigin(value string) func(input) bool {
	return func(in input) bool { return in.says("turnOrigin", value) }
}

func hasSubkind(values string) func(input) bool {
	return func(in input) bool { return in.says("origin.subkind", values) }
}

func originField(name string) func(input) string {
	return func(in input) string { return in.origin.Get(name).Str }
}

func isSummary(in input) bool { return in.isSet("isCompactSummary") }

func isFromCaller(in input) bool { return in.says("turnOrigin", "sdk") || in.isSet("hostsOwnTurn") }

// isCallersNote recognises what the caller has added without giving it as a prompt of its own.
func isCallersNote(in input) bool {
	return in.says("promptSource", "sdk") || in.isSet("hostSaysNotTyped")
}

// isFromInside reports whether an agent within the session's own process has sent it.
func isFromInside(in input) bool {
	return in.origin.Get("senderTaskId").Str != "" && !in.origin.Get("verifiedPeerPid").Exists()
}

// isFromSubagent goes by the sender's id. A teammate's has its name and a dash in it.
func isFromSubagent(in input) bool {
	return isFromInside(in) && !strings.Contains(in.origin.Get("senderTaskId").Str, "-")
}

// isFromTeammate goes by the text, since a teammate's message has no origin. The output
// of a local command may quote one.
func isFromTeammate(in input) bool {
	return strings.Contains(in.text, teammateTag) && !in.begins(localLeads...)
}

func teammateName(in input) string { return between(in.text, `teammate_id="`, `"`) }

func isFromMonitor(in input) bool {
	_, isEvent := monitorEvent(in.text)
	return isEvent
}

func monitorName(in input) string {
	name, _ := monitorEvent(in.text)
	return name
}

// endsOwnTask looks for the run's id in both places, since an attachment has it beside its origin.
func endsOwnTask(in input) bool {
	return in.origin.Get("runId").Exists() || in.record.Get("runId").Exists() || finishedCall(in.text) != ""
}

// isFromOwnHook tells a hook's notice from a monitor's, which has the same origin, by
// its naming no task.
func isFromOwnHook(in input) bool {
	return in.says("origin.producer", "session-task") && noticeField(in.text, "task-id") == ""
}

// isCheckIn recognises the agent's reminder of a goal, or of a task that still runs.
func isCheckIn(in input) bool {
	const sources = "goal-checkin worker-checkin shell-checkin mcp-task-checkin"
	return in.says("queueOrigin.source", sources) || in.says("origin.source", sources)
}

// isReceipt recognises the agent's word on a message that the session itself has sent.
func isReceipt(in input) bool {
	return in.isSet("isMeta") && (in.says("turnOrigin", "system") || in.begins(receiptLeads...))
}

func isLocal(in input) bool {
	return !in.record.Get("turnOrigin").Exists() && (in.begins(localLeads...) || (in.says("rowSource", "local") && in.begins("/")))
}

// isCompanion recognises a record that only adds to another, and so begins no turn.
func isCompanion(in input) bool {
	return in.says("type", "user") && in.isSet("isMeta") && !in.record.Get("turnPosition").Exists() && !in.record.Get("turnOrigin").Exists()
}
