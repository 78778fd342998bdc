package arms

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"interlock/model/consent"
)

var key = consent.KeyOf("", "/repo")

func record(armed bool) consent.Record {
	return consent.Record{Armed: armed, Disarmed: !armed, PID: 1, Cwd: "/repo", StartedAt: "2030-01-01T12:00:00Z"}
}

// padWrites writes as pad does: by rename, under no lock.
func padWrites(t *testing.T, s Store, rec consent.Record) {
	temp := filepath.Join(s.Dir, ".arm-pad.tmp")
	if err := errors.Join(os.WriteFile(temp, encode(rec), 0o600), os.Rename(temp, s.Path(key))); err != nil {
		t.Error(err)
	}
}

func TestKeyIsPads(t *testing.T) {
	// The first 16 digits of the SHA-256 of "abc".
	if got := consent.KeyOf("abc", "/ignored") + consent.KeyOf("", "abc"); got != "sess-ba7816bf8f01cfearepo-ba7816bf8f01cfea" {
		t.Error(got)
	}
}

func TestNoWriteThatSawAnOlderFileUndoesPadsDisarm(t *testing.T) {
	booted := record(true)
	booted.Booted = true
	for name, write := range map[string]func(Store, consent.File) error{
		"Remove":  func(s Store, seen consent.File) error { return s.Remove(key, seen) },
		"Amend":   func(s Store, seen consent.File) error { return s.Amend(key, seen, booted) },
		"Replace": func(s Store, seen consent.File) error { return s.Replace(key, seen, booted) },
	} {
		t.Run(name, func(t *testing.T) {
			s := Store{t.TempDir()}
			padWrites(t, s, record(true))
			seen := s.Read(key)
			padWrites(t, s, record(false))
			if err := write(s, seen); !errors.Is(err, consent.ErrChanged) || !s.Read(key).Record.Disarmed {
				t.Fatalf("after a disarm: %v, leaving %+v", err, s.Read(key))
			}
			if name == "Replace" {
				return // an arm that races a disarm may rightly come second
			}
			for round := range 300 {
				padWrites(t, s, record(true))
				seen := s.Read(key)
				var rivals sync.WaitGroup
				rivals.Go(func() { _ = write(s, seen) })
				for range round % 8 { // shifts the disarm across the rival's steps
					s.Read(key)
				}
				padWrites(t, s, record(false))
				if got := s.Read(key); !got.Record.Disarmed {
					t.Fatalf("round %d: during the race a reader saw %+v", round, got)
				}
				rivals.Wait()
				if data, _ := os.ReadFile(s.Path(key)); !parse(data, key).Record.Disarmed {
					t.Fatalf("round %d: the disarm was lost, leaving %q", round, data)
				}
			}
		})
	}
}

func TestADisarmThatAKilledReapHadSetAsideStillCounts(t *testing.T) {
	s := Store{t.TempDir()}
	padWrites(t, s, record(false))
	if err := os.Rename(s.Path(key), s.aside(key)); err != nil {
		t.Fatal(err)
	}
	seen := s.Read(key)
	if keys, _ := s.Keys(); !seen.Record.Disarmed || len(keys) != 1 {
		t.Fatalf("read %+v, listed %v", seen, keys)
	}
	if err := s.Remove(key, seen); err != nil || s.Read(key).State != consent.FileAbsent {
		t.Errorf("removing it: %v, leaving %+v", err, s.Read(key))
	}
}

func FuzzParse(f *testing.F) {
	f.Add(encode(record(true)))
	f.Add(encode(record(false)))
	f.Add([]byte(`{"ARMED":true,"pid":1e3,"socket_ino":18446744073709551615}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		got := parse(data, key)
		if got.State != consent.FileValid {
			if got.Fault == "" || got.Record != (consent.Record{}) {
				t.Fatalf("refused as %+v", got)
			}
			return
		}
		if rec := got.Record; rec.Armed == rec.Disarmed || rec.PID <= 0 || rec.Cwd != "/repo" || parse(encode(rec), key) != got {
			t.Fatalf("accepted %+v", rec)
		}
	})
}
