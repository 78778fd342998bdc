package gemini

import (
	"strings"
	"testing"
	"time"

	"interlock/sources/gemini/internal/settings"
	"interlock/sources/internal/startup"
)

func TestWhatAsksForASandbox(t *testing.T) {
	for _, tc := range []struct{ setting, args, variable, want string }{
		{"false", "", "", ""},
		{"true", "", "", "tools.sandbox in file"},
		{`{"enabled": true}`, "", "", "tools.sandbox in file"},
		{`{"command": "docker"}`, "", "", ""},
		{`"docker"`, "--no-sandbox", "", ""},
		{`"docker"`, "--sandbox=false", "", ""},
		{"false", "-s hello", "", "--sandbox"},
		{"false", "-- -s", "", ""},
		{"true", "--sandbox", " FALSE", ""},
		{"false", "", "podman", "GEMINI_SANDBOX"},
	} {
		l := layers{all: []layer{{Settings: settings.Parse("file", `{"tools": {"sandbox": `+tc.setting+`}}`, time.Time{})}}}
		started := launch{Process: startup.Process{Args: strings.Fields(tc.args), Variables: map[string]string{sandboxVariable: tc.variable}}}
		if got := l.sandboxedBy(started); got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}
