package model

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"interlock/model/token"
)

// TokenOptions are the parts of an Action that only token verbs read.
type TokenOptions struct {
	// Expired makes a clear take only what has expired: in its targets, which
	// may then be folders too, or without any, everywhere.
	Expired bool `json:"expired,omitempty"`
	Protect bool `json:"protect,omitempty"`
	// Payload is secret. It reaches the file and nothing else.
	Payload []byte `json:"payload,omitempty"`
}

// The kinds of problem with state files.
var (
	CorruptToken = ProblemKind{"corrupt-token", AreaTokens,
		"Its own readers may crash on it, or honour it for ever. Mend it, or empty it with `interlock token clear FILE`."}
	MissingToken = ProblemKind{"missing-token-file", AreaTokens,
		"Only root can create a file there, so whatever should be written to it is lost. The command overwrites nothing."}
	TokenFolderFailing = ProblemKind{"token-folder-failing", AreaTokens,
		"Any tokens in it are neither shown nor cleared. Check its owner and mode."}
)

// Token is one state file.
type Token struct {
	Origin
	Path string `json:"path"`
	token.Verdict
	Folder string `json:"folder"`
	// Grants is false of a file that holds state, not a permission.
	Grants   bool         `json:"grants"`
	Clear    token.Policy `json:"clear"`
	Identity string       `json:"identity,omitempty"`
}

// Target addresses the file as it is now.
func (t *Token) Target() Target { return Target{Name: t.Path, Identity: t.Identity} }

// Name is the file's name without its folder.
func (t *Token) Name() string { return filepath.Base(t.Path) }

// Expiry is Until as it is shown. It has the year, so that a token that lasts
// for decades does not look like tomorrow's.
func (t *Token) Expiry() string {
	if t.Until.IsZero() {
		return ""
	}
	return t.Until.Local().Format(time.DateTime)
}

// Detail says in a few words what the state alone does not.
func (t *Token) Detail() string {
	var parts []string
	count := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	switch {
	case len(t.Entries) > 0:
		count(t.Standing-t.Pending, "approved")
		count(t.Pending, "pending")
		count(t.Expired, "expired")
	case t.State == token.Active && !t.Grants:
		return "grants nothing"
	}
	if t.Fault != "" {
		parts = append(parts, t.Fault)
	}
	return strings.Join(parts, ", ")
}

// TokenFolder is a folder of state files.
type TokenFolder struct {
	Origin
	Path string `json:"path"`
	// Projects are the directories that lead to it: with links, more than one.
	Projects []string `json:"projects"`
	// Protected, Owner and Mode are what is so. Claimed is what GENTYR says.
	Protected bool        `json:"protected"`
	Owner     uint32      `json:"owner"`
	Mode      string      `json:"mode"`
	Claimed   token.Claim `json:"claimed"`
}

// Protection puts the real protection beside the claimed one.
func (f *TokenFolder) Protection() string {
	actual, owner := "unprotected", fmt.Sprint("uid ", f.Owner)
	if f.Protected {
		actual = "protected"
	}
	if f.Owner == 0 {
		owner = "root"
	}
	return fmt.Sprintf("%s (%s, %s), claims %s", actual, owner, f.Mode, cmp.Or(f.Claimed, "nothing"))
}

// ActiveTokens counts standing permissions, and approvals one by one.
func (s Snapshot) ActiveTokens() (n int) {
	for i := range s.Tokens {
		n += s.Tokens[i].Standing
	}
	return n
}

// TokensByFolder files the tokens under the path of their folder.
func (s Snapshot) TokensByFolder() map[string][]*Token {
	byFolder := make(map[string][]*Token, len(s.TokenFolders))
	for i := range s.Tokens {
		t := &s.Tokens[i]
		byFolder[t.Folder] = append(byFolder[t.Folder], t)
	}
	return byFolder
}
