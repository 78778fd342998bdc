package evidence

import (
	"strings"
	"testing"
	"time"

	"interlock/model"
)

func newCache() *Cache { return New(&Reads{}, time.Time{}) }

func upper(path string) (string, error) { return strings.ToUpper(path), nil }
func twice(path string) (string, error) { return path + path, nil }

type shelf struct{}

func (shelf) top(string) (string, error)    { return "top", nil }
func (shelf) bottom(string) (string, error) { return "bottom", nil }

func TestEachReaderOfOnePathGetsItsOwnValue(t *testing.T) {
	type getter func(*Cache, string, func(string) (string, error)) (string, error)
	readers := map[string]func(string) (string, error){
		"A": upper, "aa": twice, "top": shelf{}.top, "bottom": shelf{}.bottom,
		"one":   func(string) (string, error) { return "one", nil },
		"other": func(string) (string, error) { return "other", nil },
	}
	for name, get := range map[string]getter{"File": File[string], "Growing": Growing[string], "Folder": Folder[string], "Unwatched": Unwatched[string]} {
		c := newCache()
		for want, read := range readers {
			if got, _ := get(c, "a", read); got != want {
				t.Errorf("%s gave %q, want %q", name, got, want)
			}
		}
	}
}

func TestEachComputationOfOneKeyGetsItsOwnValue(t *testing.T) {
	c := newCache()
	first := Derive(c, "key", func() int { return 1 })
	second := Derive(c, "key", func() int { return 2 })
	if first != 1 || second != 2 {
		t.Errorf("got %d and %d", first, second)
	}
}

// counting and pointing are small enough to be inlined, which copies their literals.
func counting(reads *int) func(string) (int, error) {
	return func(string) (int, error) { *reads++; return *reads, nil }
}

func pointing() func() *int { return func() *int { return new(int) } }

func TestOneReaderIsSharedByAllItsCallers(t *testing.T) {
	c, reads := newCache(), 0
	_, _ = File(c, "a", counting(&reads))
	_, _ = File(c, "a", counting(&reads))
	if reads != 1 {
		t.Errorf("it was read %d times", reads)
	}
	first := Derive(c, "key", pointing())
	if second := Derive(c, "key", pointing()); first != second {
		t.Error("it was computed twice")
	}
}

func TestAChangeOutdatesEveryReaderOfThePath(t *testing.T) {
	c, content := newCache(), "old"
	look := func() string {
		plain, _ := File(c, "a", func(string) (string, error) { return content, nil })
		loud, _ := File(c, "a", func(string) (string, error) { return upper(content) })
		return plain + loud
	}
	look()
	content = "new"
	c.Forget(model.Changes{Paths: []string{"a"}})
	if got := look(); got != "newNEW" {
		t.Errorf("got %q", got)
	}
}

func TestEachParameterOfOneReaderGetsItsOwnValue(t *testing.T) {
	reads := 0
	read := func(path, suffix string) (string, error) { reads++; return path + suffix, nil }
	c := newCache()
	for _, suffix := range []string{".x", ".y", ".x"} {
		file, _ := FileWith(c, "a", suffix, read)
		folder, _ := FolderWith(c, "b", suffix, read)
		if file != "a"+suffix || folder != "b"+suffix {
			t.Errorf("%s gave %q and %q", suffix, file, folder)
		}
	}
	if reads != 4 {
		t.Errorf("there were %d reads", reads)
	}
}

func TestAHelperCanTellTheFunctionsThatItWraps(t *testing.T) {
	c := newCache()
	helper := func(read func(string) (string, error)) string {
		return Derive(c, CodeOf(read), func() string { value, _ := read("a"); return value })
	}
	if got := helper(upper) + helper(twice) + helper(upper); got != "AaaA" {
		t.Errorf("got %q", got)
	}
}
