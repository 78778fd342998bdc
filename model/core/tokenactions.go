package core

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/crash"
	"interlock/model/evidence"
	"interlock/model/text"
	"interlock/model/token"
)

// pathAction applies a token verb to one of its targets.
type pathAction func(*reader, model.Target, model.Action, *model.Result)

func isRelative(t model.Target) bool { return !filepath.IsAbs(t.Name) }

// onEachPath makes the handler of a verb that takes one path or more.
func onEachPath(act pathAction) func(*Core, model.Action, *model.Result) {
	return func(c *Core, a model.Action, res *model.Result) {
		switch {
		case slices.ContainsFunc(a.Targets, isRelative):
			res.Add(model.Refused.Because(model.CodeUsage, "%s takes absolute paths", a.Verb))
		case a.All:
			res.Add(model.Refused.Because(model.CodeUsage, "%s cannot take all files here", a.Verb))
		case len(a.Targets) == 0:
			res.Add(model.Refused.Because(model.CodeUsage, "%s needs a path", a.Verb))
		default:
			r := c.newReader().withoutProjects()
			for _, target := range a.Targets {
				act(r, target, a, res)
			}
		}
	}
}

func (c *Core) clearTokens(a model.Action, res *model.Result) {
	switch everywhere := len(a.Targets) == 0; {
	case a.Token.Expired && (everywhere || (!a.All && !slices.ContainsFunc(a.Targets, isRelative))):
		c.clearExpiredTokens(a.Targets, res)
	case a.All && everywhere:
		c.clearActiveTokens(res, res)
		if len(res.Outcomes) == 0 {
			res.Add(model.Unchanged.Because("none-active", "no token is active").On("all", ""))
		}
	default:
		onEachPath((*reader).clearNamedToken)(c, a, res)
	}
}

func (r *reader) clearNamedToken(target model.Target, _ model.Action, res *model.Result) {
	t, known := r.namedToken(target)
	if !known {
		res.Add(r.unknownToken(t))
		return
	}
	res.Add(r.clearToken(t, res))
	if strings.HasPrefix(t.kind.File, "bypass-") {
		warnOfDatabases([]tokenFile{t}, res)
	}
}

// ownToken lets act have only a token that interlock may grant or spend just now.
func ownToken(act func(*Core, tokenFile, model.Action, *model.Result) model.Outcome) pathAction {
	return func(r *reader, target model.Target, a model.Action, res *model.Result) {
		switch t, known := r.namedToken(target); {
		case !known:
			res.Add(r.unknownToken(t))
		case !t.kind.Own():
			res.Add(t.outcome(model.Refused, "not-own-kind",
				"is GENTYR's: interlock neither grants nor spends its approvals. `interlock token clear` withdraws one"))
		case !t.kind.Grants() || !t.kind.Clear.Allows(true):
			res.Add(t.outcome(model.Refused, "not-a-token", "is no token: its kind has no expiry, or may never be cleared"))
		case r.lockedDown():
			res.Add(t.outcome(model.Refused, "lockdown", "is left as it was, %s", r.lockdownExcuse()))
		default:
			res.Add(act(r.Core, t, a, res))
		}
	}
}

// namedToken finds the kind of a target. Its Identity is what must be found
// there, if anything.
func (r *reader) namedToken(target model.Target) (t tokenFile, known bool) {
	t.path, t.Identity = filepath.Clean(target.Name), target.Identity
	table := r.tokenKinds()
	at := slices.IndexFunc(table, func(k token.Kind) bool { return k.File == filepath.Base(t.path) })
	if at < 0 {
		return t, false
	}
	t.kind = &table[at]
	if t.Identity != "" && r.readToken(t.path, t.kind).Identity != t.Identity {
		// The name came from a Snapshot, where cleaning may have altered it.
		for dir := range r.tokenDirs(gather(r, r.discover)) {
			path := dir + "/" + t.kind.File
			if text.Clean(dir) == filepath.Dir(target.Name) && r.readToken(path, t.kind).Identity == t.Identity {
				t.path = path
			}
		}
	}
	return t, true
}

func (r *reader) unknownToken(t tokenFile) model.Outcome {
	advice := "name one of GENTYR's, or add a [[tokens.kind]] to " + r.w.ConfigFile
	if _, err := r.config(); err != nil {
		advice = "the config has a fault: " + err.Error()
	}
	return t.outcome(model.Refused, "unknown-kind", "is no state file that interlock knows: %s", advice)
}

// outcome begins its message with the file's path.
func (t tokenFile) outcome(status model.Status, code, format string, args ...any) model.Outcome {
	dir := filepath.Dir(t.path)
	if token.Dir(dir) == dir {
		dir = filepath.Dir(dir)
	}
	return status.Because(code, "%s %s", t.path, fmt.Sprintf(format, args...)).On(t.path, filepath.Base(dir)+"/"+filepath.Base(t.path))
}

// tokenChange decides, while the locks are held, what to write and how that ends.
type tokenChange func(old []byte) ([][]byte, model.Outcome)

// editTimeout is longer than the wait for both of a token's locks.
const editTimeout = 6 * time.Second

// editInTime gives up on a folder that does not answer. An edit that is given up
// writes nothing, unless it had begun to.
func (c *Core) editInTime(t tokenFile, edit token.Edit) (unlocked, err error) {
	if err := c.newReader().checkProject(t.path); isOverdue(err) {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), editTimeout)
	defer cancel()
	type ending struct{ unlocked, err error }
	ended, values := make(chan ending, 1), edit.Values
	edit.Values = func(old []byte, identity string) ([][]byte, error) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return values(old, identity)
	}
	crash.Go(func() {
		unlocked, err := c.w.Tokens.Edit(t.path, *t.kind, edit)
		ended <- ending{unlocked, err}
	})
	select {
	case e := <-ended:
		return e.unlocked, e.err
	case <-ctx.Done():
		return nil, evidence.ErrOverdue
	}
}

func (c *Core) editToken(t tokenFile, urgent bool, res *model.Result, change tokenChange) model.Outcome {
	var o model.Outcome
	unlocked, err := c.editInTime(t, token.Edit{Urgent: urgent, Values: func(old []byte, identity string) (values [][]byte, _ error) {
		if t.Identity != "" && t.Identity != identity {
			return nil, token.Refuse(token.ErrChanged)
		}
		values, o = change(old)
		return values, nil
	}})
	_, refused := errors.AsType[token.Refusal](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t.outcome(model.Failed, "missing", "does not exist, and is never created here: `interlock token init` does that")
	case isOverdue(err):
		return t.outcome(model.Failed, model.EvidenceOverdue.Code, "may be unchanged, because %v", err)
	case errors.Is(err, token.ErrChanged):
		return t.outcome(model.Refused, "changed", "is left as it was: %v", err)
	case refused:
		return t.outcome(model.Refused, "unfit-file", "is left as it was: %v", err)
	case err != nil:
		return t.outcome(model.Failed, "write-failed", "could not be written: %v", err)
	case unlocked != nil && o.Status == model.Done:
		res.Warn("wrote %s without the lock: %v", t.path, unlocked)
	}
	return o
}

func (t tokenFile) emptied() [][]byte { return [][]byte{[]byte(t.kind.Empty)} }

func (c *Core) clearToken(t tokenFile, res *model.Result) model.Outcome {
	if !t.kind.Clear.Allows(true) {
		return t.outcome(model.Refused, "never-cleared", "is never cleared: it is a record that other tools rely on")
	}
	return c.editToken(t, t.kind.Grants(), res, func(old []byte) ([][]byte, model.Outcome) {
		if t.kind.IsEmptyValue(old) {
			return nil, t.outcome(model.Unchanged, "empty", "is empty already")
		}
		return t.emptied(), t.outcome(model.Done, "cleared", "is cleared")
	})
}

// everyToken lists the files in dirs, to be acted on whatever they hold by
// then, and says where it could not look.
func (r *reader) everyToken(dirs map[string]bool, res *model.Result) (files []tokenFile) {
	for _, f := range gather(r, func() []*tokenFolder { return r.tokenFolders(dirs) }) {
		if f.err != nil {
			res.Add(model.Failed.Because(model.TokenFolderFailing.Code, "%s may hold tokens, and cannot be listed: %v", f.dir, f.err).On(f.dir, ""))
		}
		for _, t := range f.files {
			t.Identity = ""
			files = append(files, t)
		}
	}
	return files
}

// everyTokenDir fails for each place where it could not look for sessions.
func (r *reader) everyTokenDir(res *model.Result) map[string]bool {
	found := gather(r, r.discover)
	for _, p := range found.blindSpots() {
		res.Add(model.Failed.Because(p.Code, "tokens may have been missed: %s", p.Message).On("all", ""))
	}
	if _, err := r.config(); err != nil && found.configComplete { // The fault may be in a kind.
		res.Warn("tokens may have been missed: %v", err)
	}
	return r.tokenDirs(found)
}

// clearActiveTokens clears every token that is active, or that a laxer reader
// than we are might honour. It adds no outcome if there is none. missed gets
// the places where sessions could not be looked for.
func (c *Core) clearActiveTokens(res, missed *model.Result) {
	r := c.newReader().withoutProjects()
	files := r.everyToken(r.everyTokenDir(missed), res)
	warnOfDatabases(files, res)
	for _, t := range files {
		switch active := t.verdict.Standing > 0 || t.Doubtful; {
		case active && t.kind.Clear.Allows(false):
			res.Add(c.clearToken(t, res))
		case active && t.kind.Grants():
			res.Warn("%s was left: its kind is not cleared in bulk", t.path)
		case t.Fault != "" && t.kind.Grants():
			res.Warn("%s is corrupt, and was left: %s", t.path, t.Fault)
		}
	}
}

// warnOfDatabases keeps "cleared" from being a half-truth in a project of GENTYR's.
func warnOfDatabases(files []tokenFile, res *model.Result) {
	if slices.ContainsFunc(files, func(t tokenFile) bool { return !t.kind.Own() }) {
		res.Warn("%s", token.DatabaseLimit)
	}
}

func (c *Core) clearExpiredTokens(targets []model.Target, res *model.Result) {
	r, dirs := c.newReader().withoutProjects(), map[string]bool{}
	if len(targets) == 0 {
		dirs = r.everyTokenDir(res)
	}
	for _, target := range targets {
		switch t, known := r.namedToken(target); {
		case known && !t.kind.Clear.Allows(true):
			res.Add(c.clearToken(t, res)) // which refuses
		case known:
			res.Add(c.dropExpired(t, res))
		case r.checkProject(token.Dir(t.path)) == nil:
			dirs[token.Dir(t.path)] = true
		default:
			res.Add(r.unknownToken(t))
		}
	}
	for _, t := range r.everyToken(dirs, res) {
		if t.verdict.Expired > 0 && t.kind.Clear.Allows(false) {
			res.Add(c.dropExpired(t, res))
		}
	}
	if len(res.Outcomes) == 0 {
		res.Add(model.Unchanged.Because("none-expired", "no token has expired").On("all", ""))
	}
}

func (c *Core) dropExpired(t tokenFile, res *model.Result) model.Outcome {
	return c.editToken(t, false, res, func(old []byte) ([][]byte, model.Outcome) {
		if rest, n := t.kind.WithoutExpired(old, c.w.Now()); n > 0 {
			return [][]byte{rest}, t.outcome(model.Done, "cleared-expired", "is cleared of %s", text.Count(n, "expired token"))
		}
		if fault := t.kind.Parse(old).Fault; fault != "" {
			return nil, t.outcome(model.Refused, "corrupt", "is corrupt, and is left as it was: %s", fault)
		}
		return nil, t.outcome(model.Unchanged, "none-expired", "holds nothing that has expired")
	})
}

func (c *Core) setToken(t tokenFile, a model.Action, res *model.Result) model.Outcome {
	if a.For <= 0 {
		return t.outcome(model.Refused, model.CodeUsage, "needs a lifetime above zero")
	}
	until := c.w.Now().Add(a.For)
	data, err := t.kind.Issue(a.Token.Payload, until)
	if err != nil {
		return t.outcome(model.Refused, "bad-payload", "is left as it was, because of the payload: %v", err)
	}
	// Two tokens have one shape, so half of each could pass for a third. Half of
	// a token and half of the empty value cannot.
	return c.editToken(t, false, res, func([]byte) ([][]byte, model.Outcome) {
		return append(t.emptied(), data), t.outcome(model.Done, "set", "is active until %s", until.UTC().Format(time.RFC3339))
	})
}

func (c *Core) consumeToken(t tokenFile, _ model.Action, res *model.Result) model.Outcome {
	return c.editToken(t, false, res, func(old []byte) ([][]byte, model.Outcome) {
		switch v, _ := t.kind.Judge(t.kind.Parse(old), c.w.Now()); v.State {
		case token.Active:
			return t.emptied(), t.outcome(model.Done, "consumed", "is consumed")
		case token.Corrupt:
			return nil, t.outcome(model.Refused, "corrupt", "is corrupt: %s", v.Fault)
		default:
			return nil, t.outcome(model.Refused, string(v.State), "holds no active token: it is %s", v.State)
		}
	})
}
