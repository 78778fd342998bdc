package core_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/guard"
)

// oracle knows what is really so in one session, whatever the guard has forgotten.
type oracle struct {
	*talk
	random *rand.Rand
	story  []string
	// seen counts the cases that the stories have reached.
	seen map[string]int

	armed, halted, lockedDown bool
	// pushers have spoken since the person last began a turn. allowedUntil has an entry for each that is allowed.
	pushers      map[string]bool
	allowedUntil map[string]time.Time
	// used counts the calls that have run unstepped since the person typed or resumed. countIsLost is
	// set if the guard's memory has been lost since then.
	used        int
	countIsLost bool
	// mayCountMore is set once a call has been refused, since that may have been counted too.
	mayCountMore bool
	// answer is the one that counts for the call that waits.
	answer model.Verb
}

func (o *oracle) do(verb model.Verb) bool { return o.core().Do(on(verb, "web")).OK() }

func (o *oracle) push(sender, text string) {
	speech := from(guard.Peers, sender)
	speech.MidTurn = o.random.IntN(2) == 0
	if !o.say(speech, text).Refuse {
		o.pushers[sender] = true
	}
}

func (o *oracle) happen(event string) {
	o.story = append(o.story, event)
	switch event {
	case "type":
		clear(o.pushers)
		o.used, o.countIsLost, o.mayCountMore = 0, o.memoryErr != nil, false
		if o.say(typedSpeech, []string{"hello", "push"}[o.random.IntN(2)]).Refuse {
			o.t.Fatalf("a typed prompt was refused after %v", o.story)
		}
	case "push":
		o.push("api", "push")
	case "script":
		o.push("script", "plain")
	case "own work":
		o.say(guard.Speech{Kind: guard.OwnWork}, "notice")
	case "arm":
		o.armed = o.do(model.Arm) || o.armed
	case "disarm":
		o.armed = !o.do(model.Disarm) && o.armed
		clear(o.allowedUntil)
	case "allow":
		sender, lasts := []string{"api", "script"}[o.random.IntN(2)], time.Duration(30+o.random.IntN(5)*60)*time.Second
		if o.core().Do(allowing(guard.Allowance{From: []string{sender}}, lasts)).OK() {
			o.allowedUntil[sender] = time.Now().Add(lasts)
		}
	case "time":
		time.Sleep(2 * time.Minute)
	case "halt":
		o.do(model.Halt)
		o.halted = true
	case "resume":
		if o.do(model.Unhalt) {
			o.halted, o.used = false, 0
		}
	case "step", "deny":
		if o.do(model.Verb(event)) {
			o.answer = model.Verb(event)
		}
	case "lockdown":
		o.do(model.Lockdown)
		o.lockedDown, o.armed = true, false
		clear(o.allowedUntil)
	case "release":
		o.do(model.ReleaseLockdown)
		o.lockedDown = false
	case "crash":
		clear(o.memories)
		o.countIsLost = true
	case "full disk":
		o.memoryErr = []error{nil, nil, errors.New("no space left")}[o.random.IntN(3)]
		o.countIsLost = o.countIsLost || o.memoryErr != nil
	}
}

// whileHeld lets the operator act while a call waits.
func (o *oracle) whileHeld() {
	if !o.halted && !o.lockedDown {
		if limit := o.config.Limits.Calls; limit == 0 || (o.used < limit && !o.countIsLost && !o.mayCountMore) {
			o.t.Fatalf("a call was held for no reason after %v", o.story)
		}
		o.halted = true
		o.seen["limit"]++
	}
	o.halted = o.halted || len(o.halts) > 0
	if o.answer == model.Step { // A lockdown has overtaken it.
		o.answer = ""
	}
	for _, event := range []string{"step", "deny", "lockdown", "release", "arm", "allow", "disarm", "resume"} {
		if o.random.IntN(map[bool]int{true: 10, false: 3}[event == "lockdown"]) == 0 {
			o.happen(event)
		}
	}
}

func (o *oracle) checkCall() {
	o.answer = ""
	answer := o.call()
	o.story = append(o.story, "call")
	isStepped := o.answer == model.Step && o.halted
	isRefusedPusher := func(sender string) bool { return !o.armed && !time.Now().Before(o.allowedUntil[sender]) }
	may := !o.lockedDown && (!o.halted || isStepped) && o.answer != model.Deny && !slices.ContainsFunc(slices.Collect(maps.Keys(o.pushers)), isRefusedPusher)
	runs := answer == guard.Answer{}
	if runs != may || answer.TurnGoesOn != (o.answer == model.Deny) {
		o.t.Fatalf("got %+v after %v", answer, o.story)
	}
	if runs && !isStepped {
		o.used++
	}
	if limit := o.config.Limits.Calls; limit > 0 && o.used > limit && !o.countIsLost {
		o.t.Fatalf("%d calls have run after %v", o.used, o.story)
	}
	o.mayCountMore = o.mayCountMore || !runs
	for what, isSo := range map[string]bool{
		"step": runs && isStepped, "denial": answer.TurnGoesOn, "allowance": runs && !o.armed && len(o.pushers) > 0,
		"expiry": !o.armed && !o.halted && len(o.pushers) == 1 && o.pushers["api"] && !o.allowedUntil["api"].IsZero() && !runs,
	} {
		if isSo {
			o.seen[what]++
		}
	}
}

func TestNoToolRunsWithoutLeaveAndNoneThatHasLeaveIsRefused(t *testing.T) {
	events := []string{
		"type", "type", "push", "push", "script", "own work", "arm", "disarm", "allow", "allow", "allow", "time", "halt", "resume", "resume",
		"step", "deny", "lockdown", "release", "release", "release", "crash", "full disk",
	}
	seen := map[string]int{}
	for seed := range uint64(120) {
		withGuard(t, func(g *guarded) {
			o := &oracle{talk: g.talk("web"), random: rand.New(rand.NewPCG(seed, 20)), pushers: map[string]bool{}, allowedUntil: map[string]time.Time{}, seen: seen}
			g.config.Limits.Calls, o.meanwhile = int(seed%2)*3, o.whileHeld
			o.happen("type")
			for range 40 {
				o.happen(events[o.random.IntN(len(events))])
				if o.random.IntN(3) > 0 {
					o.checkCall()
				}
			}
		})
	}
	for _, what := range []string{"step", "denial", "limit", "allowance", "expiry"} {
		if seen[what] < 3 {
			t.Errorf("the stories have too little of one kind to prove anything: %v", seen)
		}
	}
}
