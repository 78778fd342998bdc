package codex

import (
	"strings"
	"testing"

	"interlock/sources/internal/startup"
)

func TestOnlyASubcommandMakesOneCaller(t *testing.T) {
	for line, want := range map[string]bool{
		"review": true, "e hello": true, "-p work exec": true, "--no-daemon --model=m -pwork review": true, "-c a=b app-server": true,
		"": false, "-p review": false, "--profile exec": false, "-m e": false, "-C review": false, "resume review": false, "-- review": false,
		"-i a.png review": false, "--yet-to-be-invented review": false, "app-server --managed-daemon": false,
	} {
		if got := (launch{Process: startup.Process{Args: strings.Fields("codex " + line)}}).hasOneCaller(); got != want {
			t.Errorf("codex %s: got %t", line, got)
		}
	}
}

func TestAPluginsVersionIsTheLocalOneOrTheLatest(t *testing.T) {
	for versions, want := range map[string]string{"1.9.0 1.10.0 1.10.0-rc.1": "1.10.0", "local next 2.0.0": "local", "abc def": "def"} {
		if got := activeVersion(strings.Fields(versions)); got != want {
			t.Errorf("of %s, got %s", versions, got)
		}
	}
}
