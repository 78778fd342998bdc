package model_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/token"
	"interlock/model/verdict"
)

func activeToken(path string) model.Token {
	return model.Token{Path: path, Folder: "/p", Grants: true, Verdict: token.Verdict{State: token.Active, Standing: 1}}
}

func TestEveryBlockIsWordedPlainlyAndHasAWayOut(t *testing.T) {
	jargon := regexp.MustCompile(`keeper|gate|latch|\bpad\b`)
	captures := []model.Capture{{}, {Status: gate.Status{Latched: true}}, {Keeper: model.Keeper{State: model.KeeperMute}}, {Keeper: model.Keeper{State: model.KeeperStarting}}}
	for _, cause := range []gate.Cause{
		gate.CauseLost, gate.CauseUnsaved, gate.CauseInactive, gate.CauseClosing, gate.CauseSleeping, gate.CauseNoDesktop,
		gate.CauseLockerFailed, gate.CauseNoBus, gate.CauseNoLogind, gate.CauseUnsupported,
	} {
		captures = append(captures, model.Capture{Status: gate.Status{LockCause: cause}})
	}
	distinct := map[string]bool{}
	for _, c := range captures {
		for _, b := range gate.Blocks() {
			c.BlockedBy = []gate.Block{b}
			words, wayOut := c.Explain(b)
			if jargon.MatchString(words) || wayOut == "" || c.Why() != words {
				t.Errorf("%s with %+v: %q, %q", b, c, words, wayOut)
			}
			distinct[words] = true
		}
	}
	if want := len(gate.Blocks()) + len(captures) - 1; len(distinct) != want {
		t.Errorf("%d cases have %d wordings", want, len(distinct))
	}
	if words, _ := new(model.Capture).Explain("newer"); words != "newer" || new(model.Capture).Why() != "" {
		t.Errorf("an unknown block is %q", words)
	}
}

func TestPushesNamesTheOneStepThatClosesTheRoutes(t *testing.T) {
	remote := &guard.Routes{{Route: guard.RemoteControl, State: guard.Open, Reason: "it is on"}}
	pad := &guard.Routes{{Route: guard.Pad, State: guard.Open, Reason: "it looks armed"}, {Route: guard.Peers, State: guard.Open}}
	const open = "Open to pushes by peers: of its settings."
	for _, c := range []struct {
		session  row
		sentence string
		remedy   model.Remedy
	}{
		{row{}, "It refuses pushes.", model.NoRemedy},
		{row{Inbound: &guard.Routes{}}, "Whether it can be pushed to is unknown.", model.NoRemedy},
		{row{Inbound: pad, PadArmed: true}, "Open to pushes by pad: it looks armed.", model.ByDisarming},
		{row{Inbound: remote, Guard: guard.On}, "Open to pushes by remote-control: it is on.", model.NoRemedy},
		{row{Inbound: peers(guard.Open), Armed: true}, open, model.ByDisarming},
		{row{Inbound: peers(guard.Open), Guard: guard.On}, open, model.ByDisarming},
		{row{Inbound: peers(guard.Open), Guard: guard.Off, GuardInstallable: true}, open, model.ByInstallingGuard},
		{row{Inbound: peers(guard.Open), Guard: guard.Off, GuardReason: "it is bare"}, open + " The guard is off: it is bare.", model.NoRemedy},
		{row{Inbound: peers(guard.Unknown), Guard: guard.Unheard}, "May be open to pushes by peers: of its settings.", model.NoRemedy},
	} {
		s := live(c.session)
		sentence, remedy := s.Pushes()
		plain, same := s.PushesInPlainWords()
		if sentence != c.sentence || remedy != c.remedy || same != remedy || strings.Contains(plain, " by ") {
			t.Errorf("got %q and %q with remedy %d, want %q with %d", sentence, plain, remedy, c.sentence, c.remedy)
		}
	}
}

func TestSessionsThatAreOpenAlikeShareOneNote(t *testing.T) {
	open := func(name string) row {
		return live(row{Name: name, Inbound: peers(guard.Open), Guard: guard.Off, GuardInstallable: true})
	}
	notes := model.OpenRoutes([]row{open("a"), live(row{}), open("b")})
	if len(notes) != 1 || notes[0] != "a, b: Open to pushes by peers: of its settings. `interlock guard install` closes that." {
		t.Errorf("got %q", notes)
	}
}

func TestTheGuardsEffectNamesWhomItWouldCutOff(t *testing.T) {
	sessions := []row{live(row{Consent: consent.Off, Inbound: &guard.Routes{{Route: guard.Monitors, Senders: []string{"ci"}}}})}
	if got := model.GuardEffect(false, sessions); !strings.Contains(got, "that is not armed then") || !strings.HasSuffix(got, "the monitors of web (ci).") {
		t.Errorf("got %q", got)
	}
	if got := model.GuardEffect(true, sessions); !strings.Contains(got, "that is disarmed then") || strings.Contains(got, "(ci)") {
		t.Errorf("where unarmed sessions take pushes, got %q", got)
	}
}

func TestWhySaysHowASessionCameByItsConsent(t *testing.T) {
	for reason, want := range map[consent.Reason]string{
		consent.ArmFile:        "web began after its directory was armed",
		consent.AutoArmed:      "web is armed by ~/.pad.toml",
		consent.AutoArmOverdue: "Whether web is armed is unknown: ~/.pad.toml does not answer.",
		consent.BadFile:        "unreadable: it is 100% empty.",
		consent.StaleFile:      "stale: its process is gone.",
		"newer":                "web is not armed (newer).",
	} {
		s := row{Name: "web", Reason: reason, ArmedEarlier: true, AutoArmFile: "/home/u/.pad.toml", Fault: "it is 100% empty", OwnerReason: consent.ProcessGone}
		if got := s.Why("/home/u"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q", reason, got)
		}
	}
}

func TestAResultIsGoodOnlyIfItHasOutcomesAndAllAreGood(t *testing.T) {
	var res model.Result
	empty := res.OK()
	res.Add(model.Unchanged.Because("same", "it is %s", "so\nalready").On("a\n", "b"))
	res.Warn("mind %s", "this\n")
	if empty || !res.OK() || res.Outcomes[0].Message != "it is so already" || res.Outcomes[0].Target != "a " || res.Warnings[0] != "mind this " {
		t.Errorf("got %+v", res)
	}
	res.Add(model.Failed.Because(model.CodeUnknown, "no reply"))
	if res.OK() || res.Outcomes[0].Unanswered() || !res.Outcomes[1].Unanswered() {
		t.Errorf("got %+v", res)
	}
}

func TestAnAckEndsWhenTheProblemChangesOrItsTimeIsUpOrTheClockGoesBack(t *testing.T) {
	first, reworded, changed := model.StaleFile.New("a", "old", "v1"), model.StaleFile.New("a", "new", "v1"), model.StaleFile.New("a", "old", "v2")
	if first.Target() != reworded.Target() || first.Target() == changed.Target() {
		t.Error("a problem does not go by its evidence")
	}
	ack := model.Ack{At: time.Unix(10, 0), Until: time.Unix(20, 0)}
	for now, want := range map[int64]bool{9: true, 10: false, 19: false, 20: true} {
		if ack.Expired(time.Unix(now, 0)) != want || (model.Ack{At: ack.At}).Expired(time.Unix(now, 0)) {
			t.Errorf("at %d it is wrong", now)
		}
	}
}

func TestAHooksFailuresFoldIntoOneProblem(t *testing.T) {
	for want, h := range map[string]model.Hook{
		"hook-failing:Stop:lint":    {Verdict: verdict.Failed},
		"hook-dead:Stop:lint:1f":    {Verdict: verdict.Dead, ID: "1f"},
		"bad-hook-settings:/s.json": {Verdict: verdict.Dead, File: "/s.json", Findings: []verdict.Finding{{Code: verdict.CodeFileIgnored}}},
	} {
		h.Event, h.Name = "Stop", "lint"
		quiet := model.Hook{Verdict: verdict.Pending}
		if h.ProblemID() != want || h.Quiet() || h.Urgency() <= quiet.Urgency() {
			t.Errorf("got %q with urgency %d, want %q", h.ProblemID(), h.Urgency(), want)
		}
	}
}

func TestTokensAreCountedAndDescribedApprovalByApproval(t *testing.T) {
	approvals := activeToken("/p/approvals.json")
	approvals.Standing, approvals.Pending, approvals.Expired, approvals.Entries = 3, 1, 4, make([]token.Entry, 7)
	s := model.Snapshot{Tokens: []model.Token{activeToken("/p/a.json"), approvals, {Verdict: token.Verdict{State: token.Active}}}}
	if s.ActiveTokens() != 4 || len(s.TokensByFolder()["/p"]) != 2 || approvals.Detail() != "2 approved, 1 pending, 4 expired" || s.Tokens[2].Detail() != "grants nothing" {
		t.Errorf("got %d active, and %q", s.ActiveTokens(), approvals.Detail())
	}
	if got := (&model.TokenFolder{Protected: true, Mode: "1755"}).Protection(); got != "protected (root, 1755), claims nothing" {
		t.Errorf("got %q", got)
	}
}

func TestAKeeperLacksOnlyTheSettingsAndFoldersThatItIgnores(t *testing.T) {
	keeper := &model.Setup{ConfigFile: "/a", ConfigDigest: "1", Folders: []string{"/x"}}
	if missing := keeper.Lacks(model.Setup{ConfigFile: "/b", ConfigDigest: "1", Folders: []string{"/x"}}); len(missing) != 0 {
		t.Errorf("with the same settings it lacks %q", missing)
	}
	if missing := keeper.Lacks(model.Setup{ConfigFile: "/b", ConfigDigest: "2", Folders: []string{"/y"}}); len(missing) != 2 {
		t.Errorf("with other settings it lacks %q", missing)
	}
}
