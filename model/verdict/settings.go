package verdict

import (
	"maps"
	"path/filepath"
	"slices"
	"time"
)

// Declared is a hook as a settings file declares it.
type Declared struct {
	Event   string
	Matcher Matcher
	// Label is what transcripts call the hook: its status message, or Command.
	Label, Command string
	// Pasted is what the shell gets, if the agent first pastes the project's folder into Command.
	Pasted string
	// Words is empty unless the hook runs a command.
	Words []string
	// Direct is set when Words are started with no shell, and ForeignShell when Command
	// is not for a POSIX one.
	Direct, ForeignShell bool
	// Bash is set when the agent gives Command to bash, and not to sh.
	Bash bool
	// OtherShell names the shell that gets it, if that is neither.
	OtherShell string
	// FixedFolder is set when no `cd` of the agent's can have moved the folder that it runs in.
	FixedFolder bool
	// FailsOpen is set for a guard of tools that could be told to block when it fails, and is not.
	FailsOpen bool
	// UnsetVariables are the beginnings of names that look like the agent's own, and that it never sets.
	UnsetVariables string
	// Repository is the top of the project's repository, if the command asks for that.
	Repository string
	// ProjectVariables are those in which the agent names the project's folder, and
	// PluginVariable is the one for PluginRoot. An agent with none for the project gives an
	// empty list, since released.go has defaults for nil and for "".
	ProjectVariables []string
	PluginVariable   string
	// Rewakes is set for an Async hook whose exit 2 is meant to wake the model.
	Async, Rewakes bool
	// Conditional is set when more than the matcher decides whether it runs.
	Conditional bool
	Timeout     time.Duration

	File, PluginRoot string
	// Line is that of its command in File.
	Line int
	// Enforced is set for the hook of a plugin that the managed settings enable.
	Enforced bool
	// Findings are what is wrong with it.
	Findings []Finding
	// Script is the file that it runs, if that is known and is there. ScriptChanged
	// is when that file, or its mode, last changed.
	Script        string
	ScriptChanged time.Time
	// Since is when the declaration may last have changed.
	Since time.Time
	// DisabledBy is the file that turns the hook off.
	DisabledBy string
}

// Settings is what one file says about hooks.
type Settings struct {
	File     string
	Modified time.Time
	Hooks    []Declared
	// DisableAll is nil where the file does not say.
	DisableAll  *bool
	ManagedOnly bool
	Plugins     map[string]bool
}

// Install is a plugin's folder. One with a Project serves only there.
type Install struct{ Root, Project string }

// Layers are a session's settings: its own from the weakest to the strongest,
// and the managed ones above them.
type Layers struct {
	Own     []Settings
	Managed Settings
}

// Plugins gives each enabled plugin, with the time since which it surely is.
func (l Layers) Plugins() map[string]time.Time {
	enabled := map[string]time.Time{}
	for _, s := range append(slices.Clip(l.Own), l.Managed) {
		for name, on := range s.Plugins {
			enabled[name] = s.Modified
			if !on {
				delete(enabled, name)
			}
		}
	}
	return enabled
}

// PluginHooks lists the hooks of the plugins that are enabled in project.
// installed is called only if there are any. hooksOf reads one plugin's folder.
func (l Layers) PluginHooks(project string, installed func() map[string][]Install, hooksOf func(root string) Settings) (hooks []Declared) {
	enabledSince := l.Plugins()
	if len(enabledSince) == 0 {
		return nil
	}
	installs := installed()
	for _, name := range slices.Sorted(maps.Keys(enabledSince)) {
		root := pluginRoot(installs[name], project)
		if !filepath.IsAbs(root) {
			continue
		}
		for _, hook := range hooksOf(root).Hooks {
			hook.PluginRoot, hook.Enforced = root, l.Managed.Plugins[name]
			if enabledSince[name].After(hook.Since) {
				hook.Since = enabledSince[name]
			}
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

// pluginRoot prefers the project's own install of a plugin to the general one.
func pluginRoot(installs []Install, project string) (root string) {
	for _, install := range installs {
		if install.Project == project || (install.Project == "" && root == "") {
			root = install.Root
		}
	}
	return root
}

// Merge lists every hook, the plugins' too, and marks those that are turned off.
func (l Layers) Merge(plugins []Declared) (all []Declared) {
	var off, managedOff string
	for _, s := range append(slices.Clip(l.Own), l.Managed) {
		if s.DisableAll != nil {
			off = ""
			if *s.DisableAll {
				off = s.File
			}
		}
	}
	if off == l.Managed.File {
		managedOff = off
	}
	if l.Managed.ManagedOnly {
		off = l.Managed.File
	}
	add := func(hooks []Declared, disabledBy string) {
		for _, d := range hooks {
			d.DisabledBy = disabledBy
			if d.Enforced {
				d.DisabledBy = managedOff
			}
			all = append(all, d)
		}
	}
	add(l.Managed.Hooks, managedOff)
	for _, s := range l.Own {
		add(s.Hooks, off)
	}
	add(plugins, off)
	return all
}
