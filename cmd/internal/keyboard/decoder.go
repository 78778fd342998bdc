package keyboard

import (
	"strings"
	"time"
)

const (
	// burstGap is less than the time between any two keys of a typist.
	burstGap = 3 * time.Millisecond
	// coolDown is the silence that ends a burst.
	coolDown = 30 * time.Millisecond
	// escTimeout is how long an ESC may be the start of a sequence before it is the Esc key.
	escTimeout = 50 * time.Millisecond
	// splitTimeout is how long the rest of a sequence may take.
	splitTimeout = 1500 * time.Millisecond
	// pasteTimeout is the silence that ends a paste with no end marker.
	pasteTimeout = 2 * time.Second
	// replyWindow is how long after its start the console expects the background colour.
	replyWindow = 2 * time.Second
	// longestPaste is how much of a paste is passed on. It is more than the filter
	// holds, and little enough for one read.
	longestPaste = 1024
)

// mode is what the decoder takes its input for.
type mode int

const (
	typing mode = iota
	inBurst
	inBrackets
)

// decoder turns the terminal's bytes, and the times at which they came, into whole
// keys, whole replies and whole bracketed pastes. It does no I/O and reads no clock.
type decoder struct {
	// out is ready for the console.
	out []byte

	mode  mode
	paste []byte
	// lastInput is when any byte last came, and lastKey when a key or a paste last did.
	lastInput, lastKey time.Time
	// held are keys that may yet turn out to begin a burst.
	held []token
	// run counts the characters that have come less than burstGap apart. acts is set
	// if any of them does more than move about.
	run  int
	acts bool
	// partial is the start of a token.
	partial []byte
	// escPassed is set while the last byte was an ESC that has gone out as the Esc key.
	escPassed bool
	// replyDue is the time until which a lone ESC is more likely a reply than a key.
	replyDue time.Time
}

func newDecoder(now time.Time) decoder { return decoder{replyDue: now.Add(replyWindow)} }

// feed takes bytes that arrived together.
func (d *decoder) feed(input []byte, at time.Time) {
	d.expire(at)
	switch {
	case d.mode == inBrackets && onlyCtrlC(input):
		d.partial = nil
		d.endPaste()
	case d.escPassed && continuesEscape(input):
		d.partial = []byte{esc}
	case d.holdsEsc() && !continuesEscape(input):
		d.passEsc()
	}
	d.escPassed, d.lastInput = false, at
	d.partial = append(d.partial, input...)
	for len(d.partial) > 0 {
		t, size := nextToken(d.partial)
		if t.kind == incomplete {
			break
		}
		d.partial = d.partial[size:]
		d.take(t, at)
	}
	if !d.acts {
		d.passHeld()
	}
}

func (d *decoder) take(t token, at time.Time) {
	switch {
	case t.kind == junk:
	case t.kind == reply:
		d.out = append(d.out, t.bytes...)
		if strings.HasPrefix(t.bytes, "\x1b]11;") {
			d.replyDue = time.Time{}
		}
	case t.kind == beginsPaste:
		d.passHeld()
		d.mode = inBrackets
	case t.kind == endsPaste:
		if d.mode == inBrackets {
			d.endPaste()
			// Text hard behind the marker was pasted too, with the marker inside it.
			d.run, d.acts, d.lastKey = 1, true, at
		}
	case t.kind == ctrlC && d.mode != inBrackets:
		d.passHeld()
		d.endPaste()
		d.out = append(d.out, t.bytes...)
	case d.mode == typing:
		d.lastKey = at
		d.hold(t)
	default:
		d.lastKey = at
		d.addToPaste(t)
	}
}

// hold keeps a key back, and begins a burst if it is one character too many.
func (d *decoder) hold(t token) {
	d.held = append(d.held, t)
	if t.kind == character {
		d.run++
		d.acts = d.acts || !t.navigates()
	}
	if d.run > 1 && d.acts {
		for _, key := range d.held {
			d.addToPaste(key)
		}
		d.mode, d.held = inBurst, nil
	}
}

func (d *decoder) passHeld() {
	for _, key := range d.held {
		d.out = append(d.out, key.bytes...)
	}
	d.held = nil
}

func (d *decoder) addToPaste(t token) {
	if t.kind == character && len(d.paste) < longestPaste {
		d.paste = append(d.paste, t.bytes...)
	}
}

func (d *decoder) endPaste() {
	if d.mode != typing {
		d.out = append(d.out, pasteStart+string(d.paste)+pasteEnd...)
	}
	d.mode, d.paste, d.run, d.acts = typing, nil, 0, false
}

func (d *decoder) holdsEsc() bool {
	return d.mode != inBrackets && len(d.partial) == 1 && d.partial[0] == esc
}

func (d *decoder) passEsc() {
	d.partial, d.escPassed = nil, true
	if d.mode == typing {
		d.passHeld()
		d.out = append(d.out, escKey...)
	}
}

// keysDue is when the held keys count as typed, or the paste as ended.
func (d *decoder) keysDue() time.Time {
	switch d.mode {
	case inBrackets:
		return d.lastInput.Add(pasteTimeout)
	case inBurst:
		return d.lastInput.Add(coolDown)
	default:
		return d.lastKey.Add(burstGap)
	}
}

// escDue is when a lone ESC counts as the Esc key.
func (d *decoder) escDue() time.Time {
	if d.lastInput.Before(d.replyDue) {
		return d.lastInput.Add(splitTimeout)
	}
	return d.lastInput.Add(escTimeout)
}

// deadline is the time after which expire has something to pass on, if there is one.
func (d *decoder) deadline() (due time.Time, ok bool) {
	switch {
	case d.mode != typing || len(d.held) > 0:
		return d.keysDue(), true
	case d.holdsEsc():
		return d.escDue(), true
	}
	return due, false
}

// expire settles whatever has waited long enough, given that nothing has come until now.
func (d *decoder) expire(now time.Time) {
	if now.After(d.keysDue()) {
		if d.mode == inBrackets {
			d.partial = nil
		}
		d.passHeld()
		d.endPaste()
	}
	if d.holdsEsc() && now.After(d.escDue()) {
		d.passEsc()
	}
	if d.mode != inBrackets && now.Sub(d.lastInput) > splitTimeout {
		d.partial, d.escPassed = nil, false
	}
}
