// Package settings reads one of Claude Code's settings files as the agent does: which
// hooks it declares, which of them can never fire, and whether the agent rejects the
// whole file. The rules are those seen on version 2.1.358.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/pretty"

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
)

// Content is all that is kept of one file. If the agent ignores it, it has only its
// hooks, and each of them has a finding that says so.
type Content struct {
	verdict.Settings
	// Inbound is the value of crossSessionInbound, if that is a string.
	Inbound string
	// SaysManagedOnly is set when it has allowManagedHooksOnly, true or false.
	SaysManagedOnly bool
	// HookFiles are the paths, within its plugin, that a manifest names.
	HookFiles []string
	// Rejection is why the agent ignores the file, if it does.
	Rejection *verdict.Finding
	// Doubts are warnings on the file as a whole.
	Doubts []verdict.Finding
}

// Rejected is the error for a file that the agent ignores.
type Rejected struct{ verdict.Finding }

func (r Rejected) Error() string { return fmt.Sprintf("%s, line %d: %s", r.File, r.Line, r.Message) }

// reader is the work on one file.
type reader struct {
	Content
	kind Kind
	// lineEnds are the offsets of the text's line feeds.
	lineEnds []int
	// onlyHooksRejected is set while the rejection spares the file's other settings.
	onlyHooksRejected bool
}

// Parse reads the content of a file. The error, if any, is Rejected.
func Parse(path string, content []byte, modified time.Time, kind Kind) (Content, error) {
	r := reader{Content: Content{Settings: verdict.Settings{File: path, Modified: modified, Plugins: map[string]bool{}}}, kind: kind}
	if len(bytes.TrimSpace(content)) == 0 {
		return r.Content, nil
	}
	for offset, b := range content {
		if b == '\n' {
			r.lineEnds = append(r.lineEnds, offset)
		}
	}
	if !json.Valid(content) {
		content = r.rejectSyntax(content)
	}
	if root := jsonedit.Root(string(content)); root.IsObject() {
		r.readRoot(root)
	} else {
		r.reject(r.line(root), "it must hold a JSON object")
	}
	if r.Rejection == nil {
		return r.Content, nil
	}
	r.ignoreFile()
	return r.Content, Rejected{*r.Rejection}
}

func (r *reader) lineAt(offset int) int {
	before, _ := slices.BinarySearch(r.lineEnds, offset)
	return before + 1
}

func (r *reader) line(n jsonedit.Node) int { return r.lineAt(n.Begin()) }

// at places a finding on a node's line.
func (r *reader) at(n jsonedit.Node, f verdict.Finding) verdict.Finding {
	f.File, f.Line = r.File, r.line(n)
	return f
}

// reject notes the first fault for which the agent ignores the file.
func (r *reader) reject(line int, why string) {
	if r.Rejection == nil {
		r.Rejection = &verdict.Finding{File: r.File, Line: line, Severity: verdict.LevelDead, Code: verdict.CodeFileIgnored, Message: why}
	}
}

// rejectSyntax gives the content without its comments and trailing commas, so that
// its hooks can still be named. It is empty if more is wrong than that.
func (r *reader) rejectSyntax(content []byte) []byte {
	err, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(content, &json.RawMessage{}))
	offset, why := hookfile.DescribeSyntax(content, err)
	r.reject(r.lineAt(offset), why)
	if mended := pretty.Spec(content); json.Valid(mended) {
		return mended
	}
	return nil
}

// ignoreFile applies the rejection to all that the file says.
func (r *reader) ignoreFile() {
	effect := "Claude Code ignores this whole file, so its hooks never run and its permission rules are off too: "
	if r.onlyHooksRejected || r.kind == PluginHooks || r.kind == Manifest {
		effect = "Claude Code ignores every hook in this file: "
	} else {
		r.DisableAll, r.ManagedOnly, r.Inbound, r.Plugins = nil, false, "", map[string]bool{}
	}
	r.Rejection.Message = effect + r.Rejection.Message
	for i := range r.Hooks {
		r.Hooks[i].Findings = append([]verdict.Finding{*r.Rejection}, r.Hooks[i].Findings...)
	}
}

func (r *reader) readRoot(root jsonedit.Node) {
	if r.kind == Own {
		r.checkKeys(root, "")
	}
	members := root.Items()
	for i, member := range members {
		switch {
		case member.Key == "hooks" && isReplaced(members, i):
			r.bury(member, "", r.at(member, replaced(member.Key)), 0)
		case member.Key == "hooks" && r.kind == Manifest:
			r.readManifestHooks(member)
		case member.Key == "hooks":
			r.readEvents(member)
		case r.kind != Manifest:
			r.findMisplaced(member, 0)
		}
	}
	if r.kind != Own && r.kind != Managed {
		return
	}
	if disable := root.Member("disableAllHooks"); disable.IsBool() {
		r.DisableAll = new(disable.Bool())
	}
	r.ManagedOnly, r.Inbound = root.Member("allowManagedHooksOnly").Raw == "true", strings.Clone(root.Member("crossSessionInbound").Str)
	r.SaysManagedOnly = root.Member("allowManagedHooksOnly").IsBool()
	for _, plugin := range root.Member("enabledPlugins").Items() {
		r.Plugins[strings.Clone(plugin.Key)] = plugin.Raw == "true" || plugin.IsArray() // A list is of versions.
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
			r.readEvents(entry)
		} else if entry.Str != "" {
			r.HookFiles = append(r.HookFiles, strings.Clone(entry.Str))
		}
	}
}

// isReplaced reports whether a later member has the same key as member i, and so wins.
func isReplaced(members []jsonedit.Node, i int) bool {
	const farthest = 64 // This keeps a huge object from taking quadratic time.
	return slices.ContainsFunc(members[i+1:min(i+1+farthest, len(members))], func(later jsonedit.Node) bool { return later.Key == members[i].Key })
}

func replaced(key string) verdict.Finding {
	return verdict.LevelDead.Because("duplicate-key", "%q comes again further down, and only the last counts; merge the two", key)
}
