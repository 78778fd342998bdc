package claude

import (
	"path/filepath"
	"strings"
	"unicode"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/claude/transcript"
)

const transcriptSuffix = ".jsonl"

// transcriptsRead is what a session's transcripts say. It is empty if there is none.
type transcriptsRead struct {
	transcript.Summary
	// behind is set while more of them is still being read.
	behind bool
}

func (r transcriptsRead) isComplete() bool {
	return !r.behind && (r.Ledger == nil || !r.Ledger.Unreadable)
}

// followTranscripts reads what is new in a session's transcripts, once in a pass.
func (a *Agent) followTranscripts(scope *core.Scope, session *consent.Registration) transcriptsRead {
	return core.Derive(scope, session, func(scope *core.Scope) transcriptsRead {
		paths := findTranscripts(scope, session)
		if len(paths) == 0 {
			return transcriptsRead{}
		}
		summary, behind := a.transcripts.Summarize(paths, scope.Cache.Wake())
		if behind {
			scope.Cache.DependOn(func() bool { return false })
		}
		return transcriptsRead{*summary, behind}
	})
}

// findTranscripts gives the path of the session's transcript, and then those of
// its subagents. There is none before the first prompt.
func findTranscripts(scope *core.Scope, session *consent.Registration) []string {
	name, projects := session.SessionID+transcriptSuffix, filepath.Join(session.Profile, "projects")
	if session.SessionID == "" || strings.ContainsAny(name, "/\x00") {
		return nil
	}
	hasProjects, err := evidence.File(scope.Cache, projects, new(transcript.Source).Exists)
	scope.Report(model.BadHookRecord, projects, err)
	if !hasProjects {
		return nil
	}
	path := filepath.Join(projects, usualFolder(session.Cwd), name)
	if !exists(scope, path) {
		path = indexTranscripts(scope, projects)[name]
		if path == "" || !exists(scope, path) {
			return nil
		}
	}
	paths := []string{path}
	for _, subagent := range list(scope, filepath.Join(strings.TrimSuffix(path, transcriptSuffix), "subagents"), transcriptSuffix) {
		if exists(scope, subagent) {
			paths = append(paths, subagent)
		}
	}
	return paths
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

// indexTranscripts has every transcript of a profile by its file name. It is
// made only when one is not in its usual folder.
func indexTranscripts(scope *core.Scope, projects string) map[string]string {
	return core.Derive(scope, projects, func(scope *core.Scope) map[string]string {
		paths := map[string]string{}
		for _, dir := range list(scope, projects, "") {
			for _, path := range list(scope, dir, transcriptSuffix) {
				paths[filepath.Base(path)] = path
			}
		}
		return paths
	})
}

// exists also has the file watched, which is how a transcript's growth is noticed.
func exists(scope *core.Scope, path string) bool {
	found, err := evidence.Growing(scope.Cache, path, new(transcript.Source).Exists)
	scope.Report(model.BadHookRecord, path, err)
	return found
}

func list(scope *core.Scope, dir, suffix string) []string {
	paths, err := evidence.FolderWith(scope.Cache, dir, suffix, new(transcript.Source).List)
	scope.Report(model.BadHookRecord, dir, err)
	return paths
}

// forgetOtherTranscripts frees what was read of conversations that have ended.
func (a *Agent) forgetOtherTranscripts(registered []*consent.Registration) {
	ids := make(map[string]bool, len(registered))
	for _, entry := range registered {
		ids[entry.SessionID] = true
	}
	a.transcripts.RetainFunc(func(path string) bool { return ids[strings.TrimSuffix(filepath.Base(path), transcriptSuffix)] })
}
