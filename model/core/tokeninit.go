package core

import (
	"errors"
	"io/fs"
	"path/filepath"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/token"
)

// initTokens pre-creates a folder's files. It protects the folder only once all
// are there, because none can be added afterwards.
func (r *reader) initTokens(target model.Target, a model.Action, res *model.Result) {
	dir, protect := token.Dir(target.Name), a.Token.Protect
	store, folder := r.w.Tokens, tokenFile{path: dir}
	if _, err := r.config(); err != nil {
		res.Add(folder.outcome(model.Refused, model.BadConfig.Code, "is left as it was, since kinds may be missing: %v", err))
		return
	}
	if err := r.checkProject(dir); isOverdue(err) {
		res.Add(folder.outcome(model.Failed, model.EvidenceOverdue.Code, "is left as it was: %v", err))
		return
	}
	if err := store.Prepare(dir, protect); err != nil {
		res.Add(folder.outcome(model.Failed, "init-failed", "is left as it was: %v", err))
		return
	}
	var done model.Result
	var lines []string
	for _, kind := range r.tokenKinds() {
		t := tokenFile{path: dir + "/" + kind.File}
		lines = append(lines, filepath.Base(dir)+"/"+kind.File)
		switch err := store.Create(t.path, kind.Empty+"\n"); {
		case err == nil:
			done.Add(t.outcome(model.Done, "created", "is created"))
		case errors.Is(err, fs.ErrExist):
			done.Add(t.outcome(model.Unchanged, "exists", "exists, and is left as it was"))
		case errors.Is(err, fs.ErrPermission):
			done.Add(t.outcome(model.Failed, "protected", "cannot be created: %v. Run %s", err, r.initCommand(dir, kind.Own())))
		default:
			done.Add(t.outcome(model.Failed, "init-failed", "cannot be created: %v", err))
		}
	}
	gitignore := tokenFile{path: filepath.Join(filepath.Dir(dir), ".gitignore")}
	switch added, err := store.Ignore(gitignore.path, lines); {
	case err != nil:
		done.Add(gitignore.outcome(model.Failed, "init-failed", "is left as it was, so git may see tokens: %v", err))
	case added > 0:
		done.Add(gitignore.outcome(model.Done, "ignored", "has %s", text.Count(added, "new line")))
	}
	res.Add(done.Outcomes...)
	if !protect {
		return
	}
	if !done.OK() {
		res.Add(folder.outcome(model.Refused, "incomplete", "was not made protected, because of the failure above"))
	} else if err := store.Protect(dir); err != nil {
		res.Add(folder.outcome(model.Failed, "init-failed", "cannot be protected: %v", err))
	} else {
		res.Add(folder.outcome(model.Done, "protected", "is protected: it is root's, with mode 1755"))
	}
}
