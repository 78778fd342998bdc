package token

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model/text"
)

// Content is what a file says, whatever the time is.
type Content struct {
	// Fault, if set, makes the file corrupt.
	Fault string
	// Doubtful is set beside a Fault that a laxer reader may overlook.
	Doubtful bool
	Claim    Claim

	entries []entry
}

// entry is one token: the whole file, or one of its approvals.
type entry struct {
	until   time.Time // zero for state, which does not end
	spent   bool
	pending bool
	faulty  bool
	fields  []Field
	// start and end span an approval within the file.
	start, end int
}

// Field is a field that may be shown.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// What is shown of one file is bounded. Counts are not.
const (
	shownEntries = 50
	shownLength  = 80
)

// Parse reads a file of this kind.
func (k Kind) Parse(data []byte) Content {
	o, err := parseObject(data)
	switch {
	case err != nil:
		return Content{Fault: err.Error(), Doubtful: errors.Is(err, errTwice)}
	case k.entries != "":
		return k.parseApprovals(o)
	case !k.live(o):
		return Content{}
	}
	e, err := k.parseEntry(o)
	if err != nil {
		// With neither an expiry nor a live field to know it by, a file may be
		// something else altogether, under a name that was configured by mistake.
		return Content{Fault: err.Error(), Doubtful: len(k.Live) > 0 || slices.ContainsFunc(k.Expiry, o.has)}
	}
	e.fields = k.shown(o, secrets(o))
	c := Content{entries: []entry{e}}
	if k.claim != "" {
		c.Claim = map[string]Claim{"true": ClaimsProtected, "false": ClaimsUnprotected}[string(o.find(k.claim).value)]
	}
	return c
}

func (k Kind) live(o object) bool {
	return slices.ContainsFunc(k.Live, o.has) || (len(k.Live) == 0 && len(o) > 0)
}

// parseEntry takes the latest of several expiries: readers differ in which they
// heed, and a token stands while any of them would honour it.
func (k Kind) parseEntry(o object) (e entry, err error) {
	for _, name := range k.Needs {
		if !o.has(name) {
			return e, fmt.Errorf("it lacks the field %s", name)
		}
	}
	for _, name := range k.Expiry {
		number, _ := o.find(name).number()
		switch t, ok := o.find(name).time(); {
		case !o.has(name):
		case !ok && inMillis(name):
			return e, fmt.Errorf("its expiry, %s, is not a time in milliseconds", name)
		case !ok:
			return e, fmt.Errorf("its expiry, %s, is neither milliseconds nor a date like 2030-01-01T12:00:00Z", name)
		case number >= 1e9 && number < 1e11:
			return e, fmt.Errorf("its expiry, %s, seems to be in seconds, and must be in milliseconds", name)
		case t.After(e.until):
			e.until = t
		}
	}
	if k.Grants() && e.until.IsZero() {
		return e, fmt.Errorf("it has no expiry (%s)", strings.Join(k.Expiry, " or "))
	}
	return e, nil
}

// parseApprovals calls an approval by its position: its key is its code.
func (k Kind) parseApprovals(file object) (c Content) {
	field := file.find(k.entries)
	if field.value == nil {
		return c
	}
	all, err := parseObject(field.value)
	if err != nil {
		return Content{Fault: fmt.Sprintf("its field %s: %v", k.entries, err), Doubtful: true}
	}
	base := field.end - len(field.value)
	var hidden []string
	objects := make([]object, len(all))
	for i, m := range all {
		var e entry
		objects[i], err = parseObject(m.value)
		if err == nil {
			e, err = k.parseApproval(objects[i])
		}
		if err != nil && c.Fault == "" {
			c.Fault, c.Doubtful = fmt.Sprintf("approval %d of %d: %v", i+1, len(all), err), true
		}
		e.faulty, e.start, e.end = err != nil, base+m.start, base+m.end
		c.entries, hidden = append(c.entries, e), append(append(hidden, m.name), secrets(objects[i])...)
	}
	for i := range min(len(all), shownEntries) {
		c.entries[i].fields = k.shown(objects[i], hidden)
	}
	return c
}

func (k Kind) parseApproval(o object) (entry, error) {
	e, err := k.parseEntry(o)
	status := o.find("status").text()
	e.pending = status == "pending"
	switch {
	case err != nil:
		return e, err
	case !e.pending && status != "approved":
		return e, errors.New("its status is neither pending nor approved")
	case o.find("is_preapproval").text() != "true":
		return e, nil
	}
	uses, counted := o.find("uses_remaining").number()
	if !counted {
		return e, errors.New("its uses_remaining is not a number")
	}
	e.spent = uses <= 0
	if o.has("last_used_timestamp") && o.has("burst_window_ms") {
		used, timed := o.find("last_used_timestamp").time()
		window, sized := o.find("burst_window_ms").number()
		if !timed || !sized || window < 0 {
			return e, errors.New("its last_used_timestamp or burst_window_ms is not in milliseconds")
		}
		if end := float64(used.UnixMilli()) + window; end < float64(e.until.UnixMilli()) {
			e.until = time.UnixMilli(int64(end)).UTC()
		}
	}
	return e, nil
}

func secrets(o object) (values []string) {
	for _, m := range o {
		if secret(m.name) {
			values = append(values, m.text())
		}
	}
	return values
}

// shown is the allow-list, less any field that repeats a secret.
func (k Kind) shown(o object, hidden []string) (fields []Field) {
	for _, name := range k.Show {
		value := text.Cut(o.find(name).text(), text.Limit)
		repeats := func(secret string) bool { return secret != "" && strings.Contains(value, secret) }
		if value != "" && !slices.ContainsFunc(hidden, repeats) {
			fields = append(fields, Field{text.Cut(name, shownLength), text.Cut(value, shownLength)})
		}
	}
	return fields
}
