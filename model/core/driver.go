package core

import (
	"io"
	"reflect"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/verdict"
)

// Driver declares one kind of coding agent, and all that can be done with it. It alone
// knows that agent's files. A function that is given a Scope reads only through that scope's
// cache, which gives each read a deadline and has the file watched. Each may be called from
// several goroutines at once. Name, Sessions and Guard must be set, and the rest may be.
type Driver struct {
	// Name is the "agent" of its sessions in the JSON, Title is what people call it, and
	// Command starts it.
	Name, Title, Command string

	// Sessions lists its sessions. The core judges which of them still live. An entry is
	// never changed: one that differs from the last call's is a new value.
	Sessions func(*Scope) []*consent.Registration
	// Activity says more of a session than its entry holds. It is asked only for what is
	// shown, so an action never waits for it.
	Activity func(*Scope, *consent.Registration) Activity
	// Timeline reads the end of a session's transcripts, whether or not it lives.
	Timeline func(*Scope, *consent.Registration, activity.Request) activity.Timeline
	// Starting lists the processes that must ask the person before they become sessions. Each
	// has its question in WaitingFor.
	Starting func(*Scope) []*consent.Registration
	// Ended lists the sessions that a killed process has left files of, unless Sessions does.
	// Activity gives the last Turn of each.
	Ended func(*Scope) []*consent.Registration
	// Attach gives the command that shows a session with a Job on the user's terminal.
	Attach func(*consent.Registration) ([]string, error)
	// Folders are those of its folders that the environment can move.
	Folders func(config.Config) []string

	// Programs is for an agent whose sessions or profiles are found by their processes. It gives
	// the names that those may have, and the folders that change when one is launched.
	// Scope.Processes then has those processes.
	Programs func() (names, launchDirs []string)
	// IsNoSession is asked about a process that has an agent's name and is in no registry.
	// In doubt it says no.
	IsNoSession func(*Scope, consent.Process) bool

	// Environment is what the agent has told this process, if it has started it.
	Environment Environment
	// SocketOwners gives the sessions that may own a messaging socket, without listing them
	// all, since hooks ask often. pids are hints.
	SocketOwners func(scope *Scope, socket string, pids []int) []*consent.Registration
	// CallingSession is the session whose tool has started this process, or nil. It is for
	// an agent that has no Environment.
	CallingSession func(*Scope) *consent.Registration

	Hooks     HookDriver
	Guard     GuardDriver
	Processes ProcessDriver
}

// ProcessDriver is the part of a Driver that ties to a session what GuardDriver.IsCommand does
// not: its MCP servers, and the processes that have left its tree. All of it may be left out.
type ProcessDriver struct {
	// Variables are all that ReadMark is given of a process's environment. found is false
	// unless they show that a tool has started it, or that it is an MCP server.
	Variables []string
	ReadMark  func(variables map[string]string) (mark guard.Mark, found bool)
	// IsUnmarkedServer is for an agent whose MCP servers have no mark at all.
	IsUnmarkedServer func(agent, child consent.Process) bool
	// IsHook, if set, recognises a hook whose environment is withheld.
	IsHook func(child consent.Process) bool
	// IsProgram is for an agent whose program may have another name than its Command. It
	// is given the first word of a command line.
	IsProgram func(path string) bool
	// Unnamed are the kinds of process whose marks name no session. The guard and live
	// views record those while they are below the agent.
	Unnamed []model.ProcessKind
	// Ending says what is special about ending a session.
	Ending func(*Scope, *consent.Registration) Ending
}

// Ending is what is special about ending one session.
type Ending struct {
	// KeepsProcess is set if its process serves others too, so that only its commands are ended.
	KeepsProcess bool
	// LeavesTerminalRaw is set if it does not restore its terminal on SIGTERM.
	LeavesTerminalRaw bool
	// Warning says what else the person should know.
	Warning string
}

// Environment is what an agent says of a session to the hooks and commands that it starts.
type Environment struct {
	Socket, SessionID, Project string
	// PID is the session's process, and PIDVariable the variable that holds it.
	PID         int
	PIDVariable string
	// Job and Profile stand in for those of an entry that cannot be read.
	Job, Profile string
}

// HookDriver is the part of a Driver that concerns the agent's hooks.
type HookDriver struct {
	OfSession func(*Scope, *consent.Registration) SessionHooks
	// OfProject gives the hooks that a new session in dir would have, once for each profile.
	OfProject func(scope *Scope, dir string) []Declarations
	// StopEvent is the one whose hooks can keep a turn from ending, if that is not Stop.
	StopEvent string

	// The rest is used inside a hook, by the guard and by the wrapper.

	ReadCall func(io.Reader) guard.Call
	// Session is the session that runs the hook, for an agent that has no Environment. Unless
	// found is set, its process is only the nearest ancestor that is no shell.
	Session func(guard.Call) (session consent.Registration, found bool)
	// NeedsTies is set if only a hook can tell which conversation a process is in.
	NeedsTies bool
	// HasRun reports whether the start of a hook's input is this agent's. The wrapper then
	// goes by Rules and EffectOf.
	HasRun   func(input []byte) bool
	Rules    verdict.EventRules
	EffectOf func(verdict.Output) verdict.Effect
}

// GuardDriver is the part of a Driver that concerns pushes, the guard and halts. Unless all
// the fields of its first group are set, the guard is broken for the agent.
type GuardDriver struct {
	// Judging is ByMessage, ByTurn or NoRoutes.
	Judging  Judging
	Settings GuardSettings
	// Inbound gives a session's routes, but for pad's, as if there were no guard. Without
	// withTranscript it leaves out what only a transcript shows, which may be long.
	Inbound func(scope *Scope, session *consent.Registration, withTranscript bool) Inbound
	// IsCommand reports whether a child of the agent runs a tool's command, and so is no
	// hook and no MCP server.
	IsCommand   func(agent, child consent.Process) bool
	WriteAnswer func(out io.Writer, atPrompt bool, answer guard.Answer) error

	// AfterInstall says what the person must still do, if running sessions do not simply
	// take the guard up.
	AfterInstall string
	// ThreadOf gives the id of the session whose tool has started a command, for an agent
	// that runs many sessions in one process.
	ThreadOf func(command consent.Process) string
	// WasCancelled is for an agent that leaves a hook running when the person cancels its call.
	WasCancelled func(call guard.Call, since time.Time) bool
	// MovedTo is for an agent that moves conversations into background jobs, and restarts those.
	// After an error it cannot be told where this one is.
	MovedTo func(*Scope, guard.Conversation) (guard.Move, error)
	// ForkedFrom gives the thread that one was forked from and when, or "".
	ForkedFrom func(*Scope, *consent.Registration) (thread string, at time.Time, err error)
	// RunsWithoutHook says what a halt cannot hold in a session, beside the person's own commands, or gives "".
	RunsWithoutHook func(*Scope, *consent.Registration) string
}

// GuardSettings is how the guard stands in an agent's settings.
type GuardSettings struct {
	OfSession func(*Scope, *consent.Registration) guard.Declaration
	// OfProfiles has one entry for each of the agent's profiles that is set up.
	OfProfiles func(*Scope) []guard.Declaration
	// DefaultFile is where the guard goes if the agent is named and none is set up.
	DefaultFile func() string
	// Add and Remove change the content of a settings file. nil is no file.
	Add    func(content []byte, binary string) ([]byte, error)
	Remove func(content []byte) ([]byte, error)
	// ToolTimeout is how long the user's own settings let the guard hold a tool call.
	ToolTimeout func() time.Duration
}

// Inbound is what an agent knows of the pushes to one session.
type Inbound struct {
	Routes guard.Routes
	// LastPush is the latest that reached the model, or the zero value.
	LastPush guard.Push
}

// agent is a Driver that has been checked.
type agent struct {
	Driver
	// guardFault is why the guard cannot work for it, and guardless is set for a released
	// kind of agent that has never claimed that it could.
	guardFault string
	guardless  bool
}

func checked(d Driver) *agent {
	g := d.Guard
	var lacks string
	switch {
	case g.Judging == nil:
		lacks = "Judging"
	case g.Inbound == nil || g.IsCommand == nil || g.WriteAnswer == nil || d.Hooks.ReadCall == nil:
		lacks = "Inbound, IsCommand, WriteAnswer or ReadCall"
	default:
		lacks = firstUnset(reflect.ValueOf(g.Judging), reflect.ValueOf(g.Settings))
	}
	if lacks != "" {
		return &agent{Driver: d, guardFault: "the driver of " + d.Name + " declares no " + lacks}
	}
	return &agent{Driver: d}
}

// firstUnset names the first field that is left out of the structs, or gives "".
func firstUnset(structs ...reflect.Value) string {
	for _, s := range structs {
		s = reflect.Indirect(s)
		for i := range s.NumField() {
			if s.Field(i).IsZero() {
				return s.Type().Field(i).Name
			}
		}
	}
	return ""
}

// canBeGuarded may be called on nil, which is no agent.
func (a *agent) canBeGuarded() bool { return a != nil && a.guardFault == "" && !a.guardless }

// agentNamed is nil for a name that no Driver has.
func (c *Core) agentNamed(name string) *agent {
	for _, a := range c.agents {
		if a.Name == name {
			return a
		}
	}
	return nil
}
