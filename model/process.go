package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model/text"
)

// ProcessKind is how a process stands to its session.
type ProcessKind string

// The kinds of process.
const (
	// CommandProcess was run by a tool, and is still below the agent.
	CommandProcess ProcessKind = "command"
	// ServerProcess is an MCP server, which is never frozen.
	ServerProcess ProcessKind = "server"
	// DetachedProcess was run by a tool, and has left the agent's tree.
	DetachedProcess ProcessKind = "detached"
	// LeftoverProcess is any of these, once its session has ended.
	LeftoverProcess ProcessKind = "leftover"
)

// Process is one that a session has started.
type Process struct {
	Origin
	PID  int    `json:"pid"`
	Name string `json:"name"`
	// Session is empty if nothing proves which session has started it. SessionID is that of
	// the row that has it, if there is one.
	Session   string `json:"session,omitempty"`
	SessionID string `json:"session_id,omitempty"`
	// Agent is the title of the agent that has started it, and Cwd the folder of its session.
	Agent     string      `json:"agent"`
	Cwd       string      `json:"cwd,omitempty"`
	Kind      ProcessKind `json:"kind"`
	StartedAt time.Time   `json:"started_at,omitzero"`
	// Ports are the TCP ports that it listens on.
	Ports  []int `json:"ports,omitempty"`
	Frozen bool  `json:"frozen,omitempty"`
	// Spared is set if it is never signalled, and SparedAs then says what it is.
	Spared   bool   `json:"spared,omitempty"`
	SparedAs string `json:"spared_as,omitempty"`
	// Arguments may hold secrets, so they are filled in only for the console's details.
	Arguments string `json:"arguments,omitempty"`
}

// Whose names its session, or else says what is known in place of that.
func (p *Process) Whose(home string) string {
	verb := "started by "
	if p.Kind == LeftoverProcess {
		verb = "left by "
	}
	return cmp.Or(p.Session, verb+p.Agent+" in "+text.Tilde(p.Cwd, home))
}

// StateWords says whether it runs, and whether it is spared.
func (p *Process) StateWords() string {
	words := "running"
	if p.Frozen {
		words = frozen.Words
	}
	if p.Spared {
		words += ", spared: " + p.SparedAs
	}
	return words
}

// PortWords is its ports as in ":80 :443".
func (p *Process) PortWords() string {
	words := make([]string, len(p.Ports))
	for i, port := range p.Ports {
		words[i] = ":" + strconv.Itoa(port)
	}
	return strings.Join(words, " ")
}

// CountProcesses is as in "1 process" and "2 processes".
func CountProcesses(n int) string {
	if n == 1 {
		return "1 process"
	}
	return fmt.Sprint(n, " processes")
}

// NameProcesses sums processes up, as in "node :3000, 2 sleep". Those that listen come first.
func NameProcesses(processes []Process) string {
	const most = 8
	var names []string
	counts := map[string]int{}
	listenersFirst := func(a, b Process) int { return cmp.Compare(min(len(b.Ports), 1), min(len(a.Ports), 1)) }
	for _, p := range slices.SortedStableFunc(slices.Values(processes), listenersFirst) {
		name := strings.TrimSpace(p.Name + " " + p.PortWords())
		if counts[name] == 0 {
			names = append(names, name)
		}
		counts[name]++
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprint(counts[name], " ", name)
		}
	}
	if len(names) > most {
		names = append(names[:most], "and others")
	}
	return strings.Join(names, ", ")
}

// LeftoversOf gives the processes that a row's session has left, but for those that are spared.
func (s *Snapshot) LeftoversOf(row *Session) (left []Process) {
	for _, p := range s.Leftovers {
		if p.SessionID == row.ID && p.Host == row.Host && !p.Spared {
			left = append(left, p)
		}
	}
	return left
}
