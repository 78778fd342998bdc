package transcript

import (
	"encoding/binary"
	"time"

	"interlock/model/activity"
	"interlock/model/verdict"
)

// coder writes values to data, or reads them from it. One list of fields thus serves both
// ways. It is several times faster than JSON, which would take longer than the rest of
// `status`. Only the program that wrote the data ever reads it, so the format may change freely.
type coder struct {
	data    []byte
	reading bool
	failed  bool
	// swap gives the digest that is written in place of a text, or the text for a digest that was read.
	swap func(string) (swapped string, ok bool)
}

func codeNumber[N ~int | ~int64](c *coder, n *N) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*n))
		return
	}
	value, size := binary.Varint(c.data)
	if size <= 0 {
		c.data, c.failed = nil, true
		return
	}
	*n, c.data = N(value), c.data[size:]
}

// length codes the number of things that follow, each of which takes at least a byte.
func (c *coder) length(n int) int {
	codeNumber(c, &n)
	if c.reading && (c.failed || n < 0 || n > len(c.data)) {
		c.data, c.failed = nil, true
		return 0
	}
	return n
}

// name codes a string as it is. It is for identifiers, and never for what somebody has said.
func (c *coder) name(s *string) {
	n := c.length(len(*s))
	if c.reading {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

// text codes a string by its digest.
func (c *coder) text(s *string) {
	digest, ok := "", true
	if !c.reading && *s != "" {
		digest, ok = c.swap(*s)
	}
	c.name(&digest)
	if c.reading && digest != "" {
		*s, ok = c.swap(digest)
	}
	c.failed = c.failed || !ok
}

func (c *coder) flags(flags ...*bool) {
	bits := 0
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	codeNumber(c, &bits)
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

func (c *coder) times(times ...*time.Time) {
	for _, t := range times {
		seconds, nanoseconds := t.Unix(), int64(t.Nanosecond())
		codeNumber(c, &seconds)
		codeNumber(c, &nanoseconds)
		if c.reading {
			*t = time.Unix(seconds, nanoseconds).UTC()
		}
	}
}

func codeList[T any](c *coder, list *[]T, code func(*T)) {
	if n := c.length(len(*list)); c.reading && n > 0 {
		*list = make([]T, n)
	}
	for i := range *list {
		code(&(*list)[i])
	}
}

func codeMap[K comparable, V any](c *coder, m *map[K]V, code func(*K, *V)) {
	n := c.length(len(*m))
	if !c.reading {
		for key, value := range *m {
			code(&key, &value)
		}
		return
	}
	*m = make(map[K]V, n)
	for range n {
		var key K
		var value V
		code(&key, &value)
		(*m)[key] = value
	}
}

// ledger codes every field that a transcript of Claude Code can set.
func (c *coder) ledger(l *verdict.Ledger) {
	codeMap(c, &l.Series, func(key *verdict.Key, series *verdict.Series) {
		c.name(&key.Event)
		c.text(&key.Label)
		c.flags(&series.Gave)
		codeList(c, &series.Runs, c.run)
	})
	codeMap(c, &l.Firings, func(topic *verdict.Topic, firings *[]verdict.Firing) {
		c.topic(topic)
		codeList(c, firings, func(f *verdict.Firing) {
			if c.reading {
				f.Topic = *topic
			}
			c.name(&f.ID)
			c.times(&f.Began, &f.At)
			c.flags(&f.Over)
			codeList(c, &f.Listed, c.text)
		})
	})
	c.times(&l.First, &l.Prompted, &l.Replied, &l.LastPush.At)
	c.flags(&l.Cleared, &l.Bridged)
	c.name(&l.Fault)
	c.name((*string)(&l.LastPush.Route))
	c.text(&l.LastPush.From)
	codeList(c, &l.Monitors, func(m *verdict.Monitor) {
		c.name(&m.CallID)
		c.text(&m.Name)
	})
}

func (c *coder) topic(t *verdict.Topic) {
	c.name(&t.Event)
	c.name(&t.Subject)
}

func (c *coder) run(r *verdict.Run) {
	c.topic(&r.Topic)
	c.name(&r.Firing)
	c.name((*string)(&r.Ending))
	c.times(&r.At)
	codeNumber(c, &r.Duration)
	codeNumber(c, &r.Exit)
	codeNumber(c, &r.Line.Count)
	c.flags(&r.Accident, &r.Denied, &r.Request, &r.NoStatus, &r.Partial, &r.Async, &r.Unheeded)
	for _, text := range textsOf(r) {
		c.text(text)
	}
}

// textsOf gives the parts of a run that the hook has printed.
func textsOf(r *verdict.Run) [5]*string {
	return [...]*string{(*string)(&r.Line.Word), &r.Line.Reason, &r.Line.Detail, &r.Complaint, &r.Stderr}
}

func (c *coder) cursor(at *cursor) {
	c.name(&at.path)
	c.name(&at.seen.file)
	c.name(&at.reached.Seal)
	for _, n := range []*int64{&at.reached.Offset, &at.seen.size, &at.seen.modified, &at.seen.changed} {
		codeNumber(c, n)
	}
	a := &at.activity
	c.times(&at.at, &at.commandAt, &a.ModeAt, &a.FailedAt, &a.LastActive)
	c.name(&a.Mode)
	c.name(&a.Model)
	c.name(&a.Branch)
	c.flags(&at.hasReplied)
	codeList(c, &at.calls, func(call *Call) {
		c.name(&call.ID)
		c.name(&call.Tool)
		c.times(&call.At)
		codeNumber(c, &call.offset)
		c.flags(&call.pastAsking, &call.isCopy)
	})
	c.progress(&at.progress, at.path)
}

// progress codes all that the events of one transcript can set.
func (c *coder) progress(p *activity.Progress, path string) {
	call := func(call *activity.Call) {
		c.name(&call.ID)
		c.name(&call.Tool)
		c.times(&call.At)
		codeNumber(c, &call.Line.Offset)
		if call.ID != "" {
			call.Line.Path = path
		}
	}
	for _, word := range []*string{(*string)(&p.State), (*string)(&p.StoppedBy), (*string)(&p.LastOutcome), &p.Error.Line.Path} {
		c.name(word)
	}
	c.times(&p.StartedAt, &p.EndedAt, &p.TypedAt, &p.ChangedAt)
	codeNumber(c, &p.Error.Line.Offset)
	codeNumber(c, &p.Calls)
	codeNumber(c, &p.Failures)
	c.flags(&p.HasGap)
	codeList(c, &p.Open, call)
	call(&p.Last)
	conduct := &p.Conduct
	for _, run := range []*activity.Run{&conduct.Ran, &conduct.Hooked} {
		c.name(&run.ID)
		c.name(&run.Tool)
		c.times(&run.At, &run.ShownAt)
	}
	c.times(&conduct.Replies[0], &conduct.Replies[1], &conduct.Replies[2])
	codeNumber(c, &conduct.StopBlocks)
}

func (c *coder) place(p *place) {
	c.name(&p.path)
	codeNumber(c, &p.offset)
	codeNumber(c, &p.size)
}
