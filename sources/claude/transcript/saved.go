package transcript

// This file saves a session's state for the next process, and restores it.
//
// What a hook prints may quote the conversation, so no such text is saved. In its place
// go its digest and the place of a line that holds it. Restoring reads those lines again.

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"interlock/model"
	"interlock/model/verdict"
	"interlock/sources/internal/file"
)

// saveEvery is how many bytes must have been read since the last save. Fewer are read
// again about as quickly as a saved state is.
const saveEvery = 256 << 10

// saveLiveEvery is that for a live view, which would otherwise spend more on saving than on reading.
const saveLiveEvery = 4 * saveEvery

// Store keeps what is saved of each session, by the path of its transcript.
type Store interface {
	// Load gives nil unless this very program has saved the data, and it is whole.
	Load(transcript string) []byte
	Save(transcript string, data []byte) error
}

// place is where a line is.
type place struct {
	path         string
	offset, size int64
}

// textIndex has the latest line in which each text of a ledger was found.
type textIndex struct {
	places map[string]place
	// needed is how many of them the ledger held when the others were last dropped.
	needed int
}

// noteText must be called for each text that goes into the ledger.
func (p *parser) noteText(text string) {
	if p.texts == nil || text == "" {
		return
	}
	if p.texts.places == nil {
		p.texts.places = map[string]place{}
	}
	p.texts.places[text] = p.place
}

// addRun keeps a run of the hook with that label.
func (p *parser) addRun(label string, run verdict.Run) {
	p.noteText(label)
	for _, text := range textsOf(&run) {
		p.noteText(*text)
	}
	p.ledger.Add(label, run)
}

// hasGrown reports whether it is worth dropping the texts that have left the ledger.
func (index *textIndex) hasGrown() bool { return len(index.places) > 4*index.needed+64 }

func (index *textIndex) keepOnly(ledger *verdict.Ledger) {
	kept := map[string]place{}
	walk := coder{swap: func(text string) (string, bool) {
		if at, found := index.places[text]; found {
			kept[text] = at
		}
		return "", true
	}}
	walk.ledger(ledger)
	index.places, index.needed = kept, len(kept)
}

// save is called when everything has been read.
func (t *session) save(store Store, paths []string) {
	if store == nil || t.unsaved < saveEvery {
		return
	}
	t.unsaved = 0
	t.texts.keepOnly(&t.ledger)
	places := slices.Compact(slices.SortedFunc(maps.Values(t.texts.places), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.offset, b.offset))
	}))
	var cursors []cursor
	for _, c := range t.cursors {
		if c.reached.Offset > 0 {
			cursors = append(cursors, *c)
		}
	}
	out := &coder{swap: func(text string) (string, bool) {
		_, found := t.texts.places[text]
		return model.Digest(text), found
	}}
	codeList(out, &cursors, out.cursor)
	codeList(out, &places, out.place)
	out.ledger(&t.ledger)
	if !out.failed {
		_ = store.Save(paths[0], out.data) // Without it the next process only takes longer.
	}
}

// restore takes up a saved state, if it fits the files. Whether one that has grown still
// has the same bytes before the cursor is checked by the read that follows.
func (t *session) restore(store Store, paths []string, progress func()) {
	if store == nil {
		return
	}
	in := &coder{data: store.Load(paths[0]), reading: true}
	var cursors []cursor
	var places []place
	codeList(in, &cursors, in.cursor)
	codeList(in, &places, in.place)
	if in.failed {
		return
	}
	for i := range cursors {
		info, err := os.Stat(cursors[i].path)
		progress()
		if err != nil || !slices.Contains(paths, cursors[i].path) || !cursors[i].seen.mayLeadTo(stampOf(info)) {
			return
		}
	}
	texts, byDigest := readTexts(places, progress), map[string]string{}
	for text := range texts.places {
		byDigest[model.Digest(text)] = text
	}
	in.swap = func(digest string) (string, bool) {
		text, found := byDigest[digest]
		return text, found
	}
	var ledger verdict.Ledger
	in.ledger(&ledger)
	if in.failed {
		return
	}
	t.ledger, t.texts = ledger, texts
	for _, c := range cursors {
		c.ledger, c.texts = &t.ledger, &t.texts
		t.cursors[c.path] = &c
	}
}

// readTexts parses some lines only for their texts. The places are in the order of their paths.
func readTexts(places []place, progress func()) (texts textIndex) {
	lines := newLineReader()
	var f *os.File
	defer func() { f.Close() }()
	for _, at := range places {
		if f == nil || f.Name() != at.path {
			f.Close()
			f, _, _ = file.Open(at.path)
		}
		if f == nil {
			break
		}
		p := parser{ledger: &verdict.Ledger{}, texts: &texts, place: at}
		p.take(lines.LineAt(reporting{f, progress}, at.offset, at.offset+at.size), lines)
	}
	return texts
}
