package config

import (
	"encoding/json"
	"errors"
	"fmt"

	"interlock/model/guard"
)

// Guard is the [guard] table.
type Guard struct {
	// Unarmed is what the guard does with a push to a session that was neither
	// armed nor disarmed.
	Unarmed string `toml:"unarmed"`
	// AlwaysAllow are the routes that are open in every session that is not disarmed.
	AlwaysAllow RouteList `toml:"always_allow"`
}

// The values of Guard.Unarmed.
const (
	RefuseUnarmed = "refuse"
	AllowUnarmed  = "allow"
)

// RouteList is a list of routes. It is kept as JSON, so that a Guard can be compared.
type RouteList struct{ encoded string }

// Routes gives the list.
func (l RouteList) Routes() (routes []guard.RouteName) {
	if l.encoded != "" {
		_ = json.Unmarshal([]byte(l.encoded), &routes) // UnmarshalTOML has checked it.
	}
	return routes
}

// UnmarshalTOML takes a list of strings.
func (l *RouteList) UnmarshalTOML(value any) error {
	var routes []guard.RouteName
	encoded, _ := json.Marshal(value)
	if json.Unmarshal(encoded, &routes) != nil {
		return errors.New(`it must be a list of routes, such as ["monitors", "team"]`)
	}
	if *l = (RouteList{}); len(routes) > 0 {
		l.encoded = string(encoded)
	}
	return nil
}

// MarshalTOML gives the list as it is written in the file.
func (l RouteList) MarshalTOML() ([]byte, error) {
	return json.Marshal(append([]guard.RouteName{}, l.Routes()...))
}

func (g Guard) check() (faults []Fault) {
	if g.Unarmed != RefuseUnarmed && g.Unarmed != AllowUnarmed && g.Unarmed != "" {
		faults = append(faults, Fault{"guard.unarmed", fmt.Sprintf("it must be %q or %q, not %q", RefuseUnarmed, AllowUnarmed, g.Unarmed)})
	}
	if err := (guard.Allowance{Routes: g.AlwaysAllow.Routes()}).Check(); err != nil {
		faults = append(faults, Fault{"guard.always_allow", err.Error()})
	}
	return faults
}
