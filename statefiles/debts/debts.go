// Package debts keeps the disarms that a keeper still owes, in one file for each
// cause. Only the process that has the keeper's role writes them.
package debts

import (
	"path/filepath"

	"interlock/model"
	"interlock/statefiles/internal/disk"
)

const version = 1

// Store is the files in a state folder.
type Store struct{ Dir string }

// Path is the file of one cause.
func (s Store) Path(cause model.DebtCause) string {
	return filepath.Join(s.Dir, "owed-to-"+string(cause)+".json")
}

// Read gives nil if nothing is owed.
func (s Store) Read(cause model.DebtCause) (*model.Debt, error) {
	return disk.ReadJSON[model.Debt](s.Path(cause), version)
}

// Write stores a debt.
func (s Store) Write(debt model.Debt) error { return disk.WriteJSON(s.Path(debt.Cause), version, debt) }

// Remove forgets a debt that is paid.
func (s Store) Remove(cause model.DebtCause) error { return disk.Remove(s.Path(cause)) }
