package machine

import "testing"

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
