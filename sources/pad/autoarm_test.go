package pad

import (
	"os"
	"path/filepath"
	"testing"

	"interlock/model/consent"
)

func TestSwitchReadsAsPadDoes(t *testing.T) {
	for content, want := range map[string]string{
		"[push]\nauto_arm = true":                "on",
		"\ufeff[push]\r\nauto_arm = true\r\n":    "on",
		"[PUSH]\nAuto_Arm = true\nother = 1":     "on",
		"[push]\nauto_arm = false":               "off",
		"":                                       "off",
		"[push]\nauto_arm = \"true\"":            "fault",
		"workspace = 1\n[push]\nauto_arm = true": "fault",
		"[push]\nauto_arm = true\n[":             "fault",
	} {
		path := filepath.Join(t.TempDir(), ".pad.toml")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := ReadSwitch(path); !got.Exists || got.On != (want == "on") || (got.Fault != "") != (want == "fault") {
			t.Errorf("%q gave %+v, want %s", content, got, want)
		}
	}
}

func TestOnlyThePushTableOfTheUsersConfigCounts(t *testing.T) {
	for content, want := range map[string]consent.Switch{
		"workspace = 1\nurl = 2":                  {Exists: true},
		"workspace = 1\n[push]\nauto_arm = false": {Exists: true, Set: true},
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := ReadSwitch(path); got != want {
			t.Errorf("%q gave %+v", content, got)
		}
	}
}
