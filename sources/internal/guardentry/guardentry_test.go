package guardentry_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"interlock/model/core"
	"interlock/sources/claude"
	"interlock/sources/codex"
	"interlock/sources/gemini"
	"interlock/sources/internal/file"
	"interlock/sources/internal/jsonedit"
)

// agents has the number of the guard's hooks in each.
var agents = map[core.Guardable]int{new(claude.Agent): 2, new(codex.Agent): 2, new(gemini.Agent): 4}

func installAndUninstall(t *testing.T, original []byte) {
	t.Helper()
	for agent := range agents {
		installAndUninstallIn(t, agent, original)
	}
}

func installAndUninstallIn(t *testing.T, a core.Guardable, original []byte) (installed []byte) {
	t.Helper()
	const binary = `/opt/it's "here" & <there>/interlock`
	installed, err := a.WithGuard(original, "/somewhere/else")
	if err == nil {
		installed, err = a.WithGuard(installed, binary)
	}
	body := strings.TrimPrefix(string(installed), file.ByteOrderMark)
	if err != nil || !json.Valid([]byte(jsonedit.WithoutComments(body))) || strings.Count(body, " guard hook ") != agents[a] || strings.Count(body, "<there>") != agents[a] {
		t.Fatalf("%q became %s (%v)", original, installed, err)
	}
	if strings.Contains(string(original), "\r\n") && strings.Count(body, "\n") != strings.Count(body, "\r\n") && strings.Contains(string(original), "{") {
		t.Errorf("%q got mixed line ends: %q", original, installed)
	}
	if again, _ := a.WithGuard(installed, binary); string(again) != string(installed) {
		t.Errorf("a second install changed %s to %s", installed, again)
	}
	if restored, err := a.WithoutGuard(installed); err != nil || string(restored) != string(original) || (restored == nil) != (original == nil) {
		t.Errorf("%q came back as %q (%v), by way of %s", original, restored, err, installed)
	}
	return installed
}

var settingsShapes = []string{
	`{}`, `{"hooks":{}}`, `{"hooks":{"PreToolUse":[]}}`, `{"hooks":{"UserPromptSubmit":[],"PreToolUse":[]},"z":1}`,
	`{"model":"x","env":{"A":"}\"hooks\":["},"n":1.50e3}`, `{"hooks":{"Stop":[]},"hooks":{"PreToolUse":[]}}`, `{"hook\u0073":{}}`,
	`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"a"}]}],"Stop":[{"hooks":[]}]},"b":true}`,
}

func TestSettingsComeBackByteForByte(t *testing.T) {
	installAndUninstall(t, nil)
	for _, blank := range []string{"", "\n", " \r\n", file.ByteOrderMark, "{}\n", "\n{}"} {
		installAndUninstall(t, []byte(blank))
	}
	for _, shape := range settingsShapes {
		for _, indent := range []string{"\t", "  ", "    "} {
			var laidOut bytes.Buffer
			if err := json.Indent(&laidOut, []byte(shape), "", indent); err != nil {
				t.Fatal(err)
			}
			text := laidOut.String()
			for _, variant := range []string{shape, text, text + "\n", file.ByteOrderMark + strings.ReplaceAll(text+"\n", "\n", "\r\n")} {
				installAndUninstall(t, []byte(variant))
			}
		}
	}
}

func TestSettingsWithAnyWhiteSpaceComeBack(t *testing.T) {
	random, gaps := rand.New(rand.NewPCG(3, 4)), []string{"", "", " ", "\n", "\t", " \n  ", "\n\n"}
	for range 300 {
		var text strings.Builder
		for _, r := range settingsShapes[[]int{0, 1, 2, 3, 7}[random.IntN(5)]] {
			if strings.ContainsRune("{}[],:", r) {
				text.WriteString(gaps[random.IntN(len(gaps))] + string(r) + gaps[random.IntN(len(gaps))])
			} else {
				text.WriteRune(r)
			}
		}
		installAndUninstall(t, []byte(text.String()))
	}
}

func TestWhatWasAddedBesideTheGuardStays(t *testing.T) {
	var a claude.Agent
	installed, _ := a.WithGuard(nil, "/bin/interlock")
	edited := strings.Replace(string(installed), `"type": "command",`, `"type": "command", "command": "mine"}, {"type": "command",`, 1)
	restored, err := a.WithoutGuard([]byte(edited))
	if err != nil || !json.Valid(restored) || !strings.Contains(string(restored), `"mine"`) || strings.Contains(string(restored), "interlock") {
		t.Errorf("got %s (%v)", restored, err)
	}
}

func TestSettingsThatDoNotParseAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		`{"a": 1,}`: "line 1", "{\n// note\n}": "line 2", `[]`: "must hold a JSON object", `null`: "JSON object", "\xff\xfe{\x00}\x00": "UTF-16",
		`{"hooks": []}`: `"hooks" must be a JSON object`, `{"hooks": null}`: "JSON object", `{"hooks": {"PreToolUse": null}}`: "JSON array",
	} {
		if _, err := new(claude.Agent).WithGuard([]byte(text), "/bin/interlock"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}

func TestCommentsStayWhereverTheyAre(t *testing.T) {
	var agent core.Guardable
	for a := range agents {
		if _, ok := a.(*gemini.Agent); ok {
			agent = a
		}
	}
	random, gaps := rand.New(rand.NewPCG(5, 6)), []string{"", " ", "\n", " // a, \"b\" }\n", "/* [ // */", "\n  /* one\n two */\n"}
	shapes := []string{`{}`, `{"hooks":{}}`, `{"hooks":{"BeforeTool":[]},"url":"a"}`, `{"hooks":{"BeforeTool":[{"hooks":[{"type":"command","command":"a"}]}]}}`}
	for range 500 {
		var text strings.Builder
		for _, r := range shapes[random.IntN(len(shapes))] {
			if strings.ContainsRune("{}[],:", r) {
				text.WriteString(gaps[random.IntN(len(gaps))] + string(r) + gaps[random.IntN(len(gaps))])
			} else {
				text.WriteRune(r)
			}
		}
		installed := string(installAndUninstallIn(t, agent, []byte(text.String())))
		for _, comment := range gaps[3:] {
			if comment = strings.TrimSpace(comment); strings.Count(installed, comment) != strings.Count(text.String(), comment) {
				t.Fatalf("%q lost %q: %s", text.String(), comment, installed)
			}
		}
	}
}

func TestCodexHooksAfterTheGuardKeepTheirPlaces(t *testing.T) {
	var a codex.Agent
	installed, _ := a.WithGuard(nil, "/bin/interlock")
	list := jsonedit.Root(string(installed)).Member("hooks").Member("PreToolUse")
	edited := jsonedit.Append(string(installed), list, "", `{"hooks": [{"type": "command", "command": "mine"}]}`)
	moved, _ := a.WithGuard([]byte(edited), "/usr/bin/interlock")
	removed, err := a.WithoutGuard(moved)
	for _, content := range [][]byte{moved, removed} {
		if gjson.GetBytes(content, "hooks.PreToolUse.1.hooks.0.command").Str != "mine" || err != nil || strings.Contains(string(removed), "interlock") {
			t.Errorf("got %s (%v)", content, err)
		}
	}
}
