package config

import "fmt"

// Guard is the [guard] table.
type Guard struct {
	// Unarmed is what the guard does with a push to a session that was neither
	// armed nor disarmed.
	Unarmed string `toml:"unarmed"`
}

// The values of Guard.Unarmed.
const (
	RefuseUnarmed = "refuse"
	AllowUnarmed  = "allow"
)

func (g Guard) check() []Fault {
	if g.Unarmed == RefuseUnarmed || g.Unarmed == AllowUnarmed || g.Unarmed == "" {
		return nil
	}
	return []Fault{{"guard.unarmed", fmt.Sprintf("it must be %q or %q, not %q", RefuseUnarmed, AllowUnarmed, g.Unarmed)}}
}
