package transcript

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model/verdict"
)

// recordedLines are all the lines that were recorded from the real agent.
func recordedLines(t testing.TB) (lines []string) {
	for _, pattern := range []string{"testdata/*.jsonl", "testdata/pushes/*.jsonl", "testdata/misread/*/transcript.jsonl"} {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			lines = slices.AppendSeq(lines, strings.Lines(string(data)))
		}
	}
	return lines
}

var scalar = regexp.MustCompile(`":("[^"\\]*"|\d+|true|false|null)`)

// conversation strings together runs of recorded lines. Some lines are cut short, spaced
// out, or given a value of another type.
func conversation(random *rand.Rand, recorded []string, length int) (lines []string) {
	others := []string{`null`, `1.5`, `-2`, `true`, `"hook"`, `"\u00e9\/\ud83d\ude00\\"`, "\"é\xff\"", `[]`, `{"a":["]"]}`, `""`}
	for len(lines) < length {
		from := random.IntN(len(recorded))
		for _, line := range recorded[from:min(from+8, len(recorded))] {
			switch values := scalar.FindAllStringSubmatchIndex(line, -1); random.IntN(20) {
			case 0:
				line = line[:random.IntN(len(line))] + []string{"", "\n"}[random.IntN(2)]
			case 1:
				line = strings.ReplaceAll(line, `,"`, `, "`)
			case 2, 3, 4:
				at := values[random.IntN(len(values))]
				line = line[:at[2]] + others[random.IntN(len(others))] + line[at[3]:]
			}
			lines = append(lines, line)
		}
	}
	return slices.Collect(strings.Lines(strings.Join(lines, "") + "\n"))
}

func TestSkimmingGivesWhatDecodingDoes(t *testing.T) {
	recorded, skimmed := recordedLines(t), 0
	state := func(p *parser) string { return fmt.Sprintf("%+v %+v %+v %v", *p.ledger, p.activity, p.calls, p.at) }
	for seed := range uint64(300) {
		fast, full, b := &parser{ledger: &verdict.Ledger{}}, &parser{ledger: &verdict.Ledger{}}, newLineReader()
		for _, line := range conversation(rand.New(rand.NewPCG(seed, 0)), recorded, 30) {
			fast.take([]byte(line), b)
			full.parse(b.brief([]byte(line)))
			if fast.ledger.Fault != full.ledger.Fault {
				t.Fatalf("seed %d: the fault is %q, want %q, after %s", seed, fast.ledger.Fault, full.ledger.Fault, line)
			}
			fast.ledger.Fault, full.ledger.Fault = "", "" // The first would hide the others.
			if new(record).skim([]byte(line)) {
				skimmed++
			}
		}
		if got, want := state(fast), state(full); got != want {
			t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
		}
	}
	if skimmed < 3000 {
		t.Errorf("only %d lines were skimmed", skimmed)
	}
}

func FuzzSkim(f *testing.F) {
	for _, line := range recordedLines(f)[:40] {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		whole := strings.TrimSpace(line)
		if new(record).skim([]byte(line)) && new(record).skim([]byte(whole[:len(whole)-1])) {
			t.Errorf("%q is taken for whole without its last byte", line)
		}
	})
}

// memoryStore stands in for the state folder.
type memoryStore map[string][]byte

func (m memoryStore) Load(path string) []byte { return m[path] }

func (m memoryStore) Save(path string, data []byte) error {
	m[path] = data
	return nil
}

// filler makes a transcript long enough to be saved.
var filler = `{"type":"filler","text":"` + strings.Repeat("x", saveEvery) + `"}` + "\n"

// readAnew is what a new process makes of the files. It also gives how many bytes that took.
func readAnew(store memoryStore, paths ...string) (summary string, read int64) {
	t := &session{cursors: map[string]*cursor{}}
	t.restore(store, paths, func() {})
	for done := false; !done; {
		done = t.advance(paths, turnSize, func() {})
	}
	s := t.published.Load()
	return fmt.Sprintf("%+v %+v %+v", *s.Ledger, s.Activity, s.Waiting), t.unsaved
}

func (f *followed) saveTo(store memoryStore, subagents ...string) {
	(&Source{Store: store}).Follow(append([]string{f.path}, subagents...), nil)
}

func TestARestoredReadingGivesWhatAFullOneDoes(t *testing.T) {
	recorded := recordedLines(t)
	for seed := range uint64(40) {
		random, store := rand.New(rand.NewPCG(seed, 1)), memoryStore{}
		f, subagent := follow(t).add(`{"timestamp":"2020-01-01T00:00:00Z"}`+"\n"), follow(t)
		subagent.add(strings.Join(conversation(random, recorded, 10), ""))
		f.add(strings.Join(conversation(random, recorded, 200), "")+filler).saveTo(store, subagent.path)
		got, read := readAnew(store, f.path, subagent.path)
		if want, _ := readAnew(nil, f.path, subagent.path); got != want || read > 0 {
			t.Fatalf("seed %d, after %d bytes:\n got %s\nwant %s", seed, read, got, want)
		}

		store = memoryStore{}
		for range 3 {
			f.add(filler).saveTo(store)
			news := strings.Join(conversation(random, recorded, 20), "")
			got, read := readAnew(store, f.add(news).path)
			if want, _ := readAnew(nil, f.path); got != want || read != int64(len(news)) {
				t.Fatalf("seed %d, after %d of %d new bytes:\n got %s\nwant %s", seed, read, len(news), got, want)
			}
		}
	}
}

func TestWhatIsSavedIsNotUsedForAnotherFile(t *testing.T) {
	healthy, failing := success(says("HEALTHY")), success(says("FAILING"))
	quiet := strings.Repeat(" ", len(failing)-1) + "\n"
	for name, change := range map[string]func(f, subagent *followed){
		"edited in place, with its time put back": func(f, _ *followed) {
			before, err := os.Stat(f.path)
			must(t, err)
			for now := before; stampOf(now) == stampOf(before); now, _ = os.Stat(f.path) { // The clock of files is coarse.
				f.write(0, healthy+failing)
				must(t, os.Chtimes(f.path, time.Time{}, before.ModTime()))
			}
		},
		"replaced by a longer one": func(f, _ *followed) {
			must(t, os.Rename(follow(t).add(healthy+failing+filler+quiet).path, f.path))
		},
		"rewritten and longer":       func(f, _ *followed) { f.write(os.O_TRUNC, healthy+failing+quiet+filler) },
		"a run edited, and appended": func(f, _ *followed) { f.write(0, failing).add(quiet) },
		"cut short":                  func(f, _ *followed) { f.write(os.O_TRUNC, failing) },
		"its subagent has gone":      func(_, subagent *followed) { must(t, os.Remove(subagent.path)) },
	} {
		f, subagent, store := follow(t).add(healthy+quiet+filler), follow(t).add(success(says("MUTE"))), memoryStore{}
		f.saveTo(store, subagent.path)
		before, _ := readAnew(store, f.path, subagent.path)
		change(f, subagent)
		got, _ := readAnew(store, f.path, subagent.path)
		if want, _ := readAnew(nil, f.path, subagent.path); got != want || got == before || len(store) != 1 {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestNoTextIsSaved(t *testing.T) {
	f, store := follow(t), memoryStore{}
	f.add(strings.Join(recordedLines(t), "") + success(`[X] VERDICT=SECRET reason="secret" a=secret`) + filler).saveTo(store)
	saved, ledger, texts := store[f.path], f.ledger(), []string{"secret", "SECRET", "RUN:"}
	for key, series := range ledger.Series {
		texts = append(texts, key.Label)
		for _, run := range series.Runs {
			texts = append(texts, run.Stderr, run.Complaint, run.Line.Reason)
		}
	}
	for _, text := range append(texts, ledger.LastPush.From) {
		if len(saved) == 0 || (len(text) > 3 && bytes.Contains(saved, []byte(text))) {
			t.Errorf("%d bytes are saved, with %q", len(saved), text)
		}
	}
	want, _ := readAnew(nil, f.path)
	for size := 0; size < len(saved); size += len(saved) / 20 {
		if got, _ := readAnew(memoryStore{f.path: saved[:size]}, f.path); got != want {
			t.Fatalf("the first %d saved bytes gave %s", size, got)
		}
	}
}
