package claude

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func installAndUninstall(t *testing.T, original []byte) {
	t.Helper()
	const binary = `/opt/it's "here" & <there>/interlock`
	var a Agent
	installed, err := a.WithGuard(original, "/somewhere/else")
	if err == nil {
		installed, err = a.WithGuard(installed, binary)
	}
	_, body, hooks, parseErr := parseSettings(installed)
	if err != nil || parseErr != nil || len(hooks) != 2 || entryFault(hooks) != "" || binaryOf(hooks[0].Command) != binary {
		t.Fatalf("%q became %s (%v, %v)", original, installed, err, parseErr)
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
}

var settingsShapes = []string{
	`{}`, `{"hooks":{}}`, `{"hooks":{"PreToolUse":[]}}`, `{"hooks":{"UserPromptSubmit":[],"PreToolUse":[]},"z":1}`,
	`{"model":"x","env":{"A":"}\"hooks\":["},"n":1.50e3}`, `{"hooks":{"Stop":[]},"hooks":{"PreToolUse":[]}}`, `{"hook\u0073":{}}`,
	`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"a"}]}],"Stop":[{"hooks":[]}]},"b":true}`,
}

func TestSettingsComeBackByteForByte(t *testing.T) {
	installAndUninstall(t, nil)
	for _, blank := range []string{"", "\n", " \r\n", byteOrderMark, "{}\n", "\n{}"} {
		installAndUninstall(t, []byte(blank))
	}
	for _, shape := range settingsShapes {
		for _, indent := range []string{"\t", "  ", "    "} {
			var laidOut bytes.Buffer
			if err := json.Indent(&laidOut, []byte(shape), "", indent); err != nil {
				t.Fatal(err)
			}
			text := laidOut.String()
			for _, variant := range []string{shape, text, text + "\n", byteOrderMark + strings.ReplaceAll(text+"\n", "\n", "\r\n")} {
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
	var a Agent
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
		if _, err := new(Agent).WithGuard([]byte(text), "/bin/interlock"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}
