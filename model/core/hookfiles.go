package core

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/verdict"
)

// declared lists the hooks of a session in project under that profile.
func (s *sheet) declared(profile, project string) []verdict.Declared {
	r := s.r
	read := func(path string) verdict.Settings {
		settings, err := consult(s, r.hooks.settings, path, r.w.Hooks.Settings.Settings)
		s.note(model.BadHookSettings, path, err)
		return settings
	}
	cfg, _ := r.config()
	layers := verdict.Layers{Own: []verdict.Settings{read(filepath.Join(profile, "settings.json"))}}
	if managed := config.Expand(cfg.Hooks.ManagedSettings, r.w.Home); filepath.IsAbs(managed) {
		layers.Managed = read(managed)
	}
	if filepath.IsAbs(project) {
		layers.Own = append(layers.Own, read(filepath.Join(project, ".claude", "settings.json")), read(filepath.Join(project, ".claude", "settings.local.json")))
	}
	var plugins []verdict.Declared
	enabled := layers.Plugins()
	for _, name := range slices.Sorted(maps.Keys(enabled)) {
		path := filepath.Join(profile, "plugins", "installed_plugins.json")
		installed, err := consult(s, r.hooks.plugins, path, r.w.Hooks.Settings.Plugins)
		s.note(model.BadHookSettings, path, err)
		root := ""
		for _, install := range installed[name] {
			if install.Project == project || (install.Project == "" && root == "") {
				root = install.Root
			}
		}
		if !filepath.IsAbs(root) {
			continue
		}
		for _, d := range read(filepath.Join(root, "hooks", "hooks.json")).Hooks {
			if d.PluginRoot = root; enabled[name].After(d.Since) {
				d.Since = enabled[name]
			}
			plugins = append(plugins, d)
		}
	}
	return layers.Merge(plugins)
}

func (s *sheet) list(dir, suffix string) []string {
	paths, err := consult(s, s.r.hooks.listings, dir, func(dir string) ([]string, error) { return s.r.w.Hooks.Transcripts.List(dir, suffix) })
	s.note(model.BadHookRecord, dir, err)
	return paths
}

// transcripts finds the session's transcript, and then its subagents'.
func (s *sheet) transcripts() []string {
	r, name := s.r, s.entry.SessionID+".jsonl"
	if s.entry.SessionID == "" || strings.ContainsAny(name, "/\x00") {
		return nil
	}
	exists := func(path string) bool {
		ok, _ := consult(s, r.hooks.exists, path, r.w.Hooks.Transcripts.Exists)
		return ok
	}
	projects := filepath.Join(s.entry.Profile, "projects")
	if !exists(projects) {
		return nil
	}
	path := filepath.Join(projects, usualFolder(s.entry.Cwd), name)
	if !exists(path) {
		path = r.findTranscript(projects, name)
		s.rests = append(s.rests, func() bool { return r.findTranscript(projects, name) == path })
		s.problems = append(s.problems, r.hooks.indexes[projects].problems...)
		if path == "" || !exists(path) {
			return nil
		}
	}
	subagents := s.list(filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents"), ".jsonl")
	return append([]string{path}, slices.DeleteFunc(slices.Clone(subagents), func(path string) bool { return !exists(path) })...)
}

// usualFolder is the name that Claude Code gives a project's folder, as a rule.
func usualFolder(cwd string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || (!unicode.IsLetter(r) && !unicode.IsDigit(r)) {
			return '-'
		}
		return r
	}, cwd[:min(len(cwd), 200)])
}

// transcriptIndex has every transcript of a profile by its file name. It is made
// only when one is not in its usual folder.
type transcriptIndex struct {
	*sheet
	paths   map[string]string
	checked int // the fold in which it last stood
}

func (r *reading) findTranscript(projects, name string) string {
	h := &r.hooks
	index := h.indexes[projects]
	if index == nil || (index.checked != h.fold && !index.stands()) {
		index = &transcriptIndex{sheet: &sheet{r: r}, paths: map[string]string{}}
		for _, dir := range index.list(projects, "") {
			for _, path := range index.list(dir, ".jsonl") {
				index.paths[filepath.Base(path)] = path
			}
		}
		if h.indexes == nil {
			h.indexes = map[string]*transcriptIndex{}
		}
		h.indexes[projects] = index
	}
	index.checked = h.fold
	return index.paths[name]
}
