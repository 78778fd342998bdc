package guard

import "time"

// LimitLead begins the reason of a halt that a limit has caused, and the name of that limit follows.
const LimitLead = "limit: "

// Limits are what a session may use after the person has typed or resumed. Each is off at 0.
type Limits struct {
	Calls   int           `json:"calls,omitempty"`
	Repeats int           `json:"repeats,omitempty"`
	Work    time.Duration `json:"work_ns,omitempty"`
}

// Usage is what a session has used. Its fields are those of Limits.
type Usage = Limits

// Count is the guard's count of a session's usage.
type Count struct {
	// Limits are those of the config that has ConfigStamp.
	Limits      Limits `json:"limits,omitzero"`
	ConfigStamp string `json:"config_stamp,omitempty"`

	// Used runs from when the person is last known to have typed or resumed. SincePrompt runs from
	// the latest prompt, which may yet turn out to be theirs.
	Used        Usage `json:"used,omitzero"`
	SincePrompt Usage `json:"since_prompt,omitzero"`
	// LastCall is the checksum of the latest call's tool and input, and Turn the turn that has made it.
	LastCall uint64 `json:"last_call,omitempty"`
	Turn     string `json:"turn,omitempty"`
	// Work is counted up to WorkedUpTo, which is 0 while the person is asked. ResumedAt is when the
	// count last began again. Both are in milliseconds since 1970.
	WorkedUpTo int64 `json:"worked_up_to,omitempty"`
	ResumedAt  int64 `json:"resumed_at,omitempty"`
}

// Resume begins the count again.
func (c *Count) Resume(now time.Time) {
	c.Used, c.SincePrompt, c.LastCall = Usage{}, Usage{}, 0
	c.WorkedUpTo, c.ResumedAt = now.UnixMilli(), now.UnixMilli()
}

// Typed says that the latest prompt was the person's.
func (c *Count) Typed() { c.Used = c.SincePrompt }

// Work counts the time up to now, of which only the part from one time to the other was work.
func (c *Count) Work(from, to, now time.Time) {
	if c.WorkedUpTo > 0 {
		worked := max(to.Sub(time.UnixMilli(max(from.UnixMilli(), c.WorkedUpTo))), 0)
		c.Used.Work, c.SincePrompt.Work = c.Used.Work+worked, c.SincePrompt.Work+worked
	}
	c.WorkedUpTo = now.UnixMilli()
}

// Call counts a call with that checksum.
func (c *Count) Call(checksum uint64) {
	for _, usage := range []*Usage{&c.Used, &c.SincePrompt} {
		if checksum != c.LastCall {
			usage.Repeats = 0
		}
		usage.Calls, usage.Repeats = usage.Calls+1, usage.Repeats+1
	}
	c.LastCall = checksum
}

// Passed names a limit that the usage has passed, as the config does, or is "".
func (c *Count) Passed() string {
	switch limits := c.Limits; {
	case limits.Repeats > 0 && c.Used.Repeats > limits.Repeats:
		return "repeats"
	case limits.Calls > 0 && c.Used.Calls > limits.Calls:
		return "calls"
	case limits.Work > 0 && c.Used.Work > limits.Work:
		return "minutes"
	}
	return ""
}
