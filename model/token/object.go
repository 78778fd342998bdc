package token

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// object is a JSON object whose members remember where they stand.
type object []member

type member struct {
	name  string
	value json.RawMessage
	// start and end span the member, with the comma before it if there is one.
	start, end int
}

const bom = "\xef\xbb\xbf"

// errTwice is an object that two readers may read in two ways.
var errTwice = errors.New("it has two fields of one name")

// parseObject words its own errors, because those of encoding/json quote the input.
func parseObject(data []byte) (object, error) {
	body := bytes.TrimPrefix(data, []byte(bom))
	syntax, invalid := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(json.RawMessage)))
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return nil, errors.New("it holds no JSON at all")
	case bytes.IndexByte(body[:min(len(body), 4)], 0) >= 0 && len(bytes.Trim(body, "\x00")) > 0:
		return nil, errors.New("it is not UTF-8, and may have been saved as UTF-16")
	case invalid:
		line := 1 + bytes.Count(body[:max(min(int(syntax.Offset), len(body))-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("it is not valid JSON (line %d)", line)
	}
	dec := json.NewDecoder(bytes.NewReader(body))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	offset := func() int { return len(data) - len(body) + int(dec.InputOffset()) }
	var o object
	for seen, start := map[string]bool{}, offset(); dec.More(); start = o[len(o)-1].end {
		m := member{start: start}
		name, _ := dec.Token() // the whole is valid, so neither step can fail
		_ = dec.Decode(&m.value)
		m.name, _ = name.(string)
		m.end = offset()
		if seen[m.name] {
			return nil, errTwice
		}
		o, seen[m.name] = append(o, m), true
	}
	return o, nil
}

// find takes null for absent, as the files' own readers do.
func (o object) find(name string) member {
	for _, m := range o {
		if m.name == name && string(m.value) != "null" {
			return m
		}
	}
	return member{}
}

func (o object) has(name string) bool { return o.find(name).value != nil }

// text is a string, number or boolean as it would be shown, and else "".
func (m member) text() (s string) {
	if m.value == nil || json.Unmarshal(m.value, &s) == nil || m.value[0] == '{' || m.value[0] == '[' {
		return s
	}
	return string(m.value)
}

func (m member) number() (float64, bool) {
	n, err := strconv.ParseFloat(string(m.value), 64)
	return n, err == nil
}

// lastMilli ends the year 9999, the last that JSON can carry as a time.
const lastMilli = 253402300799999

// inMillis reports whether a field must hold a number. GENTYR compares these
// with one, so a date in them would never end the token.
func inMillis(field string) bool { return strings.HasSuffix(field, "_timestamp") }

// time reads milliseconds since 1970, or a date whose zone is beyond doubt.
func (m member) time() (time.Time, bool) {
	ms, ok := m.number()
	for _, layout := range []string{
		time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700", time.DateOnly, "Mon, 02 Jan 2006 15:04:05 GMT",
	} {
		if ok || inMillis(m.name) {
			break
		}
		t, err := time.Parse(layout, m.text())
		ms, ok = float64(t.UnixMilli()), err == nil
	}
	if !ok || ms < 0 || ms > lastMilli {
		return time.Time{}, false
	}
	return time.UnixMilli(int64(ms)).UTC(), true
}
