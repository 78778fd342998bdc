package configfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMistakeIsNamedWithItsLineAndKey(t *testing.T) {
	const idle = "# settings\n[capture.idle]\n"
	for content, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(idle+"threshold_seconds = 0.5\n", "\n", "\r\n"): "",
		idle + "threshold_seconds = 86400\nmax_observation_age_seconds = 300":         "",
		idle + "threshold_seconds = 0":                                                `line 3 (key "capture.idle.threshold_seconds")`,
		idle + "threshold_seconds = nan":                                              `line 3 (key "capture.idle.threshold_seconds")`,
		idle + `threshold_seconds = "3m"`:                                             `line 3 (key "capture.idle.threshold_seconds")`,
		idle + "\nmax_observation_age_seconds = 301":                                  `line 4 (key "capture.idle.max_observation_age_seconds")`,
		idle + "active_grace_seconds = 301":                                           `line 3 (key "capture.idle.active_grace_seconds")`,
		idle + `resume_behavior = "active-grace"`:                                     `line 2 (key "capture.idle.active_grace_seconds")`,
		idle + `resume_behavior = "soon"`:                                             `line 3 (key "capture.idle.resume_behavior")`,
		idle + `activitywatch_url = "http://192.0.2.1:5600"`:                          "on the loopback",
		idle + "enable = true":                                                        `line 3 (key "capture.idle.enable"): there is no such setting`,
		idle + "enabled = yes":                                                        "line 3",
		"\n\nclaude_dirs = [\"work\"]":                                                `line 3 (key "claude_dirs")`,
		"\xff\xfe#\x00":                                                               "UTF-16",
		strings.Repeat("#", 1<<20+1):                                                  "larger than 1 MiB",
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(path)
		if (err == nil) != (want == "") || (err != nil && (!strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path))) {
			t.Errorf("%.80q gave %v, want %q", content, err, want)
		}
	}
}

func TestTheOtherLinesOfABrokenFileAreRead(t *testing.T) {
	const hosts = "hosts = [\n  'build1',\n]\n"
	for _, mistake := range []string{"bell = tru", "bell = 1", "bell =", "bell", `bell = "open`, "bell = tru\nclaude_dirs = 1"} {
		for _, content := range []string{mistake + "\n" + hosts, hosts + mistake, strings.ReplaceAll(mistake+"\n"+hosts, "\n", "\r\n")} {
			if cfg, err := Parse("config.toml", []byte(content)); err == nil || len(cfg.Hosts) != 1 {
				t.Errorf("%q gave %v and %v", content, cfg.Hosts, err)
			}
		}
	}
}
