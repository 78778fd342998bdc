package registry

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRealEntriesAreUnderstood(t *testing.T) {
	paths, err := Files{}.List("testdata/sessions")
	if err != nil || len(paths) != 3 {
		t.Fatal(paths, err)
	}
	for _, path := range paths {
		if e, err := (Files{}).Claude(path); err != nil || e.ProcStart == "" || e.Socket == "" || e.Profile != "testdata" {
			t.Errorf("%+v, %v", e, err)
		}
	}
	e, _ := Files{}.Claude("testdata/sessions/5350.json")
	if e.Name != "proj1-91" || e.WaitingFor != "permission prompt" || e.Tmux != "s1:@1.%1" {
		t.Errorf("got %+v", e)
	}
}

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
		if got := (Files{}).Switch(path); !got.Exists || got.On != (want == "on") || (got.Fault != "") != (want == "fault") {
			t.Errorf("%q gave %+v, want %s", content, got, want)
		}
	}
}
