package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/token"
)

const (
	commitFile    = "commit-approval-token.json"
	bypassFile    = "bypass-approval-token.json"
	approvalsFile = "protected-action-approvals.json"
	ownKind       = "[[tokens.kind]]\nfile = 'deploy.json'\nshow = ['by']\n"
)

// gentyrSample moves the samples' times far from today, whenever that is.
func gentyrSample(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testrig.Root(), "model/token/testdata/gentyr", name))
	testrig.Must(t, err)
	return strings.NewReplacer(`": 1893499080000`, `": 1000`, `"2030-`, `"2930-`, `": 1893`, `": 31893`, `"2026-`, `"1972-`, `": 1767`, `": 267`).Replace(string(data))
}

// plant copies a set of samples into a project, and returns its folder.
func plant(t *testing.T, h *testrig.Home, set, project string) string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(testrig.Root(), "model/token/testdata/gentyr", set))
	testrig.Must(t, err)
	for _, e := range entries {
		h.Write(project+"/.claude/"+e.Name(), gentyrSample(t, set+"/"+e.Name()))
	}
	return h.Path(project + "/.claude")
}

func protect(t *testing.T, dirs ...string) {
	t.Helper()
	testrig.NeedRoot(t, "to own a folder that another uid uses")
	for _, dir := range dirs {
		testrig.Must(t, os.Chown(dir, 0, 0))
		testrig.Must(t, os.Chmod(dir, os.ModeSticky|0o755))
	}
}

// inBothLayouts runs a test in a protected folder and in the user's own. enter
// hands over what has been written so far.
func inBothLayouts(t *testing.T, test func(t *testing.T, h *testrig.Home, enter func(dirs ...string) *testrig.Home)) {
	t.Parallel()
	for _, layout := range []string{"protected", "user-owned"} {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			test(t, h, func(dirs ...string) *testrig.Home {
				user := h.Unprivileged()
				if layout == "protected" {
					protect(t, dirs...)
				}
				return user
			})
		})
	}
}

// states has the first letters of each state, in the order of the table.
func states(s model.Snapshot) (all string) {
	for _, t := range s.Tokens {
		all += string(t.State[:3]) + " "
	}
	return strings.TrimSpace(all)
}

func wantStates(t *testing.T, h *testrig.Home, dir, want string) (s model.Snapshot) {
	t.Helper()
	testrig.Must(t, json.Unmarshal([]byte(h.Run("token", "list", "--json", dir)), &s))
	if states(s) != want {
		t.Errorf("%s: got %q, want %q", dir, states(s), want)
	}
	return s
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

// forbidReshaping fails the test if a name but the lock's comes or goes in dir.
func forbidReshaping(t *testing.T, h *testrig.Home, dir string) {
	w, err := fsnotify.NewBufferedWatcher(4096)
	testrig.Must(t, err)
	testrig.Must(t, w.Add(dir))
	t.Cleanup(func() {
		defer w.Close()
		last := h.Write(dir+"/last", "")
		for e := <-w.Events; e.Name != last; e = <-w.Events {
			if e.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename) && filepath.Base(e.Name) != approvalsFile+".lock" {
				t.Errorf("the folder saw %v", e)
			}
		}
	})
}

func TestEverySampleIsListedAndClearedInPlace(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, h *testrig.Home, enter func(...string) *testrig.Home) {
		h.Config(`tokens.folders = ["~/active", "~/expired/.claude", "~/cleared", "~/mixed", "~/fresh", "~/none"]`)
		active, expired, cleared := plant(t, h, "active", "active"), plant(t, h, "expired", "expired"), plant(t, h, "cleared", "cleared")
		mixed, fresh := h.Path("mixed/.claude"), h.Path("fresh/.claude")
		for path, variant := range map[string]string{
			mixed + "/" + approvalsFile: "protected-action-approvals.mixed.json", mixed + "/" + commitFile: "token.padded-clear.json",
			mixed + "/" + approvalsFile + ".lock": "protected-action-approvals.json.lock", mixed + "/" + bypassFile: "token.mid-write.json",
			fresh + "/" + approvalsFile:        "protected-action-approvals.fresh-install.json",
			mixed + "/protection-state.json":   "protection-state.off.json",
			fresh + "/protection-state.json":   "protection-state.fresh-install.json",
			cleared + "/protection-state.json": "protection-state.setup-sh.json",
		} {
			testrig.Must(t, os.Chtimes(h.Write(path, gentyrSample(t, "variants/"+variant)), time.Time{}, time.Now().Add(-time.Minute)))
		}
		user := enter(active, expired, cleared, mixed, fresh)
		for _, dir := range []string{active, expired, cleared, mixed, fresh} {
			forbidReshaping(t, h, dir)
		}
		s := wantStates(t, user, "active", "act act act act act act act")
		if f := s.TokenFolders[0]; f.Protected != strings.HasSuffix(t.Name(), "/protected") || f.Claimed != token.ClaimsProtected || s.ActiveTokens() != 6 {
			t.Errorf("got %+v with %d active", f, s.ActiveTokens())
		}
		wantStates(t, user, expired, "exp exp exp exp mis act act")
		wantStates(t, user, cleared, "emp emp emp emp act emp emp")
		wantStates(t, user, mixed, "emp cor mis act act mis mis")
		wantStates(t, user, fresh, "mis mis mis emp emp mis mis")

		wantText(t, user.Run("token", "clear", "--expired"), "is cleared of 2 expired tokens")
		wantStates(t, user, active, "act act act act act act act")
		wantStates(t, user, expired, "emp emp emp emp mis act act")
		var left struct{ Approvals map[string]json.RawMessage }
		testrig.Must(t, json.Unmarshal([]byte(h.Read(mixed+"/"+approvalsFile)), &left))
		if codes := slices.Collect(maps.Keys(left.Approvals)); !slices.Equal(codes, []string{"ZZP6N7"}) {
			t.Errorf("the approvals left are %v", codes)
		}

		wantText(t, user.Run("token", "clear", "--all"), bypassFile+" is corrupt, and was left")
		wantStates(t, user, active, "emp emp emp emp act act act")
		wantText(t, user.Exits(1, "token", "clear", active+"/protection-state.json"), "never cleared")
		wantText(t, user.Exits(1, "token", "clear", fresh+"/"+commitFile), "does not exist")
		user.Run("token", "clear", active+"/plan-executor-state.json", mixed+"/"+bypassFile, fresh+"/"+approvalsFile)
		wantStates(t, user, active, "emp emp emp emp act act emp")
		wantStates(t, user, mixed, "emp emp mis emp act mis mis")
		for _, dir := range []string{active, expired, mixed, fresh} {
			if got := strings.TrimRight(h.Read(dir+"/"+approvalsFile), "\n"); got != `{"approvals":{}}` {
				t.Errorf("%s: the approvals are %q", dir, got)
			}
		}
	})
}

func TestNoOutputHoldsASecret(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(`tokens.folders = ["~/a", "~/b", "~/c"]` + "\n" + ownKind)
	plant(t, h, "active", "a")
	plant(t, h, "expired", "b")
	h.Agent("api", "a")
	h.Write("c/.claude/"+bypassFile, `{"code": ZZB2P3}`)
	h.Write("c/.claude/"+commitFile, `{"expiresAt": "ZZB2P3"}`)
	h.Write("c/.claude/"+approvalsFile, `{"approvals": {"ZZP6N7": {"status": "ZZP6N7"}, "ZZA8V9": 1}}`)
	h.Write("c/.claude/deploy.json", "{}")
	watch, screen := h.Watch(), h.Console(200, 60).See("6 active tokens").Press("4").See(`> +commit-approval-token`)
	for _, name := range []string{"bypass", "hotfix", "protected-action"} {
		screen.Press("j").See(`File +~/a/.claude/` + name)
	}
	screen.See("tool=run_sql").Press("g").See("Problem +corrupt-")
	var all string
	for _, payload := range []string{`{"code":"ZZ1","by":"me"}`, `{"code":ZZ1}`} {
		p := h.Background(setToken(h, "c/.claude/deploy.json", payload))
		p.Wait()
		all += p.Output()
	}
	for _, line := range []string{
		"status", "status --json", "status --line", "token list", "token list --json", "token consume c/.claude/deploy.json",
		"token consume a/.claude/" + bypassFile, "token clear --expired c/.claude/" + approvalsFile, "token clear --expired",
		"token clear --all", "token init c", "log", "log --json",
	} {
		output, _ := h.Try(strings.Fields(line)...)
		all += output
	}
	screen.Press("5").See("create token files")
	all += watch.Output() + screen.Raw() + h.Read(h.Place().StateDir+"/audit.jsonl")
	wantText(t, all, "is consumed", "exampledb", "is not valid JSON")
	if leak := regexp.MustCompile(`.{0,40}(ZZ|a1a1a1|b2b2b2|c3c3c3|d4d4d4|e5e5e5|f6f6f6|made-up|select 1|APPROVE).{0,40}`).FindString(all); leak != "" {
		t.Errorf("a secret is shown: %s", leak)
	}
}

func TestUnfitFilesAreRefusedAndLeft(t *testing.T) {
	t.Parallel()
	const live = `{"expires_at":"2999-01-01"}`
	for cause, place := range map[string]func(other, path string) error{
		"symbolic link": os.Symlink, "hard-linked": os.Link,
		"FIFO":   func(_, path string) error { return syscall.Mkfifo(path, 0o600) },
		"folder": func(_, path string) error { return os.Mkdir(path, 0o700) },
		"1 MiB":  func(_, path string) error { return os.WriteFile(path, []byte(live+strings.Repeat(" ", 1<<20)), 0o600) },
	} {
		h := testrig.NewHome(t)
		h.Config(`tokens.folders = ["~/p"]` + "\n" + ownKind)
		other, path := h.Write("p/.claude/other", live), h.Path("p/.claude/deploy.json")
		testrig.Must(t, place(other, path))
		before, _ := os.Lstat(path)
		wantText(t, wantStates(t, h, "p", "cor").Tokens[0].Fault, cause)
		for _, a := range []model.Action{
			{Verb: model.TokenClear}, {Verb: model.TokenClear, Token: model.TokenOptions{Expired: true}}, {Verb: model.TokenClear, All: true},
			{Verb: model.TokenConsume}, {Verb: model.TokenSet, For: time.Hour, Token: model.TokenOptions{Payload: []byte("{}")}},
		} {
			if !a.All {
				a.Targets = []model.Target{{Name: path}}
			}
			wantText(t, fmt.Sprint(h.Place().Open(core.Options{}).Do(a)), "refused unfit-file", cause)
		}
		if after, _ := os.Lstat(path); !os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()) || h.Read(other) != live {
			t.Errorf("%s: the file was touched", cause)
		}
	}
}

func TestClearNeedsTheFileThatWasShown(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	const project = "line\nbreak\x1b[2J" // its name in a Snapshot is not its own
	h.Agent("api", project)
	path := plant(t, h, "active", project) + "/" + commitFile
	local := h.Place().Open(core.Options{})
	clearShown := func(s model.Snapshot) model.Action {
		return model.Action{Verb: model.TokenClear, Targets: []model.Target{s.Tokens[0].Target()}}
	}
	shown := local.Snapshot()
	if strings.ContainsAny(fmt.Sprint(shown.Tokens, shown.TokenFolders), "\n\x1b") {
		t.Errorf("the snapshot is not clean: %q", fmt.Sprint(shown.Tokens))
	}
	dry := clearShown(shown)
	dry.DryRun = true
	if res := h.Place().Open(core.Options{ReadOnly: true}).Do(dry); res.OK() || local.Snapshot().Tokens[0].State != token.Active {
		t.Errorf("a dry run passed read-only: %v", res)
	}
	if res := local.Do(clearShown(shown)); !res.OK() || strings.TrimSpace(h.Read(path)) != "{}" {
		t.Errorf("got %v", res)
	}

	h.Config(`tokens.folders = ["~/a"]`)
	path = plant(t, h, "active", "a") + "/" + commitFile
	shown = local.Snapshot()
	const newer = `{"expiresAt":"2999-01-01"}`
	h.Write(path, newer)
	if res := local.Do(clearShown(shown)); res.Outcomes[0].Code != "changed" || h.Read(path) != newer {
		t.Errorf("got %v, and %q", res, h.Read(path))
	}
}

func TestTokensAreFollowedLive(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "api")
	h.Write("api/.claude/settings.json", "{}")
	watch := h.Watch()
	await := func(want string) {
		t.Helper()
		watch.Until(want, func(s model.Snapshot) bool { return states(s) == want })
	}
	await("")
	h.Write("api/.claude/deploy.json", `{"expires_at":"2999-01-01","end":1}`)
	h.Config(ownKind)
	await("act")
	h.Config(ownKind + "expiry = ['end']")
	await("exp")
	h.Write("api/.claude/"+commitFile, "{")
	await("cor mis mis mis mis mis mis exp")
	testrig.Must(t, os.Chmod(h.Path("api/.claude"), 0o750))
	watch.Until("the new mode", func(s model.Snapshot) bool { return s.TokenFolders[0].Mode == "0750" })
	testrig.Must(t, os.RemoveAll(h.Path("api/.claude")))
	await("")
}

func TestOperatorClearsTokens(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "api")
	screen := h.Console(80, 24).See("api").Press("4").See("No project here keeps approval tokens")
	dir := plant(t, h, "active", "api")
	h.Write(dir+"/"+approvalsFile, gentyrSample(t, "variants/protected-action-approvals.mixed.json"))
	screen.Press("1").See("4 active tokens", "Its project has 4 active tokens")
	screen.Press("4").See(`~/api/.claude +unprotected \(.*0700\), claims protected`, `> +commit-approval-token +● active`, "1 pending, 2")
	screen.Press("c").See(`> +commit-approval-token +○ empty`, "3 active tokens")
	screen.Press("C").See(`of\s+2\s+expired`, `approvals +● active .* 1 pending *$`)
	screen.Press("jjjj").See("It is never cleared").Press("c").See("No file that can be cleared")
	screen.Press("j", "c").See(`Clear hourly-automation-state\?`).Press("y").See(`hourly-automation-state +○ empty`)
	screen.Press("5").See(`clear token +api/commit.* +console +✓ done`)
}
