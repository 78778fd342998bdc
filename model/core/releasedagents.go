package core

// This file keeps World.Agents working, whose abilities are found by type assertion.
// interlock itself does not use it: each of its agents declares a Driver, whose fields say
// what these methods do.

import (
	"interlock/model/consent"
	"interlock/model/guard"
)

type (
	// Agent is the earlier form of a Driver. The interfaces below add to it.
	Agent interface {
		Name() string
		Sessions(*Scope) []*consent.Registration
	}
	// Describer gives Driver.Activity.
	Describer interface {
		Activity(*Scope, *consent.Registration) Activity
	}
	// ProcessSeeker gives Driver.Programs.
	ProcessSeeker interface {
		Programs() (names, launchDirs []string)
	}
	// ProcessExplainer gives Driver.IsNoSession.
	ProcessExplainer interface {
		IsNoSession(*Scope, consent.Process) bool
	}
	// CallerFinder gives Driver.SocketOwners.
	CallerFinder interface {
		CallerEntries(scope *Scope, socket string, pids []int) []*consent.Registration
	}
	// CallerRecogniser gives Driver.CallingSession.
	CallerRecogniser interface {
		CallingSession(*Scope) *consent.Registration
	}
	// HookFinder gives Driver.Hooks.
	HookFinder interface {
		SessionHooks(*Scope, *consent.Registration) SessionHooks
		ProjectHooks(scope *Scope, dir string) []Declarations
	}
	// Guardable gives Driver.Guard, but for what runs inside the hook.
	Guardable interface {
		Inbound(scope *Scope, session *consent.Registration, withTranscript bool) Inbound
		SessionGuard(*Scope, *consent.Registration) guard.Declaration
		GuardSetups(*Scope) []guard.Declaration
		DefaultGuardFile() string
		WithGuard(content []byte, binary string) ([]byte, error)
		WithoutGuard(content []byte) ([]byte, error)
		IsCommand(agent, child consent.Process) bool
	}
	// ThreadHost gives GuardDriver.ThreadOf.
	ThreadHost interface {
		ThreadOf(command consent.Process) string
	}
	// LateGuard gives GuardDriver.AfterInstall.
	LateGuard interface {
		AfterInstall() string
	}
)

func adapt(old Agent) *agent {
	a := &agent{Driver: Driver{Name: old.Name(), Sessions: old.Sessions}, guardless: true}
	if x, ok := old.(Describer); ok {
		a.Activity = x.Activity
	}
	if x, ok := old.(ProcessSeeker); ok {
		a.Programs = x.Programs
	}
	if x, ok := old.(ProcessExplainer); ok {
		a.IsNoSession = x.IsNoSession
	}
	if x, ok := old.(CallerFinder); ok {
		a.SocketOwners = x.CallerEntries
	}
	if x, ok := old.(CallerRecogniser); ok {
		a.CallingSession = x.CallingSession
	}
	if x, ok := old.(HookFinder); ok {
		a.Hooks = HookDriver{OfSession: x.SessionHooks, OfProject: x.ProjectHooks}
	}
	if x, ok := old.(Guardable); ok {
		a.guardless, a.Guard = false, GuardDriver{Inbound: x.Inbound, IsCommand: x.IsCommand, Settings: GuardSettings{
			OfSession: x.SessionGuard, OfProfiles: x.GuardSetups, DefaultFile: x.DefaultGuardFile, Add: x.WithGuard, Remove: x.WithoutGuard,
		}}
	}
	if x, ok := old.(ThreadHost); ok {
		a.Guard.ThreadOf = x.ThreadOf
	}
	if x, ok := old.(LateGuard); ok {
		a.Guard.AfterInstall = x.AfterInstall()
	}
	return a
}
