package core

// This file keeps a World working that has the fields of the first release in
// place of Agents and Pad. It is frozen at what that release read. interlock
// itself does not use it: see sources/claude and sources/pad.

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/verdict"
)

// Givers is the released name of hooksWithVerdicts.
type Givers = hooksWithVerdicts

// hookRules is nil for a released kind of agent, whose Habits only say how it differs from
// Claude Code.
func (r *reader) hookRules(a *agent, hooks SessionHooks) *verdict.HookRules {
	if a.guardless || !slices.ContainsFunc(r.w.Drivers, func(d Driver) bool { return d.Name == a.Name }) {
		return nil
	}
	return &hooks.Rules
}

// Registry reads what Claude Code and pad say about sessions. A file that is
// not there gives fs.ErrNotExist; a folder that is not there is empty.
type Registry interface {
	List(dir string) (paths []string, err error)
	Claude(path string) (consent.Registration, error)
	Pad(path string) (consent.Registration, error)
	Switch(path string) consent.Switch
}

// HookSettings reads which hooks are declared. A file that is not there declares
// none, and beside an error come those that could be understood.
type HookSettings interface {
	Settings(path string) (verdict.Settings, error)
	Plugins(path string) (map[string][]verdict.Install, error)
}

// Transcripts follows what Claude Code records.
type Transcripts interface {
	List(dir, suffix string) (paths []string, err error)
	Exists(path string) (bool, error)
	// Follow takes a transcript and then its subagents'. Unless wake is nil it may
	// answer while it is behind, and calls wake when it has caught up.
	Follow(paths []string, wake func()) (ledger *verdict.Ledger, behind bool)
	Retain(transcripts map[string]bool)
}

type releasedClaude struct{ w World }

func (releasedClaude) Name() string { return "claude" }

func (a releasedClaude) profiles(scope *Scope, first []string) (dirs []string) {
	for _, profile := range slices.Concat(first, scope.Config().ClaudeDirs) {
		dirs = append(dirs, config.Expand(profile, a.w.Home))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

func (a releasedClaude) Sessions(scope *Scope) (entries []*consent.Registration) {
	for _, profile := range a.profiles(scope, a.w.ClaudeDirs) {
		if dir := filepath.Join(profile, "sessions"); !slices.Contains(scope.searched, dir) {
			entries = append(entries, scope.ReadRegistry(dir, a.w.Registry.List, a.w.Registry.Claude)...)
		}
	}
	if scope.Cache.Wake() != nil && a.w.Hooks.Transcripts != nil {
		wanted := map[string]bool{}
		for _, entry := range entries {
			wanted[a.transcript(scope.Apart(), entry)] = true
		}
		a.w.Hooks.Transcripts.Retain(wanted)
	}
	return entries
}

func (a releasedClaude) list(scope *Scope, dir, suffix string) []string {
	paths, err := evidence.FolderWith(scope.Cache, dir, suffix, a.w.Hooks.Transcripts.List)
	scope.Report(model.BadHookRecord, dir, err)
	return paths
}

func (a releasedClaude) transcript(scope *Scope, entry *consent.Registration) string {
	byID := Derive(scope, entry.Profile, func(scope *Scope) map[string]string {
		byID := map[string]string{}
		for _, dir := range a.list(scope, filepath.Join(entry.Profile, "projects"), "") {
			for _, path := range a.list(scope, dir, ".jsonl") {
				byID[strings.TrimSuffix(filepath.Base(path), ".jsonl")] = path
			}
		}
		return byID
	})
	return byID[entry.SessionID]
}

func (a releasedClaude) SessionHooks(scope *Scope, entry *consent.Registration) (hooks SessionHooks) {
	hooks.Declared = a.declared(scope, entry.Profile, entry.Cwd)
	main := a.transcript(scope, entry)
	if main == "" {
		return hooks
	}
	paths := append([]string{main}, a.list(scope, filepath.Join(strings.TrimSuffix(main, ".jsonl"), "subagents"), ".jsonl")...)
	for _, path := range paths {
		_, _ = evidence.File(scope.Cache, path, a.w.Hooks.Transcripts.Exists) // This has it watched.
	}
	hooks.Ledger, hooks.Behind = a.w.Hooks.Transcripts.Follow(paths, scope.Cache.Wake())
	return hooks
}

func (a releasedClaude) ProjectHooks(scope *Scope, dir string) (perProfile []Declarations) {
	for _, profile := range a.profiles(scope, a.w.ClaudeDirs[:min(len(a.w.ClaudeDirs), 1)]) {
		perProfile = append(perProfile, Declarations{Declared: a.declared(scope, profile, dir)})
	}
	return perProfile
}

func (a releasedClaude) declared(scope *Scope, profile, project string) []verdict.Declared {
	read := func(dir, name string) verdict.Settings {
		path := filepath.Join(dir, name)
		if !filepath.IsAbs(path) {
			return verdict.Settings{}
		}
		settings, err := evidence.File(scope.Cache, path, a.w.Hooks.Settings.Settings)
		scope.Report(model.BadHookSettings, path, err)
		return settings
	}
	layers := verdict.Layers{
		Own:     []verdict.Settings{read(profile, "settings.json"), read(project, ".claude/settings.json"), read(project, ".claude/settings.local.json")},
		Managed: read(config.Expand(scope.Config().Hooks.ManagedSettings, a.w.Home), ""),
	}
	return layers.Merge(layers.PluginHooks(project,
		func() map[string][]verdict.Install {
			path := filepath.Join(profile, "plugins/installed_plugins.json")
			installed, err := evidence.File(scope.Cache, path, a.w.Hooks.Settings.Plugins)
			scope.Report(model.BadHookSettings, path, err)
			return installed
		},
		func(root string) verdict.Settings { return read(root, "hooks/hooks.json") }))
}

type releasedPad struct{ w World }

func (p releasedPad) Sessions(scope *Scope) []*consent.Registration {
	return scope.ReadRegistry(p.w.PadDir, p.w.Registry.List, p.w.Registry.Pad)
}

func (p releasedPad) Configured(scope *Scope) bool { return p.read(scope, p.w.PadConfig).Exists }

func (p releasedPad) AutoArm(scope *Scope, dir string) consent.AutoArm {
	return consent.FindAutoArm(dir, p.w.PadConfig, func(path string) consent.Switch { return p.read(scope, path) })
}

func (p releasedPad) read(scope *Scope, path string) consent.Switch {
	setting, err := evidence.File(scope.Cache, path, func(path string) (consent.Switch, error) { return p.w.Registry.Switch(path), nil })
	setting.Overdue = err != nil
	return setting
}

// table is the ProcessTable of a World that has a GuardWorld.
func (c *Core) table() ProcessTable {
	if c.w.Guard.Table != nil {
		return c.w.Guard.Table
	}
	return freezerTable{c.w.Guard.Freezer}
}

// freezerTable knows no more than a Freezer does.
type freezerTable struct{ Freezer }

var errCannotEnd = errors.New("processes cannot be ended here")

func (f freezerTable) List() ([]consent.Process, error)         { return f.All() }
func (freezerTable) Children(int) []consent.Process             { return nil }
func (freezerTable) IsOwn(int) bool                             { return true }
func (freezerTable) SharesPIDs(int) bool                        { return true }
func (freezerTable) Variables(int, ...string) map[string]string { return map[string]string{} }
func (freezerTable) Args(int) []string                          { return nil }
func (freezerTable) StartTime(consent.Process) time.Time        { return time.Time{} }
func (freezerTable) Ports([]int) map[int][]int                  { return nil }
func (freezerTable) Terminate(guard.Process) error              { return errCannotEnd }
func (freezerTable) Kill(guard.Process) error                   { return errCannotEnd }
func (freezerTable) AwaitEnd([]guard.Process, time.Duration)    {}
