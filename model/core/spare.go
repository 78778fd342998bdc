package core

// This file says which processes are never signalled. A name only ever spares a process.

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/text"
)

const (
	sparedAsAsker   = "the command that asked"
	sparedAsAgent   = "another agent"
	sparedAsSession = "the session "
	sparedAsBrowser = "a browser"
)

// personsPrograms are those that a person goes on using, whoever has started them.
var personsPrograms = []struct{ what, names string }{
	{"a multiplexer", "tmux tmate screen SCREEN zellij abduco dtach shpool mosh-server wezterm-mux-server"},
	{"a key agent", "ssh-agent gpg-agent keyboxd scdaemon dirmngr gnome-keyring-daemon kwalletd5 kwalletd6 keepassxc git-credential-cache--daemon"},
	{"an editor", "vi vim nvim gvim neovide emacs nano hx kak code code-insiders codium cursor windsurf zed zed-editor " +
		"sublime_text gedit gnome-text-editor kate idea pycharm goland webstorm clion rustrover"},
	{sparedAsBrowser, "firefox firefox-esr firefox-bin librewolf chrome google-chrome chromium chromium-browser chrome_crashpad_handler " +
		"brave brave-browser msedge opera vivaldi vivaldi-bin epiphany qutebrowser"},
}

// programName is the first word of a process's name. A program that gives itself a title may
// have put its arguments after that.
func programName(p consent.Process) string {
	name, _, _ := strings.Cut(p.Name, " ")
	if strings.HasSuffix(name, "MainThread") { // Newer Nodes name their process after that.
		return "node"
	}
	return strings.TrimSuffix(name, ":")
}

// whySpared says what a process is if it must be spared with its descendants, and else gives "".
func (t *processTree) whySpared(p consent.Process, kind model.ProcessKind) string {
	switch sessions := t.live[p.PID]; {
	case len(sessions) > 0:
		return sparedAsSession + text.Cut(sessions[0].name(), 128)
	case t.isInterlock(p):
		return "interlock"
	case t.isAgentProgram(p):
		return sparedAsAgent
	case kind != model.DetachedProcess && kind != model.LeftoverProcess:
		return ""
	}
	if what := t.personsProgram(p); what != "" {
		return what
	}
	if hasOwnTerminal(p) || slices.ContainsFunc(t.children[p.PID], hasOwnTerminal) {
		return "a program with a terminal"
	}
	return ""
}

// personsProgram says what a process is if its name makes it the person's, and else gives "".
func (t *processTree) personsProgram(p consent.Process) string {
	named := consent.Process{Name: programName(p)}
	for _, programs := range personsPrograms {
		if named.HasName(strings.Fields(programs.names)) && (programs.what != sparedAsBrowser || !t.isHeadless(p)) {
			return programs.what
		}
	}
	switch {
	case named.Name == "ssh" && isSSHMaster(t.table.Args(p.PID)):
		return "an ssh master"
	case p.HasName(t.config.Lockers):
		return "a locker"
	case p.HasName(t.config.Spare) || named.HasName(t.config.Spare):
		return "named in processes.spare"
	}
	return ""
}

func hasOwnTerminal(p consent.Process) bool { return p.HasTerminal && p.Leader == p.PID }

func (t *processTree) isInterlock(p consent.Process) bool {
	return p.Name == "interlock" || p.Name == "interlock-gate" || (p.Name == t.ownName && p.Name != "")
}

// isAgentProgram also knows an agent that has no row, and the script that launches one.
func (t *processTree) isAgentProgram(p consent.Process) bool {
	args := t.table.Args(p.PID)
	if len(args) == 0 {
		args = []string{p.Name}
	}
	title, _, _ := strings.Cut(args[0], " ")
	programs := []string{filepath.Base(title), filepath.Base(args[0])}
	if at := slices.IndexFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }); at >= 0 && programName(p) == "node" {
		programs = append(programs, strings.TrimSuffix(filepath.Base(args[1+at]), ".js"))
	}
	isOf := func(a *agent) bool {
		return slices.Contains(programs, a.Command) || (a.Processes.IsProgram != nil && a.Processes.IsProgram(args[0]))
	}
	isListed := func(name string) bool { return slices.Contains(programs, name) }
	return len(t.live[p.PID]) > 0 || slices.ContainsFunc(t.agents, isOf) || slices.ContainsFunc(t.config.Agents, isListed)
}

// isHeadless also goes by a browser's parent, since its helpers do not all have the flag.
func (t *processTree) isHeadless(p consent.Process) bool {
	if at, isTied := t.index[p.Parent]; isTied && t.tied[at].Name == p.Name {
		return t.tied[at].sparedAs == ""
	}
	return strings.Contains(strings.Join(t.table.Args(p.PID), " "), "-headless")
}

// isSSHMaster knows one that has gone into the background by its title, and another by its flags.
func isSSHMaster(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		isFlags := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "-o")
		return strings.Contains(arg, "[mux]") || strings.Contains(strings.ToLower(arg), "controlmaster") || (isFlags && strings.Contains(arg, "M"))
	})
}

// whyHostIsSpared finds the descendants of a spared program that the tree does not show as such.
// The program may have written its title over its own marks. Or a person may have detached the
// process within a spared terminal or multiplexer, where an agent has processes of its own.
func (t *processTree) whyHostIsSpared(p consent.Process, by starter, variables map[string]string) string {
	for _, above := range t.ancestors(p) {
		if what := t.personsProgram(above); what != "" && above.PID != 1 {
			return what
		}
	}
	_, tmux, _ := strings.Cut(variables["TMUX"], ",") // That is socket,pid,index.
	tmux, _, _ = strings.Cut(tmux, ",")
	screen, _, _ := strings.Cut(variables["STY"], ".")
	hosts := []string{tmux, screen}
	if p.HasTerminal {
		hosts = append(hosts, strconv.Itoa(p.Leader))
	}
	for _, host := range hosts {
		pid, _ := strconv.Atoi(host)
		if at, isTied := t.index[pid]; isTied && t.tied[at].sparedAs != "" && t.tied[at].session == by.session {
			return t.tied[at].sparedAs
		}
	}
	return ""
}
