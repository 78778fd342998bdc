package claude

import (
	"os"
	"strings"
	"testing"
	"time"

	"interlock/model/core"
	"interlock/model/evidence"
)

func TestOneFolderIsListedForEachSuffix(t *testing.T) {
	dir, scope := t.TempDir(), &core.Scope{Cache: evidence.New(&evidence.Reads{}, time.Now())}
	for _, name := range []string{"/a.json", "/b.jsonl"} {
		if err := os.WriteFile(dir+name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if all, some := list(scope, dir, ""), list(scope, dir, ".jsonl"); len(all) != 2 || len(some) != 1 {
		t.Errorf("got %q and %q", all, some)
	}
}

func TestTheLastFlagBeforeThePromptCounts(t *testing.T) {
	for line, want := range map[string]string{
		"--permission-mode plan --permission-mode=auto": "auto", "--permission-mode manual": "default", "--permission-mode plan --permission-mode": "",
		"-- --permission-mode plan": "", "--permission-mode plan --dangerously-skip-permissions": "bypassPermissions",
	} {
		if got := arguments(strings.Fields("claude " + line)).mode(); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
