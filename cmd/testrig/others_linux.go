package testrig

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// CodexConfig is the config.toml that points Codex at the mock API, and trusts each of
// the projects under src.
func (s *Sandbox) CodexConfig(projects ...string) string {
	config := fmt.Sprintf(`model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
chatgpt_base_url = "%s/backend-api/"
analytics.enabled = false
feedback.enabled = false
tui = {animations = false, terminal_title = []}
[model_providers.mock]
name = "mock"
base_url = "%[1]s/v1"
wire_api = "responses"
env_key = "ANTHROPIC_API_KEY"
[features]
daemon_updates = false
apps = false
plugins = false
`, s.address)
	for _, project := range projects {
		config += fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", s.Path("src/"+project))
	}
	return config
}

// SetUpCodex answers the questions of Codex's first run.
func (s *Sandbox) SetUpCodex(projects ...string) {
	s.Write(".codex/config.toml", s.CodexConfig(projects...))
	s.Write(".codex/app-server-daemon/settings.json", `{"updater": {"autoUpdateEnabled": false}}`)
}

// GeminiSettings is a settings.json that answers the questions of Gemini CLI's first
// run. members, if any, end in a comma.
func GeminiSettings(members string) string {
	return `{
  // These keep it off the network.
  ` + members + `
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "model": {"name": "gemini-2.5-flash"},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "ui": {"hideTips": true, "hideWindowTitle": true},
  "privacy": {"usageStatisticsEnabled": false} /* and this */
}
`
}

// SetUpGemini writes those settings, and trusts the folders under src.
func (s *Sandbox) SetUpGemini(members string) {
	s.Home = s.With("GEMINI_API_KEY="+dummyKey, "GOOGLE_GEMINI_BASE_URL="+s.address)
	s.Write(".gemini/settings.json", GeminiSettings(members))
	s.Write(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, s.Path("src")))
}

// Terminal is one run of the real Codex or Gemini CLI, on a terminal. Its PID is the launcher's.
type Terminal struct {
	*Screen
	// ready matches its empty prompt.
	ready string
}

func (s *Sandbox) terminal(dir, program string, args []string) *Screen {
	s.T.Helper()
	return s.launch(dir, func(h *Home) *Screen {
		return h.OnAnsweringTerminal(s.job(h, "/usr/bin/env", append([]string{program}, args...)...), 160, 50)
	})
}

// Codex runs `codex` in dir, and waits for nothing.
func (s *Sandbox) Codex(dir string, args ...string) *Terminal {
	s.T.Helper()
	return &Terminal{s.terminal(dir, "codex", args), `Ask Codex to do anything(?s:.*)mock-model`}
}

const geminiReady = `Type your message`

// Gemini runs `gemini` in dir, and waits for nothing.
func (s *Sandbox) Gemini(dir string, args ...string) *Terminal {
	s.T.Helper()
	return &Terminal{s.terminal(dir, "gemini", args), geminiReady}
}

// Ready waits for the empty prompt. Both agents take a while to start on a busy machine.
func (t *Terminal) Ready() *Terminal { t.home.T.Helper(); return t.Await(t.ready) }

// Await is See with more patience.
func (t *Terminal) Await(pattern string) *Terminal {
	t.home.T.Helper()
	UntilWithin(t.home.T, 6*Patience, pattern, func() bool { return t.shows(pattern) })
	return t
}

func (t *Terminal) shows(pattern string) bool {
	return regexp.MustCompile("(?m)" + pattern).MatchString(t.Text())
}

// anyDialog matches each dialog that a prompt can open. A further Enter would answer it.
const anyDialog = `Press enter to confirm|Allow once|Allow the \S+ MCP server`

// Type pastes a prompt, and sends it. MockAPI says which prompts mean something.
func (t *Terminal) Type(prompt string) *Terminal {
	t.home.T.Helper()
	t.Ready().Press("\x1b[200~" + prompt + "\x1b[201~").SeeNo(t.ready)
	if name, isCommand := strings.CutPrefix(prompt, "/"); isCommand && t.ready == geminiReady {
		// It first offers all of its commands, and Enter would then run the first of those.
		t.See(`^ ` + name + ` +[A-Z]`).SeeNo(`\(\d+/\d+\)`)
	}
	// Both take an Enter that comes soon after text for a part of it.
	t.pressUntil(Enter, func() bool {
		return t.shows(t.ready) || t.shows(anyDialog) || !Running(t.PID)
	})
	return t
}

// Choose presses keys until a dialog has gone.
func (t *Terminal) Choose(dialog, keys string) *Terminal {
	t.home.T.Helper()
	t.Await(dialog).pressUntil(keys, func() bool { return !t.shows(dialog) })
	return t
}

// TrustHooks gives Codex the person's trust, in the dialog that it opens as it starts.
func (t *Terminal) TrustHooks() *Terminal {
	t.home.T.Helper()
	t.Await("Hooks need review").pressUntil("2", func() bool { return t.shows(`› 2\. Trust all`) })
	return t.Choose("Hooks need review", Enter).Ready()
}

func (t *Terminal) pressUntil(keys string, done func() bool) {
	t.home.T.Helper()
	const firstPause, pause = 150 * time.Millisecond, 2 * time.Second
	next := time.Now().Add(firstPause)
	pressed := false
	UntilWithin(t.home.T, 2*Patience, fmt.Sprintf("%q to be taken", strings.TrimSpace(keys)), func() bool {
		if pressed && done() {
			return true
		}
		if time.Now().After(next) {
			pressed, next = true, time.Now().Add(pause)
			t.Press(keys)
		}
		return false
	})
}
