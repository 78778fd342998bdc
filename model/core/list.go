package core

import (
	"cmp"
	"fmt"

	"interlock/model"
	"interlock/model/text"
)

// listing makes a handler of a function that only looks.
func listing(look func(*Core, model.Action) (model.Listing, error)) func(*Core, model.Action, *model.Result) {
	return func(c *Core, a model.Action, res *model.Result) {
		found, err := look(c, a)
		if err != nil {
			res.Add(model.Failed.Because("not-listed", "%v", err))
			return
		}
		found.Home = text.Clean(c.w.Home)
		res.Listing = &found
		res.Add(model.Done.Because("listed", "listed"))
	}
}

func (c *Core) listLog(a model.Action) (found model.Listing, err error) {
	found.Log, err = c.Log(max(a.Lines, 0))
	if err != nil {
		return found, fmt.Errorf("the audit log cannot be read: %w", err)
	}
	return found, nil
}

func (c *Core) listHooks(model.Action) (found model.Listing, _ error) {
	// A caller on another machine has no directory here, and gets that of a login.
	asCaller := *c
	asCaller.w.Caller.Cwd = cmp.Or(c.w.Caller.Cwd, c.w.Home)
	found.Hooks, found.Problems = asCaller.HookList()
	return found, nil
}

func (c *Core) listTokens(a model.Action) (model.Listing, error) {
	project := ""
	if len(a.Targets) > 0 {
		project = a.Targets[0].Name
	}
	s, err := c.Tokens(project)
	return model.Listing{Tokens: s.Tokens, TokenFolders: s.TokenFolders, Problems: s.Problems}, err
}
