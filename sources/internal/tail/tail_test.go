package tail

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"interlock/model"
)

func open(t *testing.T, content string) *os.File {
	t.Helper()
	f, err := os.Create(t.TempDir() + "/t.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	rewrite(t, f, content)
	return f
}

func rewrite(t *testing.T, f *os.File, content string) {
	t.Helper()
	if err := os.WriteFile(f.Name(), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func linesOf(t *testing.T, r Reader, content string) (texts []string, end int64) {
	t.Helper()
	end, err := r.Lines(strings.NewReader(content), 0, int64(len(content)), func(line Line) bool {
		if len(line.Text) < LongestLine && content[line.Start:line.End] != string(line.Text) {
			t.Errorf("a line is not between %d and %d", line.Start, line.End)
		}
		texts = append(texts, string(line.Text))
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts, end
}

func TestOnlyWholeLinesAreRead(t *testing.T) {
	const whole = "1\n\n \r\n2\n"
	if got, end := linesOf(t, Reader{}, whole+"{}"); !slices.Equal(got, []string{"1\n", "2\n"}) || end != int64(len(whole)) {
		t.Errorf("got %q up to %d", got, end)
	}
	for last, want := range map[string]int{"{}": 3, "{": 2, "": 2} {
		if got, _ := linesOf(t, Reader{IsWhole: json.Valid}, whole+last); len(got) != want {
			t.Errorf("with %q at the end: got %q", last, got)
		}
	}
}

func TestALineOfAnyLengthIsReadOrCut(t *testing.T) {
	for _, size := range []int{bufferSize - 1, bufferSize, bufferSize + 1, 3 * bufferSize, LongestLine + bufferSize} {
		long := strings.Repeat("x", size-1) + "\n"
		got, end := linesOf(t, Reader{}, long+long+"next\n")
		if kept := long[:min(size, LongestLine)]; !slices.Equal(got, []string{kept, kept, "next\n"}) || end != int64(2*size+5) {
			t.Errorf("%d bytes: got %d lines up to %d", size, len(got), end)
		}
	}
}

func TestAPlaceOutlastsOnlyAppending(t *testing.T) {
	content := strings.Repeat("a line\n", 100)
	f := open(t, content)
	place := PlaceAt(f, int64(len(content)))
	// The guard has stored seals of this form.
	if want := model.Digest(content[len(content)-256:]); place.Seal != want || PlaceAt(f, 0).Seal != model.Digest("") {
		t.Errorf("the seal is %s, want %s", place.Seal, want)
	}
	for now, want := range map[string]bool{content: true, content + "more\n": true, content[7:]: false, "x" + content: false, "": false} {
		rewrite(t, f, now)
		if place.IsIn(f) != want {
			t.Errorf("in %d bytes: want %t", len(now), want)
		}
	}
}

func TestTheSearchBackwardAgreesWithOneInMemory(t *testing.T) {
	const step = 16 << 10
	random, marks := rand.New(rand.NewPCG(1, 2)), []string{"longer mark", "ab"}
	for range 300 {
		content := bytes.Repeat([]byte("."), 3*step)
		from, to := random.IntN(step+20), len(content)-random.IntN(20)
		for _, mark := range marks[:random.IntN(3)] { // Each lies about where one read ends and the next begins.
			copy(content[to-(1+random.IntN(2))*step+random.IntN(40)-15:], mark)
		}
		want := max(bytes.LastIndex(content[from:to], []byte(marks[0])), bytes.LastIndex(content[from:to], []byte(marks[1])))
		if want >= 0 {
			want += from
		}
		if got := LastIndex(open(t, string(content)), int64(from), int64(to), marks...); got != int64(want) {
			t.Fatalf("between %d and %d: got %d, want %d", from, to, got, want)
		}
	}
}

var turn = Anchor{Marks: []string{"turn"}, Is: func(text []byte) bool { return bytes.HasPrefix(text, []byte("turn")) }}

func TestAnAnchorIsAWholeLineThatPassesItsTest(t *testing.T) {
	for content, want := range map[string]int64{"turn\nturn\n": 5, "x\nturn\nno turn\n": 2, "turn\nturn": 0, "no turn\n": -1, "": -1} {
		if got, found := (Reader{}).Last(open(t, content), int64(len(content)), turn); got != max(want, 0) || found != (want >= 0) {
			t.Errorf("%q: got %d, %t", content, got, found)
		}
	}
}

// words keeps the first word of each line.
type words struct{ all []string }

func (w *words) Take(line []byte) { w.all = append(w.all, string(bytes.Fields(line)[0])) }
func (w *words) Clone() *words    { return &words{slices.Clone(w.all)} }

func TestFilesReadsTheFirstLineAndTheEnd(t *testing.T) {
	f, files := open(t, ""), Files[*words]{New: func() *words { return &words{} }, Anchor: turn}
	long := "long " + strings.Repeat("x", window) + "\n"
	for _, step := range [][2]string{
		{"\ufeffhe", ""},
		{"\ufeffhead\na\nb", "head a"},
		{"\ufeffhead\na\nb\n", "head a b"},
		{"other\na\nb\nc\nd\n", "other a b c d"},
		{"head\nold\nturn\nx\n" + long + "y\n", "head turn x long y"},
		{"new\nold\n" + long + "x\nturn\n", "new long x turn"},
	} {
		rewrite(t, f, step[0])
		if got, err := files.Read(f.Name()); err != nil || strings.Join(got.all, " ") != step[1] {
			t.Errorf("got %q and %v, want %q", got.all, err, step[1])
		}
	}
	files.Retain(func(string) bool { return false })
	if got, _ := files.ReadFromAnchor(f.Name()); strings.Join(got.all, " ") != "new turn" {
		t.Errorf("from the anchor: got %q", got.all)
	}
	if _, err := files.Read(t.TempDir()); err == nil {
		t.Error("a folder is read")
	}
}
