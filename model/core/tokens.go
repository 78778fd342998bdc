package core

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/evidence"
	"interlock/model/text"
	"interlock/model/token"
)

// TokenWorld is where tokens are kept. Its errors leave the path out.
type TokenWorld interface {
	// Folder is empty if there is no such folder.
	Folder(dir string) (token.Folder, error)
	// Project fails unless the project that dir belongs to exists.
	Project(dir string) error
	Read(path string, kind token.Kind) token.File
	// Edit changes a file in place. unlocked is why it did so without a lock.
	Edit(path string, kind token.Kind, edit token.Edit) (unlocked, err error)

	// Prepare creates dir if need be. With protect it fails unless Protect could work.
	Prepare(dir string, protect bool) error
	// Create gives fs.ErrExist if a regular file is there already.
	Create(path, content string) error
	Ignore(gitignore string, lines []string) (added int, err error)
	Protect(dir string) error
}

// tokenKinds leaves out a kind that is not usable, which is a config problem.
func (r *reader) tokenKinds() []token.Kind {
	cfg, _ := r.config()
	table, _ := token.Table(cfg.Tokens.Kinds)
	if !reflect.DeepEqual(table, r.tokenTable) {
		r.tokenTable = table
		evidence.ForgetType[token.File](r.cache)
	}
	return r.tokenTable
}

// tokenFolder is a folder that is in use, or that cannot be listed.
type tokenFolder struct {
	token.Folder
	dir      string
	projects []string
	files    []tokenFile
	err      error
}

// tokenFile is a row before its text is cleaned, which is what actions need.
type tokenFile struct {
	token.File
	path    string
	kind    *token.Kind
	verdict token.Verdict
}

// tokenDirs are the folders to look in. Each says whether it should be within
// reach, which the directory of a session in a container need not be.
func (r *reader) tokenDirs(found discovery) map[string]bool {
	dirs := make(map[string]bool, len(found.sessions))
	add := func(project string, ours bool) {
		if filepath.IsAbs(project) {
			dir := token.Dir(project)
			dirs[dir] = dirs[dir] || ours
		}
	}
	for _, s := range found.sessions {
		add(s.cwd, !s.evidence.Foreign)
	}
	cfg, _ := r.config()
	for _, project := range cfg.Tokens.Folders {
		add(config.Expand(project, r.w.Home), true)
	}
	return dirs
}

func (r *reader) tokenFolders(dirs map[string]bool) (folders []*tokenFolder) {
	table, list, used := r.tokenKinds(), r.w.Tokens.Folder, map[string]*tokenFolder{}
	for dir, ours := range dirs {
		f, err := evidence.Folder(r.cache, dir, list)
		if (err != nil && ours) || len(f.Kinds(table)) > 0 {
			used[dir] = &tokenFolder{Folder: f, dir: dir, err: err}
		}
	}
	byID := map[string]*tokenFolder{}
	for _, dir := range slices.Sorted(maps.Keys(used)) {
		id := cmp.Or(used[dir].ID, dir)
		if byID[id] == nil {
			f := used[dir]
			kinds := f.Kinds(table)
			f.files = make([]tokenFile, len(kinds))
			for i, kind := range kinds {
				f.files[i] = r.tokenFile(f, kind)
			}
			byID[id], folders = f, append(folders, f)
		}
		byID[id].projects = append(byID[id].projects, text.Clean(filepath.Dir(dir)))
	}
	return folders
}

func (r *reader) tokenFile(f *tokenFolder, kind *token.Kind) tokenFile {
	t := tokenFile{File: token.File{Missing: true}, path: f.dir + "/" + kind.File, kind: kind}
	if f.Has(*kind) {
		t.File = r.readToken(t.path, kind)
	}
	verdict, next := kind.Judge(t.Content, r.now())
	t.verdict = verdict
	if t.Missing {
		t.verdict.State = token.Missing
	}
	r.cache.DueAt(next)
	return t
}

// readToken takes a file that does not answer for one that may grant something.
func (r *reader) readToken(path string, kind *token.Kind) token.File {
	file, err := evidence.File(r.cache, path, func(path string) (token.File, error) { return r.w.Tokens.Read(path, *kind), nil })
	if err != nil {
		return token.File{Content: token.Content{Fault: err.Error(), Doubtful: true}}
	}
	return file
}

func (r *reader) checkProject(dir string) error {
	_, err := evidence.Within(r.w.Reads, dir, func() (struct{}, error) { return struct{}{}, r.w.Tokens.Project(dir) })
	return err
}

func (r *reader) addTokens(s *model.Snapshot, dirs map[string]bool) {
	folders := r.tokenFolders(dirs)
	s.Tokens = make([]model.Token, 0, len(folders)*len(r.tokenTable))
	s.TokenFolders = make([]model.TokenFolder, 0, len(folders))
	for _, f := range folders {
		if isOverdue(f.err) {
			continue
		}
		if f.err != nil {
			s.Problems = append(s.Problems, model.TokenFolderFailing.New(f.dir, fmt.Sprintf("%s cannot be listed: %v", f.dir, f.err)))
			continue
		}
		row := model.TokenFolder{
			Path: text.Clean(f.dir), Projects: f.projects, Protected: f.Protected(), Owner: f.Owner, Mode: fmt.Sprintf("%04o", f.Mode),
		}
		var lacking []token.Kind
		for _, t := range f.files {
			row.Claimed = cmp.Or(row.Claimed, t.Claim)
			s.Tokens = append(s.Tokens, model.Token{
				Path: row.Path + "/" + t.kind.File, Verdict: t.verdict, Folder: row.Path,
				Grants: t.kind.Grants(), Clear: t.kind.Clear, Identity: t.Identity,
			})
			switch {
			case t.verdict.State == token.Corrupt:
				s.Problems = append(s.Problems, corruptToken(t))
			case t.Missing && row.Protected && !t.kind.Optional:
				lacking = append(lacking, *t.kind)
			}
		}
		if len(lacking) > 0 {
			s.Problems = append(s.Problems, r.missingTokens(f.dir, lacking))
		}
		s.TokenFolders = append(s.TokenFolders, row)
	}
}

func corruptToken(t tokenFile) model.Problem {
	p := model.CorruptToken.New(t.path, t.path+" is corrupt: "+t.Fault, t.Fault, t.Identity)
	if t.Identity == "" || !t.kind.Clear.Allows(true) {
		p.Advice = "interlock will not write to this file. Put a sound one in its place with the tool that owns it."
	}
	return p
}

func (c *Core) missingTokens(dir string, kinds []token.Kind) model.Problem {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.File)
	}
	what := names[0]
	if len(names) > 1 {
		what += " and " + text.Count(len(names)-1, "other file")
	}
	mend := c.initCommand(dir, slices.ContainsFunc(kinds, token.Kind.Own))
	return model.MissingToken.New(dir, fmt.Sprintf("%s is protected and lacks %s: run %s", dir, what, mend), names...)
}

// initCommand is the command that creates dir's files, to be pasted into a shell.
func (c *Core) initCommand(dir string, ownKinds bool) string {
	command := "sudo "
	if ownKinds { // root's config lacks them
		command += "env " + token.Quote("XDG_CONFIG_HOME="+filepath.Dir(filepath.Dir(c.w.ConfigFile))) + " "
	}
	command += "interlock token init "
	// A name that cleaning alters or cuts short would be another folder's.
	if project := token.Quote(filepath.Dir(dir)); text.Cut(project, text.Limit/4) == project && !strings.Contains(project, "`") {
		return "`" + command + project + "`"
	}
	return "`" + command + ".` in that project"
}

// Tokens is a Snapshot of nothing but tokens and their problems: those of one
// project, or with none given, all that can be discovered.
func (c *Core) Tokens(project string) (s model.Snapshot, err error) {
	r := c.newReader().withoutProjects()
	if project != "" {
		if err := r.checkProject(token.Dir(project)); err != nil {
			return s, fmt.Errorf("%s is no project: %w", project, err)
		}
	}
	return gather(r, func() model.Snapshot {
		s := model.Snapshot{Home: text.Clean(c.w.Home)}
		dirs := map[string]bool{token.Dir(project): true}
		if project == "" {
			found := r.discover()
			dirs, s.Problems = r.tokenDirs(found), found.problems
		} else if _, err := r.config(); err != nil {
			s.Problems = append(s.Problems, model.BadConfig.New("", err.Error()))
		}
		r.addTokens(&s, dirs)
		r.addOverdue(&s, discovery{})
		return s
	}), nil
}
