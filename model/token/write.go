package token

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// PayloadLimit is the most bytes that Issue takes.
const PayloadLimit = 64 << 10

// Issue makes a token of payload, a JSON object, that ends at until.
func (k Kind) Issue(payload []byte, until time.Time) ([]byte, error) {
	if len(payload) > PayloadLimit {
		return nil, errors.New("it is larger than 64 KiB")
	}
	o, err := parseObject(payload)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(payload) {
		return nil, errors.New("it is not UTF-8")
	}
	fields := map[string]json.RawMessage{}
	for _, m := range o {
		fields[m.name] = m.value
	}
	for _, name := range k.Expiry {
		fields[name] = strconv.AppendQuote(nil, until.UTC().Format("2006-01-02T15:04:05.000Z"))
		if inMillis(name) {
			fields[name] = strconv.AppendInt(nil, until.UnixMilli(), 10)
		}
	}
	data, _ := json.Marshal(fields) // every value has been parsed
	switch c := k.Parse(data); {
	case c.Fault != "":
		return nil, errors.New(c.Fault)
	case len(c.entries) == 0:
		return nil, fmt.Errorf("it has none of the live fields %q", k.Live)
	}
	return data, nil
}

// IsEmptyValue reports whether clearing data would change nothing.
func (k Kind) IsEmptyValue(data []byte) bool { return string(bytes.Trim(data, " \t\r\n")) == k.Empty }

// WithoutExpired is data less its expired tokens, and how many those are. An
// approval that goes turns into newlines and the others keep every byte in its
// place, so a reader that sees half of the write cannot splice two of them.
func (k Kind) WithoutExpired(data []byte, now time.Time) (rest []byte, dropped int) {
	c := k.Parse(data)
	rest, first := slices.Clone(data), true
	for _, e := range c.entries {
		switch span := rest[e.start:e.end]; {
		case e.state(now) == Expired:
			copy(span, bytes.Repeat([]byte("\n"), len(span)))
			dropped++
		case first && dropped > 0:
			span[bytes.IndexByte(span, ',')] = '\n'
			fallthrough
		default:
			first = false
		}
	}
	if dropped > 0 && dropped == len(c.entries) && k.holdsOnlyTokens(data) {
		return []byte(k.Empty), dropped
	}
	return rest, dropped
}

func (k Kind) holdsOnlyTokens(data []byte) bool {
	o, _ := parseObject(data)
	return k.entries == "" || len(o) == 1
}
