package guard

import (
	"testing"

	"interlock/model/consent"
)

func TestTheGuardsTable(t *testing.T) {
	takes := [3]Decision{Run, Run, Run}
	refuses := [3]Decision{Run, Refuse, Ask}
	for standing, want := range map[Standing][3]Decision{
		{}:                            refuses,
		{Consent: consent.Armed}:      takes,
		{Consent: consent.Auto}:       takes,
		{Consent: consent.Off}:        refuses,
		{Consent: consent.Undecided}:  refuses,
		{Consent: consent.Disarmed}:   refuses,
		{Consent: consent.Unreadable}: refuses,

		{Consent: consent.Armed, Lockdown: true}:                   refuses,
		{AllowUnarmed: true}:                                       refuses,
		{Consent: consent.Off, AllowUnarmed: true}:                 takes,
		{Consent: consent.Undecided, AllowUnarmed: true}:           takes,
		{Consent: consent.Disarmed, AllowUnarmed: true}:            refuses,
		{Consent: consent.Unreadable, AllowUnarmed: true}:          refuses,
		{Consent: consent.Off, AllowUnarmed: true, Lockdown: true}: refuses,
	} {
		got := [3]Decision{Decide(Person, standing, false), Decide(Pusher, standing, false), Decide(Untold, standing, false)}
		if got != want {
			t.Errorf("%+v: got %v, want %v", standing, got, want)
		}
		if Decide(Untold, standing, true) != Run || Decide(Pusher, standing, true) != want[1] {
			t.Errorf("%+v: a yes must cover a doubt, and no push", standing)
		}
	}
}

func TestWhoHasSpokenSinceThePersonLastTyped(t *testing.T) {
	push := Push{Route: Peers}
	speeches := map[rune]Speech{
		'T': {Kind: Typed}, 't': {Kind: Typed, MidTurn: true}, 'P': {Kind: Pushed, Push: push},
		'o': {Kind: OwnWork}, '?': {Kind: UnknownOrigin}, '.': {Kind: Reply},
	}
	for story, want := range map[string]Speaker{
		"": Untold, ".": Untold, "T.": Person, "o": Person, "T.o.t": Person, "PT": Person, "T.P.t": Person, "?.T": Person,
		"T.P": Pusher, "T.P.o": Pusher, "T.Pt": Pusher, "T.tP": Pusher, "T.P.?": Pusher, "T.?.o": Untold, "T.?t": Untold,
	} {
		var turn Turn
		for _, letter := range story {
			turn.Hear(speeches[letter])
		}
		if got := turn.Speaker(); got != want {
			t.Errorf("%q: got %v, want %v", story, got, want)
		}
	}
}

func TestOnlyAGuardThatIsOnClosesARoute(t *testing.T) {
	for status, want := range map[Status]RouteState{On: Closed, Unheard: Unknown, Off: Open, Broken: Open, "": Open} {
		peers, remote := Route{Route: Peers, State: Open}, Route{Route: RemoteControl, State: Open}
		if got := peers.Guarded(status, Standing{}).State; got != want {
			t.Errorf("%q: got %q, want %q", status, got, want)
		}
		if peers.Guarded(status, Standing{Consent: consent.Armed}).State != Open || remote.Guarded(status, Standing{}).State != Open {
			t.Errorf("%q closes an armed session's route, or Remote Control", status)
		}
	}
	for _, routes := range []Routes{nil, {{State: Closed}, {State: "new"}}, {{State: Closed}, {State: Asks}}} {
		if worst, _ := routes.Worst(); worst == Closed {
			t.Errorf("%v counts as refusing pushes", routes)
		}
	}
}

func TestAHaltIsPendingUntilThereIsEvidenceOfRest(t *testing.T) {
	for status, want := range map[Status][3]HaltState{
		On: {Pending, Halted, Halted}, Unheard: {Pending, Halted, Pending}, Off: {Pending, Pending, Pending}, Broken: {Pending, Pending, Pending},
	} {
		if got := [3]HaltState{JudgeHalt(status, false, false), JudgeHalt(status, true, false), JudgeHalt(status, false, true)}; got != want {
			t.Errorf("%q: got %v, want %v", status, got, want)
		}
	}
}

func TestAnAgentThatCannotAskRefusesInDoubtOnlyAfterANo(t *testing.T) {
	for standing, want := range map[Standing][3]Decision{ // by Pusher, Untold and Person
		{Consent: consent.Armed}:                        {Run, Run, Run},
		{Consent: consent.Off}:                          {Refuse, Run, Run},
		{Consent: consent.Undecided}:                    {Refuse, Run, Run},
		{Consent: consent.Disarmed, AllowUnarmed: true}: {Refuse, Refuse, Run},
		{Consent: consent.Unreadable}:                   {Refuse, Refuse, Run},
		{Consent: consent.Armed, Lockdown: true}:        {Refuse, Refuse, Run},
		{}:                                              {Refuse, Refuse, Run},
	} {
		for speaker, decision := range want {
			if got := DecideUnasked(Speaker(speaker), standing); got != decision {
				t.Errorf("%+v, speaker %d: got %d, want %d", standing, speaker, got, decision)
			}
		}
	}
}

func TestWhoHasGivenAPromptThatNoTranscriptRecords(t *testing.T) {
	own, monitor := Speech{Kind: OwnWork}, Speech{Kind: Pushed, Push: Push{Route: Monitors}}
	for _, tc := range []struct {
		source PromptSource
		clues  PromptClues
		want   SpeechKind
	}{
		{OnePrompt, PromptClues{First: true}, Typed},
		{OnePrompt, PromptClues{First: true, ByText: monitor}, Typed},
		{OnePrompt, PromptClues{First: true, GuardCameLate: true}, UnknownOrigin},
		{OnePrompt, PromptClues{}, Pushed},
		{OnePrompt, PromptClues{ByText: own}, OwnWork},
		{PromptStream, PromptClues{First: true}, UnknownOrigin},
		{PromptStream, PromptClues{ByText: own}, OwnWork},
		{PromptStream, PromptClues{ByText: monitor}, Pushed},
		{Keyboard, PromptClues{First: true}, UnknownOrigin},
		{Keyboard, PromptClues{JustTyped: true, ByText: monitor}, Typed},
		{Keyboard, PromptClues{ByText: monitor}, Pushed},
	} {
		if got := tc.source.Speech(tc.clues); got.Kind != tc.want || (got.Kind == Pushed) != (got.Push.Route != "") {
			t.Errorf("%q with %+v: got %+v", tc.source, tc.clues, got)
		}
	}
}

func TestAnEarlierPromptDoesNotVouchForALostOne(t *testing.T) {
	for name, tc := range map[string]struct {
		turn                          string
		due                           int
		unheard, unannounced, gap, ok bool
	}{
		"all is on record":                    {turn: "typed", due: 1, ok: true},
		"a gap where no message is missing":   {turn: "typed", due: 1, gap: true, ok: true},
		"a prompt that still waits":           {turn: "typed", due: 2, ok: true},
		"a call without a turn":               {due: 1, ok: true},
		"a turn without a record":             {turn: "pushed", due: 1},
		"a prompt in a gap":                   {turn: "typed", due: 2, gap: true},
		"a gap where teammates write":         {turn: "typed", due: 1, unannounced: true, gap: true},
		"a gap while the guard had no memory": {turn: "typed", unheard: true, gap: true},
	} {
		m := Memory{Reading: Reading{Turn: Turn{Known: true}, SeenTurnID: "typed", Messages: 1, Offset: 9}, MessagesDue: tc.due}
		if !tc.unheard {
			m.PromptHeardAt = 1
		}
		for range 2 { // A second call must add no doubt, or the person's yes would not cover it.
			m.DoubtLostRecords(tc.turn, tc.unannounced, func(r *Reading) bool { return tc.gap && r.WholeUpTo < r.Offset })
		}
		if (m.Turn.Speaker() == Person) != tc.ok || m.Turn.Doubts > 1 {
			t.Errorf("%s: got %+v", name, m.Turn)
		}
	}
}
