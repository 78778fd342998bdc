package token

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// Dir is the folder of state files, given either it or its project.
func Dir(path string) string {
	path = filepath.Clean(path)
	if filepath.Base(path) == ".claude" {
		return path
	}
	return strings.TrimSuffix(path, "/") + "/.claude"
}

// Folder is one look at a folder of state files.
type Folder struct {
	Names []string
	// ID is the same under every name that links give the folder.
	ID                string
	Owner, Mode       uint32
	ProjectOwner      uint32
	Writable, ForRoot bool // by the user who looked, and whether that was root
}

// Protected reports whether the project's user can create no file there. Root
// can anywhere, so it must tell the layout from a folder that is simply its own.
func (f Folder) Protected() bool {
	const sticky, shared = 0o1000, 0o022
	if !f.ForRoot {
		return !f.Writable
	}
	return f.Owner == 0 && f.Mode&shared == 0 && (f.Mode&sticky != 0 || f.ProjectOwner != 0)
}

// Has reports whether anything bears the name of k's file.
func (f Folder) Has(k Kind) bool { return slices.Contains(f.Names, k.File) }

// Kinds picks the files that belong in f: all of GENTYR's if one of them is
// there, and all of the user's if one is, or if none could be created later.
func (f Folder) Kinds(table []Kind) (kinds []*Kind) {
	var gentyr, own bool
	for i := 0; i < len(table) && len(f.Names) > 0; i++ {
		if f.Has(table[i]) {
			gentyr, own = gentyr || !table[i].own, own || table[i].own || f.Protected()
		}
	}
	for i := range table {
		if (table[i].own && own) || (!table[i].own && gentyr) {
			kinds = append(kinds, &table[i])
		}
	}
	return kinds
}

// Claim is what a folder's protection-state.json says of it, if anything.
type Claim string

// The claims.
const (
	ClaimsProtected   Claim = "protected"
	ClaimsUnprotected Claim = "unprotected"
)

// File is one look at a state file.
type File struct {
	Content
	Missing bool
	// Identity changes with every write. It owes nothing to the content, whose
	// digest would let a short code be guessed.
	Identity string
}

// Refusal is why a file was left as it was.
type Refusal struct{ error }

// Refuse marks err as a Refusal.
func Refuse(err error) error { return Refusal{err} }

func (r Refusal) Unwrap() error { return r.error }

// ErrChanged says that a file is not the one that the operator saw.
var ErrChanged = errors.New("it has changed since it was shown: look again")

// Edit is a change in place.
type Edit struct {
	// Urgent edits move toward safety, so they go on when a lock cannot be had.
	Urgent bool
	// Values runs under the locks. It returns what to write, one after another.
	Values func(old []byte, identity string) ([][]byte, error)
}

// Quote makes s one word for a shell.
func Quote(s string) string {
	if s != "" && strings.Trim(s, plain+"/=") == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
