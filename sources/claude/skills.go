package claude

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/internal/file"
)

// skillFiles are where skills and slash commands lie, in a profile and in a project's .claude.
var skillFiles = []string{
	"skills/*/SKILL.md", "commands/*.md", "commands/*/*.md", "plugins/cache/*/*/*/skills/*/SKILL.md", "plugins/cache/*/*/*/commands/*.md",
}

// runsWithoutHook speaks up for a session that has a skill with an inline command.
func runsWithoutHook(scope *core.Scope, session *consent.Registration) string {
	for _, dir := range []string{session.Profile, filepath.Join(session.Cwd, ".claude"), filepath.Join(mainCheckout(scope, session.Cwd), ".claude")} {
		if found, _ := evidence.Unwatched(scope.Cache, dir, hasInlineCommands); found {
			return "a skill's inline commands still run, since Claude Code asks no hook about them"
		}
	}
	return ""
}

func hasInlineCommands(dir string) (bool, error) {
	return slices.ContainsFunc(skillFiles, func(pattern string) bool {
		paths, _ := fs.Glob(os.DirFS(dir), pattern)
		return slices.ContainsFunc(paths, func(path string) bool {
			content, _, _ := file.Read(filepath.Join(dir, path))
			return bytes.Contains(content, []byte("!`")) || bytes.Contains(content, []byte("```!"))
		})
	}), nil
}
