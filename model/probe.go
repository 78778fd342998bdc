package model

// Probe is what has come of asking the system, about interlock's own process, for one kind of fact.
type Probe struct {
	// Fact is its name, and NeededFor says what rests on it.
	Fact, NeededFor string
	// Failed is set if the answer was wrong. Details say how, or why it could not be tried.
	Failed  bool
	Details string
}

// ProbeFailed is the problem of a Probe that has failed.
var ProbeFailed = ProblemKind{"probe-failed", AreaSessions, "Please report it, with the lines of `interlock doctor` that are about probes."}

// Problem is for one that has failed.
func (p Probe) Problem() Problem {
	return ProbeFailed.New(p.Fact, "this system gives a wrong answer about a process's "+p.Fact+", so interlock cannot tell "+p.NeededFor)
}
