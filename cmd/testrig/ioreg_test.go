package testrig

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"interlock/model/gate"
	"interlock/sources/ioreg"
	"interlock/sources/sensor"
)

func TestEachAnswerOfIORegIsAReadingOrItsFailure(t *testing.T) {
	program, us, other := NewIOReg(t), os.Getuid(), os.Getuid()+501
	t.Setenv("PATH", program.Dir)
	unlocked := MacConsole(false, MacLogin{us, true, false})
	for _, c := range []struct{ about, answer, want string }{
		{"unlocked", unlocked, "in front"},
		{"locked", MacConsole(true, MacLogin{us, true, true}), "locked in front"},
		{"locked, by our entry alone", MacConsole(false, MacLogin{us, true, true}), "locked in front"},
		{"locked, by the console alone", MacConsole(true, MacLogin{us, true, false}), "locked in front"},
		{"another user in front", MacConsole(false, MacLogin{other, true, false}, MacLogin{us, false, false}), ""},
		{"the same, with our screen locked", MacConsole(false, MacLogin{us, false, true}, MacLogin{other, true, false}), "locked"},
		{"the login window", MacConsole(true, MacLogin{other, true, false}), "wrong-session no-desktop"},
		{"nobody", MacConsole(false), "wrong-session no-desktop"},
		{"cut short", unlocked[:len(unlocked)/2], "malformed"},
		{"without its end", strings.TrimSuffix(unlocked, "</plist>\n"), "malformed"},
		{"without the key", strings.Replace(unlocked, "IOConsoleLocked", "Other", 1), "malformed"},
		{"another type", strings.Replace(unlocked, "<false/>", "<string>No</string>", 1), "malformed"},
		{"huge", strings.Repeat(" ", 5<<20) + unlocked, "malformed"},
		{"empty", "", "malformed"},
		{"hung", "hang", "timeout"},
		{"missing", "", "unavailable"},
	} {
		if program.Says("console", c.answer); c.about == "missing" {
			t.Setenv("PATH", t.TempDir())
		}
		got := "nothing"
		ioreg.LockSensor(sensor.Keeper{Emit: func(e gate.Event) {
			switch e := e.(type) {
			case gate.TrialReading:
				got = map[bool]string{true: "locked "}[e.Locked] + map[bool]string{true: "in front"}[e.Active]
			case gate.LogindFailed:
				got = string(e.Failure) + " " + string(e.Cause)
			}
		}}).Read(t.Context(), sensor.Request{})
		// On a busy machine, any answer may take too long.
		if got = strings.TrimSpace(got); got != c.want && (got != "timeout" || c.about != "huge") && (runtime.GOOS != "darwin" || c.about != "missing") {
			t.Errorf("%s: got %q, want %q", c.about, got, c.want)
		}
	}
}

func TestTheIdleTimeIsInNanoseconds(t *testing.T) {
	program := NewIOReg(t)
	t.Setenv("PATH", program.Dir)
	for answer, want := range map[string]time.Duration{
		HIDSystem("90000000000"): 90 * time.Second, HIDSystem("18446744073709551615"): 0, HIDSystem("-5"): 0, HIDSystem("soon"): 0, propertyList("<array/>"): 0, "": 0,
	} {
		program.Says("idle", answer)
		if got, err := ioreg.IdleFor(t.Context()); got != want || (err == nil) != (want > 0) {
			t.Errorf("got %v and %v for %s", got, err, answer)
		}
	}
}
