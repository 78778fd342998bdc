package audit

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"testing"

	"interlock/model"
)

func entry(target string) []model.Entry { return []model.Entry{{Version: 1, Target: target}} }

func TestConcurrentWritersLoseNothingAcrossARotation(t *testing.T) {
	log := Log{t.TempDir()}
	const writers, each = 16, 80
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				if err := log.Append(entry(fmt.Sprint(w, " ", i, strings.Repeat(".", 1000)))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	entries, err := log.Tail(math.MaxInt)
	seen := map[string]bool{}
	for _, e := range entries {
		seen[e.Target] = true
	}
	if _, rotated := os.Stat(log.Path() + ".1"); err != nil || rotated != nil || len(seen) != writers*each {
		t.Errorf("%d different entries; %v; %v", len(seen), err, rotated)
	}
}

func TestTheLogIsBounded(t *testing.T) {
	log := Log{t.TempDir()}
	for i := range 50 {
		if err := log.Append(entry(fmt.Sprint(i, strings.Repeat(".", 100_000)))); err != nil {
			t.Fatal(err)
		}
	}
	if entries, _ := log.Tail(math.MaxInt); len(entries) > 22 || !strings.HasPrefix(entries[len(entries)-1].Target, "49.") {
		t.Errorf("%d entries are kept", len(entries))
	}
}

func TestATornLineCostsOnlyItself(t *testing.T) {
	log := Log{t.TempDir()}
	if err := os.WriteFile(log.Path(), []byte(`{"v":1,"target":"a\u001b"}`+"\r\n"+`{"v":1,"tar`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := log.Append(entry("b")); err != nil {
		t.Fatal(err)
	}
	if entries, _ := log.Tail(5); len(entries) != 2 || entries[0].Target != "a\ufffd" || entries[1].Target != "b" {
		t.Errorf("got %+v", entries)
	}
}
