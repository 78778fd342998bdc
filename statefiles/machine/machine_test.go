package machine

import (
	"path/filepath"
	"testing"
)

func TestAProcessWithoutAnIDFindsItsMachinesFolder(t *testing.T) {
	self := Record{BootID: "now", HostName: "laptop"}
	for name, c := range map[string]struct {
		folders []folder
		want    string
	}{
		"a first start":                  {nil, "by-name"},
		"a sandbox":                      {[]folder{{"by-name", nil}, {"id", &Record{true, "now", "desk"}}}, "id"},
		"a sandbox after a restart":      {[]folder{{"id", &Record{true, "before", "laptop"}}}, "id"},
		"a new name":                     {[]folder{{"old", &Record{false, "now", "old"}}, {"other", nil}}, "old"},
		"a new name after a restart":     {[]folder{{"old", &Record{false, "before", "old"}}, {"id", &Record{true, "far", "far"}}}, "old"},
		"a new name and a new version":   {[]folder{{"old", nil}}, "old"},
		"another machine with this home": {[]folder{{"id", &Record{true, "far", "far"}}}, "by-name"},
		"its own among others":           {[]folder{{"a", nil}, {"by-name", nil}}, "by-name"},
		"no telling":                     {[]folder{{"a", nil}, {"b", nil}}, "by-name"},
	} {
		if got := choose(c.folders, "by-name", self); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAMachineThatGainsAnIDKeepsItsFolderUntilItsNextBoot(t *testing.T) {
	parent := t.TempDir()
	former, byID := filepath.Join(parent, "former"), filepath.Join(parent, "id")
	if err := Claim(former, Record{BootID: "now", HostName: "box"}); err != nil {
		t.Fatal(err)
	}
	for self, want := range map[Record]string{{true, "now", "box"}: former, {true, "next", "box"}: "", {true, "now", "its host"}: ""} {
		if got := FormerDir(byID, self); got != want {
			t.Errorf("%+v: got %q", self, got)
		}
	}
	if self := (Record{true, "now", "box"}); Claim(byID, self) != nil || FormerDir(byID, self) != "" {
		t.Error("the folder of its id is passed over")
	}
}
