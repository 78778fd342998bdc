// Package settings reads one of Claude Code's settings files as the agent does: which
// hooks it declares, which of them can never fire, and whether the agent rejects the
// whole file. The rules are those seen on version 2.1.358.
package settings

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/jsonedit"
)

// Kind is the use of a file, which decides how strictly the agent reads it.
type Kind int

// The kinds.
const (
	// Own are the user's, a project's, and those of --settings.
	Own Kind = iota
	Managed
	// PluginHooks is a plugin's hooks.json, and Manifest its plugin.json.
	PluginHooks
	Manifest
	// FrontMatter is that of a subagent, a skill or a command, once it has been made JSON.
	FrontMatter
)

func (k Kind) isPlugins() bool { return k == PluginHooks || k == Manifest }

// Content is all that is kept of one file. If the agent ignores it, it has only its
// hooks, and each of them has a finding that says so.
type Content struct {
	verdict.Settings
	// Inbound is the value of crossSessionInbound, if that is a string.
	Inbound string
	// SaysManagedOnly is set when it has allowManagedHooksOnly, true or false.
	SaysManagedOnly bool
	// PluginHooksOnly is whether strictPluginOnlyCustomization covers hooks. It is nil where the file
	// has no such switch, and for a list without them, which is added to those of other files.
	PluginHooksOnly *bool
	// HookFiles are the paths, within its plugin, that a manifest names.
	HookFiles []string
	// Rejection is why the agent ignores the file, if it does.
	Rejection *verdict.Finding
	// Doubts are warnings on the file as a whole.
	Doubts []verdict.Finding
}

// Rejected is the error for a file that the agent ignores.
type Rejected = hookfile.Rejected

// reader is the work on one file.
type reader struct {
	*hookfile.File
	kind      Kind
	hookFiles []string
	doubts    []verdict.Finding
}

// These begin the message on a file that the agent rejects.
const (
	ignoresFile  = "Claude Code ignores this whole file, so its hooks never run and its permission rules are off too"
	ignoresHooks = "Claude Code ignores every hook in this file"
)

// Parse reads the content of a file. The error, if any, is Rejected.
func Parse(path string, content []byte, modified time.Time, kind Kind) (Content, error) {
	c := Content{Settings: verdict.Settings{File: path, Modified: modified, Plugins: map[string]bool{}}}
	if len(bytes.TrimSpace(content)) == 0 {
		return c, nil
	}
	r, source := &reader{kind: kind}, string(content)
	rules := &hookfile.Rules{
		Agent: "Claude Code", Rejected: ignoresFile, Events: knownEvents, ActionKeys: "command url prompt",
		AllowsNullEvent: true, LastKeyWins: true, Thorough: true,
		// The agent would rather have no file than lose a guard of tools unseen.
		RejectsUnder: func(event string) bool { return kind != FrontMatter && text.IsOneOf(guardingEvents, event) },
		Matcher:      readMatcher, Declare: declare, Hook: r.checkHook,
		Entry: checkEntry, Shape: shapeFault, UnknownEvent: unknownEvent, Misplaced: r.misplaced,
	}
	if kind.isPlugins() {
		rules.Rejected = ignoresHooks
	}
	r.File = hookfile.New(rules, path, modified, source)
	root := r.Root(source)
	if kind == Managed && r.Rejection == nil {
		rules.Rejected = ignoresHooks // A faulty hook spares the other managed settings.
	}
	if root.IsObject() {
		r.readRoot(root)
	}
	c.Hooks, c.HookFiles, c.Rejection, c.Doubts = r.Declared(), r.hookFiles, r.Rejection, r.doubts
	if kind.isPlugins() {
		return c, r.Fault()
	}
	managedOnly := root.Member("allowManagedHooksOnly")
	c.SaysManagedOnly = managedOnly.IsBool()
	if r.Rejection == nil || rules.Rejected == ignoresHooks {
		c.DisableAll, c.ManagedOnly = hookfile.Bool(root.Member("disableAllHooks")), managedOnly.Raw == "true"
		strict := root.Member("strictPluginOnlyCustomization")
		c.PluginHooksOnly = hookfile.Bool(strict)
		if slices.ContainsFunc(strict.Items(), func(item jsonedit.Node) bool { return item.Str == "hooks" }) {
			c.PluginHooksOnly = new(true)
		}
		c.Inbound = strings.Clone(root.Member("crossSessionInbound").Str)
		for _, plugin := range root.Member("enabledPlugins").Items() {
			c.Plugins[strings.Clone(plugin.Key)] = plugin.Raw == "true" || plugin.IsArray() // A list is of versions.
		}
	}
	return c, r.Fault()
}

func (r *reader) readRoot(root jsonedit.Node) {
	if r.kind == Own {
		r.checkKeys(root, "")
	}
	members := root.Items()
	for i, member := range members {
		switch {
		case member.Key == "hooks" && hookfile.IsReplaced(members, i):
			r.MarkReplaced(member, "")
		case member.Key == "hooks" && r.kind == Manifest:
			r.readManifestHooks(member)
		case member.Key == "hooks":
			r.ReadEvents(member)
		case r.kind != Manifest:
			r.FindMisplaced(member, 0)
		}
	}
}

// readManifestHooks takes a path, the events themselves, or a list of both.
func (r *reader) readManifestHooks(hooks jsonedit.Node) {
	entries := []jsonedit.Node{hooks}
	if hooks.IsArray() {
		entries = hooks.Items()
	}
	for _, entry := range entries {
		if entry.IsObject() {
			r.ReadEvents(entry)
		} else if entry.Str != "" {
			r.hookFiles = append(r.hookFiles, strings.Clone(entry.Str))
		}
	}
}

// misplaced words the fault of an event in the wrong place, and rejects the file if the agent does.
func (r *reader) misplaced(member jsonedit.Node, event, usual string) string {
	if r.kind == Manifest {
		return fmt.Sprintf(`plugin.json takes the events without a second "hooks" around them; write "hooks": {%q: [...]}`, event)
	}
	if r.kind == Own && text.IsOneOf(guardingEvents, event) {
		r.Reject(member, usual)
	}
	return usual
}
