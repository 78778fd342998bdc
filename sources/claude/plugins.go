package claude

// This file finds the hooks of plugins, and those in the front matter of subagents, skills and commands.

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/internal/file"
)

const pluginFolder, usualHooksFile = ".claude-plugin", "hooks/hooks.json"

// pluginHooks reads a plugin's manifest, its usual file of hooks, those that the manifest names, and its front matter.
func (all *declarations) pluginHooks(root string) []verdict.Declared {
	manifest := readLayer(all.scope, filepath.Join(root, pluginFolder, "plugin.json"), settings.Manifest)
	hooks, read := slices.Clone(all.use(manifest).Hooks), []string{manifest.File}
	for _, name := range append([]string{usualHooksFile}, manifest.HookFiles...) {
		if path := filepath.Join(root, name); !slices.Contains(read, path) {
			hooks, read = append(hooks, all.use(readLayer(all.scope, path, settings.PluginHooks)).Hooks...), append(read, path)
		}
	}
	for i := range hooks {
		hooks[i].PluginRoot = root
	}
	return append(hooks, all.frontMatterHooks(root, root)...)
}

// pluginsIn gives dir if it is a plugin, and those within it that its marketplace lists.
func pluginsIn(scope *core.Scope, dir string) (roots []string) {
	usual := readLayer(scope, filepath.Join(dir, usualHooksFile), settings.PluginHooks)
	namesItsRoot := slices.ContainsFunc(usual.Hooks, func(d verdict.Declared) bool { return strings.Contains(d.Command, "CLAUDE_PLUGIN_ROOT") })
	if !namesItsRoot && len(namesIn(scope, filepath.Join(dir, pluginFolder))) == 0 {
		return nil
	}
	sources, _ := evidence.File(scope.Cache, filepath.Join(dir, pluginFolder, "marketplace.json"), func(path string) (sources []string, err error) {
		content, _, err := file.ReadSettings(path)
		for _, source := range gjson.GetBytes(content, "plugins.#.source").Array() {
			sources = append(sources, filepath.Join(gjson.GetBytes(content, "metadata.pluginRoot").Str, source.Str))
		}
		return sources, err
	})
	roots = []string{dir}
	for _, source := range sources {
		if root := filepath.Join(dir, source); filepath.IsLocal(source) && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

func namesIn(scope *core.Scope, dir string) []string {
	folder, _ := evidence.Folder(scope.Cache, dir, readProjectFolder)
	return folder.names
}

// frontMatterHooks reads a profile, a project's .claude or a plugin. pluginRoot is set for the last.
func (all *declarations) frontMatterHooks(dir, pluginRoot string) (hooks []verdict.Declared) {
	for _, kind := range namesIn(all.scope, dir) {
		for _, path := range all.markdownFiles(dir, kind) {
			l := readLayer(all.scope, path, settings.FrontMatter)
			l.err = nil // It may well declare no hook, and is then none of our business.
			for _, hook := range all.use(l).Hooks {
				hook.PluginRoot = pluginRoot
				switch {
				case kind == "skills" && pluginRoot == "":
					hook.PluginRoot = filepath.Dir(path)
				case kind == "agents" && hook.Event == verdict.Stop:
					hook.Event = "SubagentStop"
				}
				if kind == "agents" && pluginRoot != "" {
					ignored := verdict.LevelDead.Because("misplaced", "Claude Code ignores the hooks of a plugin's subagent; declare it in %s", usualHooksFile)
					ignored.File, ignored.Line = hook.File, hook.Line
					hook.Findings = append(slices.Clip(hook.Findings), ignored)
				}
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

// markdownFiles lists the subagents, skills or commands in dir. It has none of any other kind.
func (all *declarations) markdownFiles(dir, kind string) (paths []string) {
	const deepest = 3
	var walk func(dir string, depth int)
	walk = func(dir string, depth int) {
		for _, name := range namesIn(all.scope, dir) {
			switch path := filepath.Join(dir, name); {
			case kind == "skills":
				paths = append(paths, filepath.Join(path, "SKILL.md"))
			case strings.HasSuffix(name, ".md"):
				paths = append(paths, path)
			case depth < deepest && !strings.Contains(name, "."):
				walk(path, depth+1)
			}
		}
	}
	if kind == "agents" || kind == "skills" || kind == "commands" {
		walk(filepath.Join(dir, kind), 0)
	}
	return paths
}
