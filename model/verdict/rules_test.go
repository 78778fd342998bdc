package verdict

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestResultsFollowTheAgentsRules(t *testing.T) {
	bash, start := Topic{PostToolUse, "Bash"}, Topic{SessionStart, "startup"}
	recording := HookRules{RecordedBy: "Toy", UnrecordedEvents: "Bell", NoStderrEvents: Stop, Exit2Blocks: true, UnblockableEvents: Stop, CancelSignal: "SIGINT"}
	silent := func(topic Topic) func(*scene) {
		return func(s *scene) { s.declare(topic.Event, "", "a"); s.fired(topic, 50) }
	}
	exit2 := func(topic Topic) func(*scene) { return func(s *scene) { s.ran("a", topic, 50, 2, "") } }
	stored := func(r Run) func(*scene) {
		r.Topic, r.At = bash, second(50)
		return func(s *scene) { s.declare(r.Event, "", wrap+"a").Timeout = 10 * time.Second; s.recorded("a", r) }
	}
	refuses, ignored := Effect{Known: true, Refuses: true}, Effect{Known: true, Ignored: "in vain"}
	for _, c := range []struct {
		name  string
		rules *HookRules
		set   func(*scene)
		want  string
	}{
		{"no rule says that runs are recorded", &HookRules{}, silent(bash), "PENDING its agent is not known to record hooks"},
		{"no rule says that a start leaves a sign", &HookRules{}, func(s *scene) { s.declare(SessionStart, "", wrap+"a") }, "PENDING it has not run yet"},
		{"no rule says that exit 2 blocks", &HookRules{}, exit2(bash), "FAILED exit 2"},
		{"the wrapper records under any agent", &HookRules{}, func(s *scene) { s.declare(Stop, "", wrap+"a"); s.fired(Topic{Event: Stop}, 50) }, "MISSING"},
		{"the agent's own reason", &HookRules{Unrecorded: "it keeps none"}, silent(bash), "PENDING it keeps none"},
		{"edited since it was loaded", &HookRules{Loaded: second(0)}, func(s *scene) { s.declare(Stop, "", "a").Since = second(9) }, "PENDING its file has changed"},

		{"silence is recorded", &recording, silent(bash), "MISSING"},
		{"stderr is not", &recording, silent(Topic{Event: Stop}), "PENDING Toy does not record a report on stderr at Stop"},
		{"nor is a resume", &recording, silent(Topic{SessionStart, "resume"}), "PENDING on a resume Toy"},
		{"nor this event", &recording, func(s *scene) { s.declare("Bell", "", "a") }, "PENDING Toy records no Bell hooks"},
		{"a refusal", &recording, exit2(start), "BLOCKED"},
		{"nothing to refuse", &recording, exit2(Topic{Event: Stop}), "FAILED exit 2, though Stop cannot be blocked"},
		{"its signal to cancel", &recording, stored(Run{Ending: Signalled, Signal: "SIGINT"}), "CANNOT-JUDGE it was cancelled"},
		{"another signal", &recording, stored(Run{Ending: Signalled, Signal: "SIGTERM"}), "FAILED ended by SIGTERM"},

		{"a denial", &HookRules{}, stored(Run{Ending: Exited, Effect: refuses, Complaint: "no"}), "BLOCKED denied: no"},
		{"exit 2 that refuses", &HookRules{}, stored(Run{Ending: Exited, Exit: 2, Effect: refuses}), "BLOCKED exit 2"},
		{"a crash that refuses", &HookRules{}, stored(Run{Ending: Exited, Exit: 127, Effect: refuses}), "FAILED exit 127, which the agent took"},
		{"an ignored answer", &HookRules{}, stored(Run{Ending: Exited, Effect: ignored}), "FAILED in vain"},
		{"an ignored exit 2", &HookRules{}, stored(Run{Ending: Exited, Exit: 2, Effect: ignored}), "FAILED exit 2, in vain"},
		{"exit 2 with no effect", &recording, stored(Run{Ending: Exited, Exit: 2, Effect: Effect{Known: true}}), "FAILED exit 2"},
		{"it outlived its time-out", &HookRules{}, stored(Run{Ending: Exited, Duration: 11 * time.Second, Effect: Effect{Known: true}}), "TIMEOUT"},
		{"killed at its time-out", &HookRules{}, stored(Run{Ending: Lost, Duration: 9500 * time.Millisecond}), "TIMEOUT"},
		{"killed earlier", &HookRules{}, stored(Run{Ending: Lost, Duration: time.Second}), "MISSING"},
		{"killed by an interruption", &HookRules{Interruptions: []time.Time{second(50.2)}}, stored(Run{Ending: Lost, Duration: time.Second}), "CANNOT-JUDGE"},

		{"an earlier release's refusal", &HookRules{}, stored(Run{Ending: Exited, Exit: 2}), "BLOCKED"},
		{"an earlier release's cancelled run", &HookRules{}, stored(Run{Ending: Signalled, Signal: "SIGTERM"}), "CANNOT-JUDGE"},
		{"a released caller", nil, func(s *scene) { s.declare(SessionEnd, "", "a") }, "PENDING Claude Code records no SessionEnd hooks"},
		{"a released caller's habits", nil, func(s *scene) { silent(bash)(s); s.Habits = Habits{Unrecorded: "it keeps none"} }, "PENDING it keeps none"},
	} {
		s := scene{Evidence{
			Rules: c.rules, Ledger: &Ledger{First: second(1), Prompted: second(5)}, Status: "idle", Started: second(0), Prompted: true,
			Owe: []string{"a"}, Gave: func(Declared) bool { return false }, Now: second(1000),
		}}
		c.set(&s)
		if got, _ := Assess(s.Evidence); len(got) != 1 || !strings.HasPrefix(string(got[0].Word)+" "+got[0].Reason, c.want) {
			t.Errorf("%s: got %+v, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyEnabledPluginsGiveHooks(t *testing.T) {
	layers := Layers{
		Own:     []Settings{{Plugins: map[string]bool{"off": true, "own": true, "gone": true}, Modified: second(5)}, {Plugins: map[string]bool{"off": false}}},
		Managed: Settings{Plugins: map[string]bool{"forced": true}},
	}
	installed := func() map[string][]Install {
		return map[string][]Install{"off": {{Root: "/off"}}, "forced": {{"/other", "/q"}, {Root: "/forced"}}, "own": {{Root: "/general"}, {"/own", "/p"}}}
	}
	got := layers.PluginHooks("/p", installed, func(string) Settings { return Settings{Hooks: []Declared{{}}} })
	if len(got) != 2 || got[0].PluginRoot != "/forced" || !got[0].Enforced || got[1].PluginRoot != "/own" || got[1].Enforced || !got[1].Since.Equal(second(5)) {
		t.Errorf("got %+v", got)
	}
}

func TestSinceLeavesTheLedgerAlone(t *testing.T) {
	s, stop := scene{Evidence{Ledger: &Ledger{}}}, Topic{Event: Stop}
	s.ran("a", stop, 10, 0, Healthy)
	s.ran("a", stop, 20, 0, Healthy)
	later, key := s.Ledger.Since(second(15)), Key{Stop, "a"}
	if later.Ran(key, "10") || !later.Ran(key, "20") || len(later.Firings[stop]) != 1 {
		t.Errorf("the copy is %+v", later)
	}
	if !s.Ledger.Ran(key, "10") || !s.Ledger.Firings[stop][0].At.Equal(second(10)) {
		t.Errorf("the original is %+v", s.Ledger)
	}
}

func TestALedgerSaysWhenItIsFull(t *testing.T) {
	var l Ledger
	for i := range MaxHooks + 1 {
		l.Add(strings.Repeat("a", i), Run{})
	}
	if len(l.Series) != MaxHooks || l.Fault == "" {
		t.Errorf("it has %d hooks and the fault %q", len(l.Series), l.Fault)
	}
}

func TestAMatcherThatCannotBeReadNeitherMatchesNorExcludes(t *testing.T) {
	var got [][2]bool
	for _, m := range []Matcher{ListMatcher("x", "Bash"), ListMatcher("Bas", "Bas"), PatternMatcher("as"), PatternMatcher("(?!x)")} {
		got = append(got, [2]bool{m.Matches("Bash"), m.Excludes("Bash")})
	}
	if want := [][2]bool{{true, false}, {false, true}, {true, false}, {false, false}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
