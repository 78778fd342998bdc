package transcript

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/guard"
	"interlock/sources/internal/file"
	"interlock/sources/internal/tail"
)

// ReadTurn brings a reading up to the end of the transcript at path, and reports
// whether it has met one of the awaited tool calls. It goes on from where it was.
// A new reading begins at the last prompt that the person typed.
func ReadTurn(path string, r *guard.Reading, awaited ...string) (met bool, err error) {
	f, info, err := file.Open(path)
	if err != nil {
		*r = guard.Reading{}
		return false, err
	}
	defer f.Close()
	if r.Transcript != path || !(tail.Place{Offset: r.Offset, Seal: r.Seal}).IsIn(f) {
		start := lastTyped(f, info.Size())
		*r = guard.Reading{Transcript: path, Offset: start, ReplyAt: start, WholeUpTo: start}
	}
	// A call that is being judged belongs to the latest reply, however many that has.
	searchFrom := r.ReplyAt
	r.Offset, err = eachLine(f, r.Offset, info.Size(), func(line []byte, offset int64) bool {
		hear(r, line, offset)
		return true
	})
	r.Seal = tail.PlaceAt(f, r.Offset).Seal
	return slices.ContainsFunc(awaited, func(id string) bool { return tail.LastIndex(f, searchFrom, r.Offset, `"`+id+`"`) >= 0 }), err
}

// hear folds the line that starts at offset into a reading.
func hear(r *guard.Reading, line []byte, offset int64) {
	isObject := line[0] == '{' && line[len(line)-1] == '}'
	switch {
	case isObject && !maySpeak(line):
		return
	case len(line) > lineLimit && bytes.Contains(line[:4096], []byte(`"tool_result"`)):
		return
	case !isObject || !gjson.ValidBytes(line):
		r.Turn.Hear(guard.Speech{Kind: guard.UnknownOrigin})
		return
	}
	record := gjson.ParseBytes(line)
	speech := speechOf(record)
	r.Turn.Hear(speech)
	switch {
	case speech.Kind == guard.Reply:
		if id := name(record.Get("message.id").Str); id != r.ReplyID {
			r.ReplyID, r.ReplyAt = id, offset
		}
	case speech.Kind != guard.NoSpeech:
		r.Messages++
		if speech.Kind == guard.Typed {
			r.TypedMark = strconv.FormatInt(offset, 10) + " " + name(record.Get("timestamp").Str)
		}
		if !speech.MidTurn {
			r.SeenTurnID = name(record.Get("promptId").Str)
		}
		if speech.Kind == guard.Typed && !speech.MidTurn {
			r.WholeUpTo = offset
		}
	case record.Get("message.content").Type == gjson.String && !record.Get("isCompactSummary").Bool():
		// A local command has an id of its own, under which the turn may go on.
		r.SeenTurnID = cmp.Or(name(record.Get("promptId").Str), r.SeenTurnID)
	}
}

// HasGap reports whether a record is missing from the part that a reading has yet to
// find whole. Claude Code does not write again what a full disk has refused, but each
// record names the one that it follows.
func HasGap(r *guard.Reading) (missing bool) {
	f, _, err := file.Open(r.Transcript)
	if err != nil {
		return true
	}
	defer f.Close()
	from, seen := r.WholeUpTo, map[string]bool{}
	if from == 0 { // An older guard's reading does not say.
		from = lastTyped(f, r.Offset)
	}
	_, err = eachLine(f, from, r.Offset, func(line []byte, _ int64) bool {
		record := gjson.ParseBytes(line)
		if parent := record.Get("parentUuid").Str; parent != "" && !seen[parent] && !beginsTurnByTyping(record) {
			missing = tail.LastIndex(f, 0, from, `"uuid":"`+parent+`"`) < 0
		}
		seen[name(record.Get("uuid").Str)] = true
		return !missing
	})
	return missing || err != nil
}

// newTurnReader is the guard's reader. It waits for each line break, and it makes a line
// of any shape fit, since the guard must hear every one.
func newTurnReader() *lineReader {
	lines := newLineReader()
	lines.long.empties, lines.IsWhole = true, nil
	return lines
}

// eachLine calls visit on the whole lines between two offsets, abridged and
// trimmed, until it returns false. It gives the end of the last line that it read.
func eachLine(f *os.File, from, to int64, visit func(line []byte, offset int64) bool) (end int64, err error) {
	lines := newTurnReader()
	return lines.Lines(f, from, to, func(line tail.Line) bool {
		text := lines.brief(line.Text)
		return len(text) == 0 || visit(text, line.Start)
	})
}

// lastTyped finds the start of the last line with which the person began a turn, or 0.
func lastTyped(f *os.File, size int64) int64 {
	lines := newTurnReader()
	start, _ := lines.Last(f, size, tail.Anchor{Marks: []string{`"human"`, `"sdk"`}, Is: func(line []byte) bool {
		line = lines.brief(line)
		return beginsTurnByTyping(gjson.ParseBytes(line)) && gjson.ValidBytes(line)
	}})
	return start
}

func beginsTurnByTyping(record gjson.Result) bool {
	speech := speechOf(record)
	return speech.Kind == guard.Typed && !speech.MidTurn
}

// find reports whether a line after offset holds needle and passes the test.
func find(path string, offset int64, needle string, test func(record gjson.Result) bool) (found bool) {
	f, info, err := file.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	if offset < 0 {
		offset = lastTyped(f, info.Size())
	}
	_, _ = eachLine(f, offset, info.Size(), func(line []byte, _ int64) bool {
		found = bytes.Contains(line, []byte(needle)) && test(gjson.ParseBytes(line))
		return !found
	})
	return found
}

// Approved reports whether the transcript records a yes to the question.
func Approved(q guard.Question) bool {
	return find(q.Transcript, q.Offset, q.CallID, func(record gjson.Result) bool {
		return record.Get("message.content.0.tool_use_id").Str == q.CallID &&
			record.Get("permissionDecision.decision").Str == "accept" &&
			strings.HasPrefix(record.Get("permissionDecision.source").Str, "user")
	})
}

// Queued reports whether a message that begins like prompt has been queued since
// the person last began a turn.
func Queued(path, prompt string) bool {
	const compared = keepOfTalk / 2 // Abridging leaves this much, however it is escaped.
	head := prompt[:min(len(prompt), compared)]
	return find(path, -1, `"enqueue"`, func(record gjson.Result) bool {
		return record.Get("operation").Str == "enqueue" && strings.HasPrefix(record.Get("content").Str, head)
	})
}
