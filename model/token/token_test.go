package token

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// noon is the clock of the samples.
func noon() time.Time { return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC) }

// kindOf finds a kind by the start of its file's name.
func kindOf(prefix string) Kind {
	table, _ := Table([]Kind{{File: "deploy.json", Show: []string{"by"}}, {File: "job.json", Live: []string{"job"}, Expiry: []string{"end_timestamp"}}})
	return table[slices.IndexFunc(table, func(k Kind) bool { return strings.HasPrefix(k.File, prefix) })]
}

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "gentyr", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func judge(k Kind, data []byte) Verdict {
	v, _ := k.Judge(k.Parse(data), noon())
	return v
}

func brief(v Verdict) string {
	if v.State == Corrupt {
		return fmt.Sprintf("corrupt %d: %s", v.Standing, v.Fault)
	}
	return fmt.Sprintf("%s %d/%d/%d %s", v.State, v.Standing, v.Pending, v.Expired, strings.TrimPrefix(v.Until.Format("2006 15:04"), "0001 00:00"))
}

func TestSamples(t *testing.T) {
	const live, over, state, empty = "active 1/0/0 2030 12:04", "expired 0/0/1 2026 12:05", "active 0/0/0 ", "empty 0/0/0 "
	want := map[string]string{
		"active/commit": live, "active/bypass": live, "active/hotfix": live, "active/protected": "active 3/1/0 2030 19:59",
		"expired/commit": over, "expired/bypass": over, "expired/hotfix": over, "expired/protected": "expired 0/0/3 2026 20:00",
		"active/protection": state, "active/hourly": state, "active/plan": state, "expired/hourly": state, "expired/plan": state,
		"cleared/commit": empty, "cleared/bypass": empty, "cleared/hotfix": empty, "cleared/protected": empty,
		"cleared/hourly": empty, "cleared/plan": empty,
	}
	for name, want := range want {
		k := kindOf(filepath.Base(name))
		data := sample(t, filepath.Dir(name)+"/"+k.File)
		windows := append([]byte(bom), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
		if got := judge(k, data); brief(got) != want || !reflect.DeepEqual(got, judge(k, windows)) {
			t.Errorf("%s: got %q, and with BOM and CRLF %q; want %q", name, brief(got), brief(judge(k, windows)), want)
		}
	}
	for name, want := range map[string]Claim{"off": ClaimsUnprotected, "setup-sh": ClaimsProtected, "fresh-install": ""} {
		if got := kindOf("protection").Parse(sample(t, "variants/protection-state."+name+".json")); got.Claim != want || got.Fault != "" {
			t.Errorf("%s: got %+v, want the claim %q", name, got, want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	const at, soon, past = "1893499200000", "1893499440000", "1893499140000"
	approval := func(fields string) string {
		return `{"approvals":{"ZZ1":{"status":"approved","expires_timestamp":` + soon + fields + `}}}`
	}
	for _, c := range []struct{ kind, data, want string }{
		{"commit", string(sample(t, "variants/token.padded-clear.json")), "empty"},
		{"commit", string(sample(t, "variants/token.mid-write.json")), "corrupt 0: it holds no JSON"},
		{"commit", `{"expiresAt":` + at + `}`, "expired"},
		{"commit", `{"expiresAt":1893499200001}`, "active"},
		{"commit", `{"expiresAt":0}`, "expired"},
		{"commit", `{"expiresAt":"2030-01-01T07:04:00-05:00"}`, "active 1/0/0 2030 12:04"},
		{"commit", `{"expiresAt":"Tue, 01 Jan 2030 12:04:00 GMT"}`, "active 1/0/0 2030 12:04"},
		{"commit", `{"expiresAt":"2030-01-01T12:04:00"}`, "corrupt 0: its expiry"},
		{"commit", `{"expiresAt":"2030-01-01 12:04:00.000Z"}`, "active 1/0/0 2030 12:04"},
		{"commit", `{"expiresAt":"2030-01-01T13:04:00+0100"}`, "active 1/0/0 2030 12:04"},
		{"commit", `{"expiresAt":"ZZ"}`, "corrupt 0: its expiry"},
		{"commit", `{"expiresAt":true}`, "corrupt 0: its expiry"},
		{"commit", `{"expiresAt":1e30}`, "corrupt 0: its expiry"},
		{"commit", `{"expiresAt":-5}`, "corrupt 0: its expiry"},
		{"commit", `{"diffHash":"a"}`, "corrupt 0: it has no expiry"},
		{"commit", `{"diffHash":"a","ExpiresAt":` + soon + `}`, "corrupt 0: it has no expiry"},
		{"commit", `{"expiresAt":null}`, "empty"},
		{"commit", `{"expiresAt":1,"expiresAt":` + soon + `}`, "corrupt 0: it has two fields"},
		{"commit", `[]`, "corrupt 0: it is not a JSON object"},
		{"commit", `null`, "corrupt 0: it is not a JSON object"},
		{"commit", "{}\nZZ", "corrupt 0: it is not valid JSON (line 2)"},
		{"commit", "\xff\xfe{\x00}\x00", "corrupt 0: it is not UTF-8"},
		{"bypass", `{"code":"ZZ","expires_timestamp":` + soon + `}`, "corrupt 0: it lacks the field request_id"},
		{"bypass", `{"code":"ZZ","request_id":1,"expires_timestamp":` + soon + `,"expires_at":"2001-01-01"}`, "active"},
		{"bypass", `{"code":"ZZ","request_id":1,"expires_timestamp":1,"expires_at":"2031-01-01"}`, "active"},
		{"bypass", `{"code":"ZZ","request_id":1,"expires_timestamp":` + soon + `,"expires_at":"soon"}`, "corrupt 0: its expiry, expires_at"},
		{"bypass", `{"code":"ZZ","request_id":1,"expires_timestamp":"2001-01-01"}`, "corrupt 0: its expiry, expires_timestamp"},
		{"hotfix", `{"hmac":"ZZ"}`, "corrupt 0: it has no expiry"},
		{"protected", string(sample(t, "variants/protected-action-approvals.fresh-install.json")), "empty"},
		{"protected", string(sample(t, "variants/protected-action-approvals.mixed.json")), "active 1/1/2 2030 12:04"},
		{"protected", `{"approvals":["ZZ"]}`, "corrupt 0: its field approvals"},
		{"protected", `{"approvals":{"ZZ":7,"ZZ2":{"status":"pending","expires_timestamp":` + soon + `}}}`, "corrupt 1: approval 1 of 2"},
		{"protected", `{"approvals":{"ZZ":{"status":"ZZ","expires_timestamp":` + soon + `}}}`, "corrupt 0: approval 1 of 1: its status"},
		{"protected", approval(`,"uses_remaining":0`), "active"},
		{"protected", approval(`,"is_preapproval":true,"uses_remaining":0`), "expired"},
		{"protected", approval(`,"is_preapproval":true`), "corrupt 0"},
		{"protected", approval(`,"is_preapproval":true,"uses_remaining":1,"burst_window_ms":120000,"last_used_timestamp":` + past), "active 1/0/0 2030 12:01"},
		{"protected", approval(`,"is_preapproval":true,"uses_remaining":1,"burst_window_ms":9e99,"last_used_timestamp":` + past), "active 1/0/0 2030 12:04"},
		{"protected", approval(`,"is_preapproval":true,"uses_remaining":1,"burst_window_ms":"x","last_used_timestamp":` + past), "corrupt 0"},
		{"hotfix", `{"code":"ZZ","expires_at":1893499440}`, "corrupt 0: its expiry, expires_at, seems to be in seconds"},
		{"deploy", `{"by":"me"}`, "corrupt 0: it has no expiry"},
	} {
		if got := brief(judge(kindOf(c.kind), []byte(c.data))); !strings.HasPrefix(got, c.want) || strings.Contains(got, "ZZ") {
			t.Errorf("%s %s:\ngot  %q\nwant %q", c.kind, c.data, got, c.want)
		}
	}
}

func TestWhatALaxerReaderMayHonourIsDoubtful(t *testing.T) {
	for data, want := range map[string]bool{
		`{"approvals":{},"approvals":{}}`: true, `{"approvals":[]}`: true, `{"approvals":{"a":{}}}`: true, `{"approvals":`: false,
	} {
		if got := kindOf("protected").Parse([]byte(data)); got.Doubtful != want || got.Fault == "" {
			t.Errorf("%s: got %+v", data, got)
		}
	}
}

func TestNextChangeIsTheEarliestExpiry(t *testing.T) {
	k := kindOf("protected")
	if _, next := k.Judge(k.Parse(sample(t, "active/"+k.File)), noon()); next != noon().Add(4*time.Minute) {
		t.Errorf("got %v", next)
	}
}

func TestShownFieldsAreAllowedCleanAndRepeatNoSecret(t *testing.T) {
	for _, c := range []struct{ kind, data, want string }{
		{"deploy", `{"by":"a\u001b[2Jb","other":"ZZ"`, "[{by a\ufffd[2Jb}]"},
		{"deploy", `{"by":{"code":"ZZ"}`, "[]"},
		{"deploy", `{"by":"said ZZ1","code":"ZZ1"`, "[]"},
	} {
		if got := fmt.Sprint(judge(kindOf(c.kind), []byte(c.data+`,"expires_at":1}`)).Fields); got != c.want {
			t.Errorf("%s: got %q, want %q", c.data, got, c.want)
		}
	}
	v := judge(kindOf("protected"), []byte(`{"approvals":{"ZZ1":{"server":"db","tool":"ZZ2"},"ZZ2":{}}}`))
	if got := fmt.Sprint(v.Entries[0].Fields); got != "[{server db}]" {
		t.Errorf("got %s", got)
	}
}

func TestWithoutExpiredKeepsExactlyTheOthers(t *testing.T) {
	k, sorts := kindOf("protected"), []string{`1`, `1893499440000`, `"unreadable"`}
	for combination := range 3 * 3 * 3 {
		var all, kept []string
		for i, n := 0, combination; i < 3; i, n = i+1, n/3 {
			all = append(all, fmt.Sprintf(`"a,%d":{"status":"pending","expires_timestamp":%s}`, i, sorts[n%3]))
			if n%3 > 0 {
				kept = append(kept, all[i])
			}
		}
		data := []byte(bom + `{"v":1,"approvals": { ` + strings.Join(all, " ,\r\n ") + ` } }`)
		rest, dropped := k.WithoutExpired(data, noon())
		var got bytes.Buffer
		err := json.Compact(&got, rest[len(bom):])
		if want := `{"v":1,"approvals":{` + strings.Join(kept, ",") + `}}`; err != nil || got.String() != want || dropped != 3-len(kept) {
			t.Errorf("dropped %d, leaving %q (%v); want %s", dropped, rest, err, want)
		}
	}
	for _, k := range []Kind{k, kindOf("commit")} {
		if rest, _ := k.WithoutExpired(sample(t, "expired/"+k.File), noon()); string(rest) != k.Empty {
			t.Errorf("%s is left as %q", k.File, rest)
		}
	}
}

// A reader that a write overtakes has the start of one content and the end of the other.
func TestNoHalfOfAWritePassesForAnotherToken(t *testing.T) {
	k := kindOf("protected")
	old := sample(t, "variants/protected-action-approvals.mixed.json")
	rest, _ := k.WithoutExpired(old, noon())
	cleared := append([]byte(k.Empty), bytes.Repeat([]byte("\n"), len(old)-len(k.Empty))...)
	approvals := func(data []byte) map[string]json.RawMessage {
		var file struct{ Approvals map[string]json.RawMessage }
		_ = json.Unmarshal(data, &file)
		return file.Approvals
	}
	whole := approvals(old)
	for _, pair := range [][2][]byte{{old, rest}, {rest, old}, {old, cleared}, {cleared, old}} {
		for cut := range old {
			for code, got := range approvals(slices.Concat(pair[0][:cut], pair[1][cut:])) {
				if !bytes.Equal(got, whole[code]) {
					t.Fatalf("cut at %d, a reader accepts %s", cut, got)
				}
			}
		}
	}
}

func TestIssue(t *testing.T) {
	for _, c := range []struct{ kind, payload, want string }{
		{"deploy", bom + `{"n":12345678901234567890,"expires_at":"2999-01-01"}` + "\r\n", `{"expires_at":"2030-01-01T12:00:00.000Z","n":12345678901234567890}`},
		{"job", `{"job":1}`, `{"end_timestamp":1893499200000,"job":1}`},
		{"job", `{}`, `it has none of the live fields ["job"]`},
		{"deploy", ``, "it holds no JSON at all"},
		{"deploy", `ZZ`, "it is not valid JSON (line 1)"},
		{"deploy", "{\"a\":\"\xff\"}", "it is not UTF-8"},
		{"deploy", "{}" + strings.Repeat(" ", PayloadLimit), "it is larger than 64 KiB"},
	} {
		got, err := kindOf(c.kind).Issue([]byte(c.payload), noon())
		if string(got) != c.want && fmt.Sprint(err) != c.want {
			t.Errorf("got %s and %v, want %s", got, err, c.want)
		}
	}
}

func TestUnusableKindsStayOutOfTheTable(t *testing.T) {
	for want, kinds := range map[string][]Kind{
		"without a folder": {{}, {File: ".."}, {File: "../a.json"}, {File: "a b"}},
		"kind already":     {{File: "bypass-approval-token.json"}, {File: "Commit-Approval-Token.JSON"}},
		"not interlock's":  {{File: "protection-key"}, {File: "vault-mappings.json"}, {File: "Settings.json"}, {File: "a.json.lock"}},
		"clear must":       {{File: "a", Clear: "always"}},
		"with an expiry":   {{File: "a", Clear: Bulk, Expiry: []string{}}},
		"secret field":     {{File: "a", Show: []string{"code"}}, {File: "a", Show: []string{"approved_hmac"}}},
		"empty must":       {{File: "a", Empty: "[]"}, {File: "a", Empty: `{"expires_at":"2999-01-01"}`}},
	} {
		for _, k := range kinds {
			if table, faults := Table([]Kind{k}); len(table) != 7 || !strings.Contains(fmt.Sprint(faults), want) {
				t.Errorf("%+v: got %d kinds and %v, want %q", k, len(table), faults, want)
			}
		}
	}
}

func TestProtection(t *testing.T) {
	for f, want := range map[*Folder]bool{
		{Owner: 0, Mode: 0o755}:                        true,
		{Owner: 7, Mode: 0o1755, Writable: true}:       false,
		{ForRoot: true, Mode: 0o1755}:                  true,
		{ForRoot: true, Mode: 0o755, ProjectOwner: 7}:  true,
		{ForRoot: true, Mode: 0o755}:                   false,
		{ForRoot: true, Mode: 0o1777, ProjectOwner: 7}: false,
		{ForRoot: true, Owner: 7, Mode: 0o1755}:        false,
	} {
		if f.Protected() != want {
			t.Errorf("%+v: want %t", *f, want)
		}
	}
}

// FuzzParse also plants a secret in each place that holds one, inside whatever
// the input is, so that it reaches every error.
func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("testdata/gentyr/*/*")
	for _, path := range paths {
		data := sample(f, strings.TrimPrefix(path, "testdata/gentyr/"))
		f.Add(string(data))
		f.Add(strings.Trim(string(data), "{}\n"))
	}
	table, _ := Table([]Kind{{File: "deploy.json", Show: []string{"by"}}})
	f.Fuzz(func(t *testing.T, input string) {
		const secret = "Qx7Secret"
		if strings.Contains(input, "Qx7") {
			return
		}
		secrets := strings.ReplaceAll(`"code":"S","hmac":"S","user_message":"S","args":{"a":"S"}`, "S", secret)
		for _, data := range []string{input, `{` + secrets + `,` + input + `}`, `{"approvals":{"` + secret + `":{` + secrets + `,` + input + `}}}`} {
			for _, k := range table {
				v := judge(k, []byte(data))
				shown, err := json.Marshal(v)
				if err != nil || bytes.Contains(shown, []byte(secret)) || strings.Contains(fmt.Sprint(v), "\x1b") {
					t.Fatalf("%s shows %s (%v)", k.File, shown, err)
				}
				if v.State == Active && k.Grants() && (!v.Until.After(noon()) || !json.Valid([]byte(strings.TrimPrefix(data, bom)))) {
					t.Fatalf("%s is active: %s", k.File, shown)
				}
				rest, dropped := k.WithoutExpired([]byte(data), noon())
				if after := judge(k, rest); dropped != v.Expired || after.Expired != 0 || after.Standing != v.Standing || (after.Fault == "") != (v.Fault == "") {
					t.Fatalf("%s was %q, and without what expired is %q", k.File, brief(v), brief(after))
				}
			}
		}
	})
}
