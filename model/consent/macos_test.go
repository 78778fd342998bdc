package consent

import (
	"testing"
	"time"
)

func TestAStartThatIsADateIdentifiesAProcess(t *testing.T) {
	p := Process{Life: LifeRunning, StartedAt: time.Date(2026, 3, 5, 9, 4, 7, 0, time.UTC).Unix()}
	for start, want := range map[string]Reason{
		"Thu Mar  5 09:04:07 2026":     Running,
		"Thu Mar  5 09:04:07 2026    ": Running,
		"Thu Mar  5 14:49:07 2026":     Running, // in Nepal
		"Thu Mar  5 09:04:08 2026":     PIDReused,
		"Wed Mar  4 09:04:07 2026":     PIDReused,
		"jeu.  5 mars 09:04:07 2026":   ProcHidden,
	} {
		if got := JudgeProcess(p, start); got != want {
			t.Errorf("%q gave %s, want %s", start, got, want)
		}
	}
}
