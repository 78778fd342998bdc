package remote

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"interlock/model"
)

func FuzzStream(f *testing.F) {
	f.Add([]byte("Welcome\n" + hello + "1\n{}\n" + `{"id":1,"result":{"outcomes":[{"message":"\u001b[2J"}]}}` + "\n"))
	f.Add([]byte(hello + "1\n" + `{"snapshot":{"schema":1,"hosts":[{}],"sessions":[{"name":"\u202e","owner":"alive"}],` +
		`"hooks":[{"healthy":true,"said":{"word":"\u009b"},"recent":["\n"]}],"capture":{"open":true,"sources":[{"id":"\r"}]},` +
		`"tokens":[{"entries":[{"fields":[{"name":"\u0007"}]}]}],"log":[{"time":"2030-01-01T12:00:00Z"}]}}`))
	f.Fuzz(func(t *testing.T, stream []byte) {
		r := newReader(bytes.NewReader(stream))
		for err := r.awaitHello(); err == nil; {
			var m message
			m, err = r.answer()
			if m.Snapshot != nil {
				old := model.Snapshot{Hosts: []model.Host{{State: model.Unreachable, Last: m.Snapshot}}}.Merged()
				for _, h := range old.Hooks {
					if h.Healthy || old.Hosts[0].Capture.Open {
						t.Fatalf("old, yet %+v", old)
					}
				}
			}
			data, _ := json.Marshal(m)
			for dec := json.NewDecoder(bytes.NewReader(data)); ; {
				token, end := dec.Token()
				if end != nil {
					break
				}
				if s, _ := token.(string); token == nil || strings.ContainsFunc(s, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
					t.Fatalf("%q came through in %s", token, data)
				}
			}
		}
	})
}
