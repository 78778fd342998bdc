package verdict

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// scene is a session that started at second 0, looked at in second 100.
type scene struct{ Evidence }

func second(n float64) time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(n * float64(time.Second)))
}

const wrap = "interlock hook run -- "

func (s *scene) declare(event, matcher, command string) *Declared {
	s.Declared = append(s.Declared, Declared{
		Event: event, Matcher: NewMatcher(event, matcher), Label: command, Command: command, Words: Split(command), File: "settings",
	})
	return &s.Declared[len(s.Declared)-1]
}

func run(topic Topic, at float64, exit int, word Word) Run {
	r := Run{Topic: topic, Firing: fmt.Sprint(at), At: second(at), Ending: Exited, Exit: exit}
	if word != "" {
		r.Line = Line{Word: word, Count: 1}
	}
	return r
}

func (s *scene) ran(label string, topic Topic, at float64, exit int, word Word) {
	s.Ledger.Add(label, run(topic, at, exit, word))
	s.fired(topic, at)
}

func (s *scene) fired(topic Topic, at float64) {
	s.Ledger.Fire(Firing{Topic: topic, ID: fmt.Sprint(at), Began: second(at), At: second(at)})
}

func (s *scene) recorded(command string, r Run) {
	if r.Event != PostToolUse {
		r.Firing = ""
	}
	s.Records = append(s.Records, Record{Run: r, Name: ShortName(Split(command)), Command: Fingerprint(Split(command))})
}

func TestAssess(t *testing.T) {
	bash, edit, prompt := Topic{PostToolUse, "Bash"}, Topic{PostToolUse, "Edit"}, Topic{Event: UserPromptSubmit}
	startup, resume, stop := Topic{SessionStart, "startup"}, Topic{SessionStart, "resume"}, Topic{Event: Stop}
	// lapsed gave a verdict once, and none when its event fired again.
	lapsed := func(s *scene, matcher string, topic Topic) *Declared {
		s.ran("a", topic, 10, 0, Healthy)
		s.fired(topic, 50)
		return s.declare(topic.Event, matcher, "a")
	}
	owed := func(s *scene, event, matcher string) *Declared {
		s.Owe = []string{"a*"}
		return s.declare(event, matcher, "a")
	}
	unprompted := func(s *scene) { s.Ledger, s.Prompted = &Ledger{}, false }
	ending := func(r Run, e Ending) Run { r.Ending, r.Line = e, Line{}; return r }
	late := func(r Run) Run { r.Async, r.Firing = true, ""; return r }

	// want is each hook's name, result and number of recent results.
	for _, c := range []struct {
		name, want string
		set        func(s *scene)
	}{
		{"silence after a verdict", "a MISSING 2", func(s *scene) { lapsed(s, "Bash|Edit", bash) }},
		{"within the grace", "a HEALTHY 1", func(s *scene) { lapsed(s, "", bash); s.Now = second(54) }},
		{"a burst does not renew the grace", "a MISSING 2", func(s *scene) {
			lapsed(s, "", bash)
			for i := range 20 {
				s.fired(bash, 98+float64(i)/10)
			}
		}},
		{"a later run mends it", "a HEALTHY 2", func(s *scene) { lapsed(s, "", bash); s.ran("a", edit, 60, 0, Healthy) }},
		{"another tool", "a HEALTHY 1", func(s *scene) {
			s.declare(PostToolUse, "Bash", "a")
			s.ran("a", bash, 10, 0, Healthy)
			s.fired(edit, 50)
		}},
		{"a list is exact", "a PENDING 0", func(s *scene) { owed(s, PostToolUse, "Bas"); s.fired(bash, 50) }},
		{"a pattern is unanchored", "a MISSING 1", func(s *scene) { owed(s, PostToolUse, "as.$"); s.fired(bash, 50) }},
		{"a pattern that cannot be evaluated", "a PENDING 1", func(s *scene) { lapsed(s, "^(?!Edit)", bash) }},
		{"a condition", "a PENDING 1", func(s *scene) { lapsed(s, "", bash).Conditional = true }},
		{"a condition hides no failure", "a MUTE 1", func(s *scene) {
			s.declare(PostToolUse, "", "a").Conditional = true
			s.ran("a", bash, 10, 0, Mute)
			s.fired(bash, 50)
		}},
		{"by its status message and by its command", "a BLOCKED 2", func(s *scene) {
			s.declare(PostToolUse, "", "a").Label = "Checking"
			s.ran("Checking", bash, 10, 0, Healthy)
			s.ran("a", bash, 50, 2, "")
		}},
		{"a verdict long ago still binds", "a MISSING 10", func(s *scene) {
			s.ran("a", bash, 10, 0, Healthy)
			for i := range History {
				s.ran("a", bash, 20+float64(i), 0, "")
			}
		}},
		{"asynchronous", "a PENDING 1", func(s *scene) { lapsed(s, "", bash).Async = true }},
		{"a pattern that JavaScript reads otherwise", "a PENDING 0", func(s *scene) { owed(s, PostToolUse, "(?i)bash"); s.fired(bash, 50) }},
		{"a pattern, and nothing to try it on", "a PENDING 0", func(s *scene) { owed(s, "Setup", ".*"); s.fired(Topic{Event: "Setup"}, 50) }},
		{"Stop ignores matchers", "a MISSING 2", func(s *scene) { lapsed(s, "Bash", stop) }},
		{"listed as run", "a HEALTHY 1", func(s *scene) { lapsed(s, "", stop); s.Ledger.Firings[stop][1].Listed = []string{"a"} }},
		{"listed as started", "a PENDING 1", func(s *scene) { lapsed(s, "", stop).Async = true; s.Ledger.Firings[stop][1].Listed = []string{"a"} }},
		{"the call just before is no answer", "a MISSING 2", func(s *scene) { lapsed(s, "", bash); s.Ledger.Series = nil; s.ran("a", bash, 49.5, 0, Healthy) }},
		{"known to be over", "a MISSING 2", func(s *scene) { lapsed(s, "", bash); s.Status, s.Ledger.Firings[bash][1].Over = "busy", true }},
		{"turned off in one of two places", "a PENDING 1, a PENDING 1", func(s *scene) { lapsed(s, "", bash).DisabledBy = "x"; s.declare(PostToolUse, "Edit", "a") }},
		{"no command", "a PENDING 1", func(s *scene) { lapsed(s, "", bash).Words = nil }},
		{"turned off", "a PENDING 1", func(s *scene) { owed(s, PostToolUse, "").DisabledBy = "x"; s.ran("a", bash, 10, 0, Healthy) }},
		{"declared after the event", "a PENDING 1", func(s *scene) { lapsed(s, "", bash).Since = second(60) }},
		{"no longer declared", "a PENDING 1", func(s *scene) { lapsed(s, "", bash); s.Declared = nil }},
		{"a prompt hook may have used stderr", "a PENDING 1", func(s *scene) { lapsed(s, "", prompt) }},
		{"may still be running", "a PENDING 1", func(s *scene) { lapsed(s, "", bash); s.Status = "busy" }},
		{"past its time-out", "a MISSING 2", func(s *scene) { lapsed(s, "", bash).Timeout = time.Second; s.Status = "busy" }},
		{"the agent has moved on", "a MISSING 2", func(s *scene) { lapsed(s, "", bash); s.Status, s.Ledger.Replied = "busy", second(51) }},
		{"still being read", "a PENDING 1", func(s *scene) { s.ran("a", bash, 10, 0, Healthy); s.Reading = true }},
		{"a verdict in another session", "a MISSING 1", func(s *scene) {
			s.declare(PostToolUse, "", "a")
			s.fired(bash, 50)
			s.Gave = func(Declared) bool { return true }
		}},

		{"ordinary and silent", "a CANNOT-JUDGE 0", func(s *scene) { s.declare(PostToolUse, "", "a"); s.fired(bash, 50) }},
		{"a failure stands", "a FAILED 1", func(s *scene) { s.ran("a", bash, 10, 1, ""); s.fired(edit, 50) }},
		{"a failure becomes history", "a CANNOT-JUDGE 1", func(s *scene) { s.ran("a", bash, 10, 1, ""); s.fired(bash, 50) }},
		{"but not while it may be failing again", "a FAILED 1", func(s *scene) { s.ran("a", bash, 10, 1, ""); s.fired(bash, 50); s.Status = "busy" }},
		{"a resume proves no success", "a PENDING 1", func(s *scene) { s.ran("a", startup, 1, 1, ""); s.fired(resume, 50) }},
		{"ordinary, and declared after the event", "a PENDING 0", func(s *scene) { s.declare(PostToolUse, "", "a").Since = second(60); s.fired(bash, 50) }},

		{"a sibling shows /clear", "a MISSING 1", func(s *scene) { owed(s, SessionStart, "clear"); s.fired(Topic{SessionStart, "clear"}, 50) }},
		{"a transcript without a prompt", "a PENDING 0", func(s *scene) { owed(s, SessionStart, ""); s.Ledger.Prompted = time.Time{} }},
		{"wrapped, and perhaps resumed", "a PENDING 0", func(s *scene) { s.declare(SessionStart, "startup", wrap+"a"); unprompted(s); s.Reading = true }},
		{"wrapped, and unreadable", "a PENDING 0", func(s *scene) {
			s.declare(SessionStart, "startup", wrap+"a")
			unprompted(s)
			s.Ledger.Unreadable = true
		}},
		{"wrapped, and a sibling shows it was no start-up", "a PENDING 0, b HEALTHY 1", func(s *scene) {
			s.declare(SessionStart, "startup", wrap+"a")
			s.recorded("b", run(resume, 1, 0, Healthy))
		}},
		{"wrapped, and quicker than the registry", "a HEALTHY 1", func(s *scene) { s.declare(SessionStart, "", wrap+"a"); s.recorded("a", run(startup, -4, 0, Healthy)) }},
		{"a sibling's record does not prove a plain hook late", "a PENDING 0, b HEALTHY 1", func(s *scene) {
			owed(s, SessionStart, "")
			unprompted(s)
			s.recorded("b", run(startup, 1, 0, Healthy))
		}},
		{"silent at start-up", "a MISSING 1", func(s *scene) { owed(s, SessionStart, "startup") }},
		{"before the first prompt", "a PENDING 0", func(s *scene) { owed(s, SessionStart, ""); unprompted(s) }},
		{"after /clear", "a PENDING 0", func(s *scene) { owed(s, SessionStart, "startup"); s.Ledger.Cleared = true }},
		{"resumed", "a PENDING 0", func(s *scene) { owed(s, SessionStart, ""); s.Ledger.First = second(-500) }},
		{"resumed, once healthy", "a PENDING 1", func(s *scene) { s.ran("a", startup, 1, 0, Healthy); s.fired(resume, 50) }},
		{"resumed, once mute", "a MUTE 1", func(s *scene) { s.ran("a", startup, 1, 0, Mute); s.fired(resume, 50) }},
		{"healthy in an earlier process", "a PENDING 1", func(s *scene) {
			s.declare(SessionStart, "startup", "a")
			s.ran("a", startup, -500, 0, Healthy)
			s.Ledger.First = second(-500)
		}},

		{"wrapped, before the first prompt", "a MISSING 1", func(s *scene) { s.declare(SessionStart, "", wrap+"a"); unprompted(s) }},
		{"wrapped, behind a dialog", "a PENDING 0", func(s *scene) { s.declare(SessionStart, "", wrap+"a"); unprompted(s); s.Status = "waiting" }},
		{"wrapped, with no transcript after a prompt", "a PENDING 0", func(s *scene) { s.declare(SessionStart, "", wrap+"a"); s.Ledger = &Ledger{} }},
		{"wrapped, in a container", "a PENDING 0", func(s *scene) { s.declare(UserPromptSubmit, "", wrap+"a"); s.fired(prompt, 50); s.Elsewhere = true }},
		{"wrapped, at a prompt", "a MISSING 1", func(s *scene) { s.declare(UserPromptSubmit, "", wrap+"a"); s.fired(prompt, 50) }},
		{"wrapped, and only its sibling ran", "a MISSING 1, b HEALTHY 1, c PENDING 0", func(s *scene) {
			s.Owe = []string{"c"}
			for _, command := range []string{wrap + "a", wrap + "b", "c"} {
				s.declare("Notification", "", command)
			}
			s.recorded("b", run(Topic{Event: "Notification"}, 50, 0, Healthy))
		}},
		{"seen both ways", "a HEALTHY 2", func(s *scene) {
			for _, at := range []float64{10, 11} {
				s.recorded("a", run(stop, at, 0, Healthy))
				s.ran(wrap+"a", stop, at+0.1, 0, Healthy)
			}
		}},
		{"seen both ways, behind a script", "outer MUTE 1", func(s *scene) {
			s.recorded("a", run(bash, 10, 0, Mute))
			s.ran("outer", bash, 10, 0, Mute)
		}},
		{"the agent knows of the time-out", "a TIMEOUT 1", func(s *scene) {
			s.recorded("a", ending(run(stop, 10, 143, ""), Signalled))
			s.Ledger.Add(wrap+"a", ending(run(stop, 10.1, 0, ""), TimedOut))
		}},
		{"the agent knows of a failure", "a FAILED 1", func(s *scene) { s.recorded("a", run(bash, 10, 0, Healthy)); s.ran(wrap+"a", bash, 10, 1, Healthy) }},
		{"the agent knows a result that was not recorded", "a MUTE 1", func(s *scene) {
			s.recorded("a", ending(run(bash, 10, 0, ""), Lost))
			s.ran(wrap+"a", bash, 10, 0, Mute)
		}},
		{"two calls are two runs", "a MUTE 2", func(s *scene) { s.recorded("a", run(bash, 10, 0, Healthy)); s.ran(wrap+"a", bash, 11, 0, Mute) }},
		{"so are two exit statuses", "a HEALTHY 2", func(s *scene) { s.ran(wrap+"a", stop, 10, 127, ""); s.recorded("a", run(stop, 11, 0, Healthy)) }},
		{"a late report is no new run", "a MUTE 2", func(s *scene) {
			s.recorded("a", run(stop, 10, 0, Healthy))
			s.recorded("a", run(stop, 20, 0, Mute))
			s.Ledger.Add(wrap+"a", late(run(stop, 30, 0, Healthy)))
		}},
		{"stopped at its time-out", "a TIMEOUT 1", func(s *scene) {
			s.declare(SessionEnd, "", wrap+"a").Timeout = 3 * time.Second
			r := ending(run(Topic{Event: SessionEnd}, 10, 143, ""), Signalled)
			r.Duration = 2990 * time.Millisecond
			s.recorded("a", r)
		}},
		{"one script, two uses", "a x MUTE 1, a y HEALTHY 1", func(s *scene) {
			s.declare(Stop, "", wrap+"~/a x")
			s.declare(Stop, "", wrap+"$HOME/a y")
			s.recorded("/h/a x", run(stop, 10, 0, Mute))
			s.recorded("/h/a y", run(stop, 10.1, 0, Healthy))
		}},
		{"a brief run", "a HEALTHY 1", func(s *scene) {
			s.recorded("a", run(stop, 10, 0, Healthy))
			s.recorded("a", ending(run(stop, 99, 0, ""), Running))
		}},
		{"a long run", "a PENDING 1", func(s *scene) {
			s.recorded("a", run(stop, 10, 0, Healthy))
			s.recorded("a", ending(run(stop, 50, 0, ""), Running))
		}},
		{"a long run hides no failure", "a MUTE 1", func(s *scene) {
			s.recorded("a", run(stop, 10, 0, Mute))
			s.recorded("a", ending(run(stop, 50, 0, ""), Running))
		}},

		{"just after /clear", "a PENDING 0", func(s *scene) { s.declare(SessionStart, "", wrap+"a"); unprompted(s); s.Registered = second(99) }},
		{"declared just before the event", "a PENDING 1", func(s *scene) { lapsed(s, "", bash).Since = second(49) }},
		{"stopped by Esc", "a CANNOT-JUDGE 1", func(s *scene) {
			r := ending(run(stop, 10, 143, ""), Signalled)
			r.Signal = "SIGTERM"
			s.recorded("a", r)
		}},
		{"deleted", "", func(s *scene) { s.ran("a", bash, 10, 1, ""); s.Saved = second(11) }},
		{"in no file, and run since the last save", "a FAILED 1", func(s *scene) { s.ran("a", bash, 10, 1, ""); s.Saved = second(9) }},
		{"exit 2 that wakes the model", "a BLOCKED 1", func(s *scene) { s.declare(SessionStart, "", "a").Rewakes = true; s.ran("a", startup, 1, 2, "") }},
		{"one command under two matchers", "a FAILED 1, a PENDING 0", func(s *scene) {
			s.declare(PostToolUse, "Bash", "a")
			s.declare(PostToolUse, "Edit", "a")
			s.ran("a", bash, 10, 1, "")
		}},
		{"a dead twin", "a DEAD 0, a HEALTHY 1", func(s *scene) {
			s.declare(PostToolUse, "", "a").Findings = []Finding{{Severity: LevelDead}}
			s.Declared[0].Line = 1
			s.declare(PostToolUse, "", "a")
			s.ran("a", bash, 10, 0, Healthy)
		}},
		{"a run disproves a rule", "a HEALTHY 1", func(s *scene) {
			d := s.declare(PostToolUse, "bash", "a")
			d.Findings, d.Since = []Finding{{Severity: LevelDead}}, second(1)
			s.ran("a", bash, 10, 0, Healthy)
		}},
		{"a space separates no names", "a PENDING 0", func(s *scene) { owed(s, PostToolUse, "Edit Bash"); s.fired(bash, 50) }},
		{"a command with a bracket", "a.sh BLOCKED 1", func(s *scene) { s.declare(PostToolUse, "", "a.sh '[x]: y'"); s.ran("a.sh '[x", bash, 10, 2, "") }},
		{"two hooks under one label", "a MUTE 2", func(s *scene) { s.ran("a", bash, 10, 0, Mute); s.ran("a", bash, 10, 0, Healthy) }},
		{"a nameless time-out with one candidate", "a TIMEOUT 1, b PENDING 0, c CANNOT-JUDGE 0, d HEALTHY 1", func(s *scene) {
			s.declare(PostToolUse, "", "a")
			s.declare(PostToolUse, "Edit", "b")
			s.declare(PostToolUse, "", "c").Async = true
			s.declare(PostToolUse, "", "d")
			s.ran("d", bash, 50, 0, Healthy)
			s.Ledger.Add("", ending(run(bash, 50, 0, ""), TimedOut))
		}},
		{"nameless results that arrive together", "(unnamed) FAILED 3", func(s *scene) {
			for i, exit := range []int{0, 1, 0} {
				s.Ledger.Add("", late(run(stop, 50+float64(i)/10, exit, Healthy)))
			}
		}},
		{"a nameless hook owes nothing", "(unnamed) CANNOT-JUDGE 2", func(s *scene) { s.ran("", bash, 10, 0, Healthy); s.ran("", bash, 50, 0, "") }},
		{"a nameless time-out with two", "(unnamed) TIMEOUT 1, a PENDING 0, b CANNOT-JUDGE 0", func(s *scene) {
			owed(s, PostToolUse, "")
			s.declare(PostToolUse, "", "b")
			s.Ledger.Add("", ending(run(bash, 50, 0, ""), TimedOut))
			s.fired(bash, 50)
		}},
	} {
		s := scene{Evidence{
			Ledger: &Ledger{First: second(1), Prompted: second(5)}, Home: "/h", Status: "idle", Started: second(0), Prompted: true,
			Gave: func(Declared) bool { return false }, Grace: 5 * time.Second, Now: second(100),
		}}
		c.set(&s)
		var got []string
		results, due := Assess(s.Evidence)
		if c.name == "within the grace" && !due.Equal(second(55)) {
			t.Errorf("the grace ends at %v", due)
		}
		for _, h := range results {
			if h.Disabled && h.Owes {
				t.Errorf("%s: it owes though it is turned off", c.name)
			}
			got = append(got, fmt.Sprint(h.Name, " ", h.Word, " ", len(h.Recent)))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestMerge(t *testing.T) {
	file := func(name string, disable *bool) Settings {
		return Settings{File: name, DisableAll: disable, Hooks: []Declared{{Label: name}}}
	}
	only := file("managed", nil)
	only.ManagedOnly = true
	for want, layers := range map[string]Layers{
		"managed: user:user local:user plugin:user":                 {[]Settings{file("user", new(true)), file("local", nil)}, file("managed", nil)},
		"managed: user: local: plugin:":                             {[]Settings{file("user", new(true)), file("local", new(false))}, file("managed", nil)},
		"managed:managed user:managed local:managed plugin:managed": {[]Settings{file("user", nil), file("local", new(false))}, file("managed", new(true))},
		"managed: plugin:managed":                                   {nil, only},
	} {
		var got []string
		for _, d := range layers.Merge([]Declared{{Label: "plugin"}}) {
			got = append(got, d.Label+":"+d.DisabledBy)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
