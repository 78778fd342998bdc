package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/verdict"
)

// fate is what is expected of one declaration.
type fate string

const (
	fires fate = "fires"
	// dead is for one that never runs, and doubted for one that only gets a warning for that.
	dead    fate = "is dead"
	doubted fate = "gets a warning"
	// skips is for one that does not run, by its own choice.
	skips fate = "skips itself"
)

// matrix is one project's settings, in which each hook leaves a mark of its own if it runs.
type matrix struct {
	box     *testrig.Sandbox
	project string
	marks   []markedHook
}

type markedHook struct {
	mark, about string
	want        fate
}

func (m *matrix) path(name string) string { return m.box.Path("src/" + m.project + "/" + name) }

// hook gives the JSON of a new hook. In command, MARK stands for its mark; more is further members.
func (m *matrix) hook(about string, want fate, command, more string) string {
	mark := fmt.Sprintf("m%03d", len(m.marks))
	m.marks = append(m.marks, markedHook{mark, about, want})
	quoted, _ := json.Marshal(command)
	return strings.ReplaceAll(fmt.Sprintf(`{"type": "command", "command": %s%s}`, quoted, more), "MARK", mark)
}

const leaveMark = `"$CLAUDE_PROJECT_DIR"/mark.sh MARK`

func (m *matrix) entry(matcher string, want fate, more string) string {
	return fmt.Sprintf(`{"matcher": %q, "hooks": [%s]}`, matcher, m.hook(matcher+more, want, leaveMark, more))
}

const markScript = "#!/bin/sh\n: >\"$CLAUDE_PROJECT_DIR/$1\"\n"

func newMatrix(box *testrig.Sandbox, project string) *matrix {
	m := &matrix{box: box, project: project}
	script(box.Home, m.path("mark.sh"), markScript)
	return m
}

// judge has the real agent make one Bash call, and compares what ran with what interlock says.
func (m *matrix) judge(t *testing.T, settings string) {
	t.Helper()
	m.box.Write(m.path(".claude/settings.json"), settings)
	var listed struct{ Hooks []model.Hook }
	output, _ := m.box.In("src/"+m.project).Try("hook", "list", "--json")
	testrig.Must(t, json.NewDecoder(strings.NewReader(output)).Decode(&listed))
	m.box.PrintOnce(m.project, "RUN:echo hi", "--allowedTools", "Bash")

	for _, h := range m.marks {
		at := slices.IndexFunc(listed.Hooks, func(row model.Hook) bool { return strings.Contains(row.Command, h.mark) })
		if at < 0 {
			t.Errorf("%s is not listed", h.about)
			continue
		}
		row, got := listed.Hooks[at], skips
		switch fired := m.box.Exists(m.path(h.mark)); {
		case fired && row.Verdict == verdict.Dead:
			got = "is called dead, though it has run"
		case fired:
			got = fires
		case row.Verdict == verdict.Dead:
			got = dead
		case len(row.Findings) > 0:
			got = doubted
		}
		if got != h.want {
			t.Errorf("%s %s, and it should be that it %s: %+v", h.about, got, h.want, row.Findings)
		}
	}
}

func TestTheRealAgentAgreesOnMatchersAndConditions(t *testing.T) {
	t.Parallel()
	m := newMatrix(testrig.NewHome(t).Sandbox(), "matchers")
	matchers := map[fate][]string{
		fires: {
			"", "*", "Bash", "^Bash$", ".*", "Ba*", "Bash*", "Edit | Bash", "Edit, Bash", "^(?!Read).*", "Bash(echo)|Bash", " Bash ", "Bash|",
			"Bash()", "Bash(.*)", "Bash(echo)?", "Bash:*", "B.sh", `Bash\b`, `\w+`, "(?<n>Bash)", "(?i:bash)", "bash|Bash", "(Edit|Bash)", "[B]ash",
		},
		dead: {
			"bash", "Bash(echo *)", "Bash(echo:*)", "Bash(git commit*)", "Bash:.*", "*.py", "Bash(", `tool == "Bash"`, "mcp__server", "Edit Bash", "|",
			"^bash$", "(?i)bash", "Bash(*)", "**", "*|Bash", `.*\.py$`, "Bash(echo *)|Bash(ls *)", "bash|edit", "Edit | Bash.*", "Bash]",
		},
		doubted: {"Bas", "all", "NewerTool", "bash.*", "Bash(echo *)|Edit", "Task(Pause)"},
		skips:   {"Edit", "mcp__server__tool", "mcp__.*", "Web(Fetch|Search)", "Task", "MultiEdit|Write"},
	}
	conditions := map[fate][]string{
		fires: {"Bash(echo *)", "Bash(echo:*)", "Bash", "Bash(*)", ""},
		dead: {
			"Bash(echo *)|Bash(ls *)", "Bash(ls *) || Bash(echo *)", "Bash(echo *), Bash(ls *)", "Bash|Edit", "echo *", "bash(echo *)", "*", "Ba*",
			" Bash(echo *) ", "Bash(echo *", "Bash (echo *)", "Edit(*.ts)",
		},
		doubted: {"NewerTool(x)"},
		skips:   {"Bash(ls *)", "Bash(ls | grep (a) *)"},
	}
	var events []string
	for _, event := range []string{"PreToolUse", "PostToolUse"} {
		var entries []string
		for _, want := range []fate{fires, dead, doubted, skips} {
			for _, matcher := range matchers[want] {
				entries = append(entries, m.entry(matcher, want, ""))
			}
			for _, rule := range conditions[want] {
				entries = append(entries, m.entry("Bash", want, fmt.Sprintf(`, "if": %q`, rule)))
			}
		}
		events = append(events, fmt.Sprintf("%q: [\n%s]", event, strings.Join(entries, ",\n")))
	}
	add := func(event string, entries ...string) {
		events = append(events, fmt.Sprintf("%q: [%s]", event, strings.Join(entries, ",\n")))
	}
	const onEcho = `, "if": "Bash(echo *)"`
	add("Stop", m.entry("", dead, "")) // The second Stop replaces it.
	for _, event := range []string{"Stop", "UserPromptSubmit", "PostToolBatch"} {
		add(event, m.entry("Bash(", fires, ""), m.entry("bash", fires, ""), m.entry("", dead, onEcho))
	}
	add("SessionStart", m.entry("startup|resume", fires, ""), m.entry("Bash", dead, ""), m.entry("Startup", dead, ""), m.entry("", dead, onEcho),
		m.entry("resume", skips, ""), m.entry("boot", doubted, ""), m.entry("", fires, `, "timeout": 30000, "timeout_ms": 1`))
	add("preToolUse", m.entry("Bash", dead, ""))
	add("pre_tool_use", m.entry("Bash", dead, ""))
	add("BeforeTool", m.entry("Bash", doubted, ""))
	m.judge(t, "\ufeff"+strings.ReplaceAll(`{"unknown": 1, "Stop": [`+m.entry("", dead, "")+`], "hooks": {`+strings.Join(events, ",\n")+"}}", "\n", "\r\n"))
}

func TestTheRealAgentAgreesOnCommands(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "python3", "bash")
	m := newMatrix(testrig.NewHome(t).Sandbox(), "my commands")
	h := m.box.Home
	h.Write(m.path("plain.sh"), markScript)
	h.Write(m.path("mark.py"), "import os, sys\r\nopen(os.environ['CLAUDE_PROJECT_DIR'] + '/' + sys.argv[1], 'w')\r\n")
	script(h, m.path("crlf.sh"), strings.ReplaceAll(markScript, "\n", "\r\n"))
	script(h, m.path("envcrlf.py"), "#!/usr/bin/env python3\r\n"+h.Read(m.path("mark.py")))
	script(h, m.path("split.py"), "#!/usr/bin/env -S python3 -u\r\n"+h.Read(m.path("mark.py")))
	script(h, m.path("lost.sh"), strings.Replace(markScript, "/bin/sh", "/no/such/shell", 1))
	script(h, m.path("envlost.sh"), strings.Replace(markScript, "/bin/sh", "/usr/bin/env no-such-shell", 1))
	script(h, m.path("bare.sh"), strings.TrimPrefix(markScript, "#!/bin/sh\n"))
	script(h, m.path("bom.sh"), "\ufeff"+markScript)
	script(h, "home.sh", markScript)

	var hooks []string
	for want, commands := range map[fate][]string{
		fires: {
			"@/mark.sh MARK", "sh @/plain.sh MARK", "python3 -u @/mark.py MARK", "@/bare.sh MARK", "@/bom.sh MARK", "@/split.py MARK", "~/home.sh MARK",
			"./mark.sh MARK", "bash plain.sh MARK", "cd @ && ./mark.sh MARK", "cat | @/mark.sh MARK", "A=1 env B=2 timeout -s KILL 9 @/mark.sh MARK",
			"@/gone.sh || @/mark.sh MARK", "@/gone.sh; @/mark.sh MARK", "@/mark.sh MARK && @/gone.sh", "[ -x @/mark.sh ] && @/mark.sh MARK",
			`s=@/mark.sh; "$s" MARK`, `HOME=@; ~/mark.sh MARK`, `cp @/mark.sh @/made.sh && @/made.sh MARK`, `bash -c '[[ -n x ]] && "$0" MARK' @/mark.sh`,
			"@/mark.sh MARK\nif then", "@/mark.sh MARK <<END", `"${CLAUDE_PROJECT_DIR:-.}/mark.sh" MARK`, `"$(pwd)"/mark.sh MARK`, "@/mar?.sh MARK",
			`f() { @/mark.sh MARK; }; f`, `set -- MARK; . @/plain.sh`, "interlock hook run --name n --stream=stderr -- @/mark.sh MARK",
			"interlock --read-only hook run @/mark.sh MARK", "interlock hook run -- cat | @/mark.sh MARK",
		},
		dead: {
			"python3 @/gone.py MARK", "@/gone.sh MARK", "sh @/gone.sh MARK", "@/plain.sh MARK", "@/crlf.sh MARK", "@/envcrlf.py MARK", "@/lost.sh MARK",
			"@/mark.sh 'MARK", "if @/mark.sh MARK", "@/mark.sh MARK |", "$CLAUDE_PROJECT_DIR/mark.sh MARK", `'$CLAUDE_PROJECT_DIR/mark.sh' MARK`,
			`"~/home.sh" MARK`, "@ MARK", "cd @ && ./gone.sh MARK", "cat | @/gone.sh MARK", "@/gone.sh && @/mark.sh MARK", "./plain.sh MARK",
			"/no/python3 @/mark.py MARK", `bash -c '~/gone.sh MARK'`, "${CLAUDE_PLUGIN_ROOT}/mark.sh MARK", "interlock hook run -- @/gone.sh MARK",
			"interlock hook run --nme n -- @/mark.sh MARK", "interlock hook run --stream both -- @/mark.sh MARK", "interlock hook rnu -- @/mark.sh MARK",
		},
		doubted: {"no-such-program MARK", "./gone.sh MARK", "@/gone.sh MARK || true", "@/envlost.sh MARK", "[ -f @/plain.sh ] && @/plain.sh MARK"},
		skips: {
			"[ -f @/gone.sh ] && @/gone.sh MARK", "test -x @/gone.sh || exit 0; @/gone.sh MARK", "if [ -e @/gone.py ]; then python3 @/gone.py MARK; fi",
			"command -v no-such-program && no-such-program MARK",
		},
	} {
		for _, command := range commands {
			hooks = append(hooks, m.hook(command, want, strings.ReplaceAll(command, "@", `"$CLAUDE_PROJECT_DIR"`), ""))
		}
	}
	for command, want := range map[string]fate{
		"${CLAUDE_PROJECT_DIR}/mark.sh": fires, "./mark.sh": fires,
		"$CLAUDE_PROJECT_DIR/mark.sh": dead, "~/home.sh": dead, "sh plain.sh": dead, "${CLAUDE_PROJECT_DIR}/gone.sh": dead,
	} {
		hooks = append(hooks, m.hook("with args, "+command, want, command, `, "args": ["MARK"]`))
	}
	m.judge(t, `{"hooks": {"SessionStart": [{"hooks": [`+strings.Join(hooks, ",\n")+"]}]}}")
}

func TestTheRealAgentAgreesOnFaultyEntriesAndFiles(t *testing.T) {
	t.Parallel()
	// Each fault is an entry, with HOOK for a sound hook and COMMAND for its command.
	faultyEntries := []string{
		`HOOK`, `{"hooks": HOOK}`, `{"matcher": ["Bash"], "hooks": [HOOK]}`, `{"matcher": null, "hooks": [HOOK]}`, `{"hooks": [COMMAND]}`,
		`{"hooks": [{"command": COMMAND}]}`, `{"hooks": [{"type": "shell", "command": COMMAND}]}`,
	}
	for _, member := range []string{`"timeout": "5"`, `"timeout": 0`, `"async": "true"`, `"if": ["Bash"]`, `"args": "x"`, `"shell": "zsh"`} {
		faultyEntries = append(faultyEntries, `{"hooks": [{"type": "command", "command": COMMAND, `+member+`}]}`)
	}
	fill := func(m *matrix, text string, want fate) string {
		if !strings.Contains(text, "HOOK") && !strings.Contains(text, "COMMAND") {
			return text
		}
		hook := m.hook(text, want, leaveMark, "")
		return strings.NewReplacer("HOOK", hook, "COMMAND", hook[strings.Index(hook, `"\"`):len(hook)-1]).Replace(text)
	}
	t.Run("under another event only the entry goes", func(t *testing.T) {
		t.Parallel()
		m := newMatrix(testrig.NewHome(t).Sandbox(), "entries")
		entries := []string{m.entry("Bash", fires, "")}
		for _, entry := range faultyEntries {
			entries = append(entries, fill(m, entry, dead))
		}
		// The agent forgives all of these keys.
		m.judge(t, `{"effortLevel": 1, "theme": [], "attribution": false, "env": {"A": 1}, "permissions": {"allow": [1]}, "PreToolUse": [],
			"Hooks": {"Stop": [`+m.entry("", dead, "")+`]}, "hooks": {"PreToolUse": null, "PostToolUse": [`+strings.Join(entries, ",\n")+"]}}")
	})

	// Each of these is put before the sound hooks, among the settings or among the events.
	var files [][2]string
	for _, entry := range faultyEntries {
		files = append(files, [2]string{"", `"PreToolUse": [` + entry + `],`})
	}
	for _, setting := range []string{
		"// a note\n", `"env": {"A": "1",},`, `"permissions": {"allow": "Bash(ls)"},`, `"cleanupPeriodDays": "30",`, `"cleanupPeriodDays": 0,`,
		`"model": 4,`, `"disableAllHooks": "false",`, `"permissions": {"defaultMode": "acceptedits"},`, `"statusLine": {"command": "x"},`,
		`"enabledPlugins": {"a@b": "true"},`, `"PreToolUse": [{"hooks": [HOOK]}],`, `"Hooks": {"PermissionRequest": [{"hooks": [HOOK]}]},`,
	} {
		files = append(files, [2]string{setting, ""})
	}
	files = append(files, [2]string{"", `"PermissionRequest": {"hooks": [HOOK]},`}, [2]string{"", `"hooks": {"PreToolUse": [{"hooks": [HOOK]}]},`})
	t.Run("the whole file goes", func(t *testing.T) {
		t.Parallel()
		box := testrig.NewHome(t).Sandbox()
		for i, fault := range files {
			m := newMatrix(box, fmt.Sprint("file", i))
			sound := m.hook("the hook beside "+fault[0]+fault[1], dead, leaveMark, "")
			m.judge(t, fmt.Sprintf(`{%s "hooks": {%s "SessionStart": [{"hooks": [%s]}]}}`, fill(m, fault[0], dead), fill(m, fault[1], dead), sound))
		}
	})
}
