// Package token holds the rules for approval tokens and the state files beside
// them. It is pure. Of a file's content it gives out only times, counts and the
// fields that its kind allows, and no error quotes any.
package token

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Policy says when a file may be cleared. Any other value means Never.
type Policy string

// The policies.
const (
	Never Policy = "never"
	Named Policy = "named" // only when the operator names the file
	Bulk  Policy = "bulk"
)

// Allows reports whether a file may be cleared, by name or along with others.
func (p Policy) Allows(named bool) bool { return p == Bulk || (p == Named && named) }

// Kind is one row of the table of files, and a [[tokens.kind]] in config.toml.
type Kind struct {
	File string `toml:"file"`
	// Live are the fields of which any one makes the file live. With none, any field does.
	Live []string `toml:"live"`
	// Needs are the fields without which a live file is corrupt.
	Needs []string `toml:"needs"`
	// Expiry are the fields that end it. A kind with none is state, not permission.
	Expiry []string `toml:"expiry"`
	Show   []string `toml:"show"`
	Empty  string   `toml:"empty"`
	Clear  Policy   `toml:"clear"`
	// Optional files may be missing from a protected folder.
	Optional bool `toml:"optional"`

	own bool
	// entries, if set, is the field that holds one token for each of its keys.
	entries string
	// claim, if set, is the field that says whether the folder is protected.
	claim string
}

// Own is true of the user's kinds, and false of GENTYR's.
func (k Kind) Own() bool { return k.own }

// Grants reports whether a live file of this kind is a permission.
func (k Kind) Grants() bool { return len(k.Expiry) > 0 }

// Locked reports whether the file's writers share a lock file.
func (k Kind) Locked() bool { return k.entries != "" }

func gentyr() []Kind {
	type fields = []string
	bypass := fields{"code", "request_id", "expires_timestamp"}
	return []Kind{
		{
			File: "commit-approval-token.json", Live: fields{"expiresAt", "diffHash"}, Expiry: fields{"expiresAt"},
			Show: fields{"approvedBy", "approvedAt"}, Empty: "{}", Clear: Bulk,
		},
		{
			File: "bypass-approval-token.json", Live: bypass, Needs: bypass, Expiry: fields{"expires_timestamp", "expires_at"},
			Show: fields{"request_id", "created_at"}, Empty: "{}", Clear: Bulk,
		},
		{
			File: "hotfix-approval-token.json", Live: fields{"code", "hmac"}, Expiry: fields{"expires_at"},
			Show: fields{"request_id", "created_at"}, Empty: "{}", Clear: Bulk, Optional: true,
		},
		{ // GENTYR's readers crash on {}.
			File: "protected-action-approvals.json", entries: "approvals", Expiry: fields{"expires_timestamp"},
			Show: fields{"server", "tool", "uses_remaining"}, Empty: `{"approvals":{}}`, Clear: Bulk,
		},
		{ // Clearing it would silence a tamper warning.
			File: "protection-state.json", Live: fields{"protected", "timestamp"}, claim: "protected",
			Show: fields{"protected", "timestamp"}, Empty: "{}", Clear: Never,
		},
		// Clearing these resets every cooldown, and jobs start.
		{File: "hourly-automation-state.json", Live: fields{"lastRun"}, Show: fields{"lastRun"}, Empty: "{}", Clear: Named},
		{File: "plan-executor-state.json", Live: fields{"lastRun"}, Show: fields{"lastRun", "runsToday"}, Empty: "{}", Clear: Named},
	}
}

// Table is GENTYR's kinds, then those of the user's that can be used, and why
// each of the others cannot.
func Table(own []Kind) (table []Kind, faults []error) {
	table = gentyr()
	for _, k := range own {
		k = k.withDefaults()
		if err := k.check(table); err != nil {
			faults = append(faults, fmt.Errorf("%q: %w", k.File, err))
		} else {
			table = append(table, k)
		}
	}
	return table, faults
}

func (k Kind) withDefaults() Kind {
	if k.Expiry == nil {
		k.Expiry = []string{"expires_at"}
	}
	policy := Named
	if k.Grants() {
		policy = Bulk
	}
	k.own, k.Empty, k.Clear = true, cmp.Or(strings.TrimSpace(k.Empty), "{}"), cmp.Or(k.Clear, policy)
	return k
}

const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

func (k Kind) check(table []Kind) error {
	// Some file systems ignore case, so another spelling may be the same file.
	same := func(name string) bool { return strings.EqualFold(name, k.File) }
	notOurs := []string{"protection-key", "vault-mappings.json", "settings.json", "settings.local.json", ".credentials.json"}
	switch empty := k.Parse([]byte(k.Empty)); {
	case strings.Trim(k.File, plain) != "" || strings.Trim(k.File, ".") == "" || len(k.File) > 128:
		return errors.New("file must be a name of at most 128 letters, digits, dots, - and _, without a folder")
	case slices.ContainsFunc(table, func(other Kind) bool { return same(other.File) }):
		return errors.New("that file has a kind already")
	case slices.ContainsFunc(notOurs, same) || strings.HasSuffix(strings.ToLower(k.File), ".lock"):
		return errors.New("that file holds secrets, settings or a lock, and is not interlock's to open")
	case k.Clear != Bulk && k.Clear != Named && k.Clear != Never:
		return errors.New(`clear must be "bulk", "named" or "never"`)
	case k.Clear == Bulk && !k.Grants():
		return errors.New(`only a kind with an expiry can have clear = "bulk"`)
	case slices.ContainsFunc(k.Show, secret):
		return errors.New("show names a secret field")
	case empty.Fault != "" || len(empty.entries) > 0:
		return errors.New("empty must be a JSON object that has none of the live fields")
	}
	return nil
}

// secret reports whether a field's value must never be shown.
func secret(field string) bool {
	field = strings.ToLower(field)
	return field == "code" || field == "user_message" || field == "args" || strings.Contains(field, "hmac")
}

// DatabaseLimit says what clearing GENTYR's files leaves standing.
const DatabaseLimit = "newer versions of GENTYR keep bypasses in their databases, which interlock neither shows nor clears"
