package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model/text"
)

// LongestSender is how many characters of a sender's name are kept.
const LongestSender = 64

// AllowableRoutes are those that an allowance can open.
func AllowableRoutes() []RouteName { return []RouteName{Peers, Monitors, Team, Channels, Queue} }

// Allowance lets some pushes into a session that is not armed, or lets them in for a while.
type Allowance struct {
	// Routes and From narrow it to those routes, and to senders that claim one of those names.
	Routes []RouteName `json:"routes,omitempty"`
	From   []string    `json:"from,omitempty"`
	// Until is when it ends by itself, if it does. That is only for people.
	Until time.Time `json:"until,omitzero"`
	// Always is set for the one that guard.always_allow gives.
	Always bool `json:"always,omitempty"`
}

// Check says why no such allowance can be given.
func (a Allowance) Check() error {
	for _, route := range a.Routes {
		if !slices.Contains(AllowableRoutes(), route) {
			return fmt.Errorf("%q is no route that can be allowed: those are %s", text.Cut(string(route), 32), text.List(routeNames(AllowableRoutes())))
		}
	}
	if slices.ContainsFunc(a.From, func(name string) bool { return strings.TrimSpace(name) == "" }) {
		return errors.New("the name of a sender cannot be empty")
	}
	return nil
}

func routeNames(routes []RouteName) (names []string) {
	for _, route := range routes {
		names = append(names, string(route))
	}
	return names
}

// Covers reports whether it lets the push in.
func (a Allowance) Covers(push Push) bool {
	isSender := func(name string) bool { return text.Cut(name, LongestSender) == text.Cut(push.From, LongestSender) }
	return (len(a.Routes) == 0 || slices.Contains(a.Routes, push.Route)) && (len(a.From) == 0 || slices.ContainsFunc(a.From, isSender))
}

// Opens reports whether it lets in anything by that route. What is queued claims no name.
func (a Allowance) Opens(route RouteName) bool {
	return (len(a.Routes) == 0 || slices.Contains(a.Routes, route)) && (len(a.From) == 0 || route != Queue)
}

// Brief names whom it lets in, for a table.
func (a Allowance) Brief() string {
	return cmp.Or(strings.Join(a.From, "+"), strings.Join(routeNames(a.Routes), "+"), "all")
}

// Words says in full what it lets in.
func (a Allowance) Words() string {
	if len(a.From)+len(a.Routes) == 0 {
		return "every push"
	}
	words := "pushes"
	if len(a.From) > 0 {
		words += " from " + strings.Join(a.From, " or ")
	}
	if len(a.Routes) > 0 {
		words += " by " + strings.Join(routeNames(a.Routes), " or ")
	}
	return words
}

// Narrowest is the least allowance that covers the push. One for a sender without a name opens a
// whole route, and so lasts only for an hour. found is false if its route cannot be allowed.
func (p Push) Narrowest() (a Allowance, lasts time.Duration, found bool) {
	a.Routes, lasts = []RouteName{p.Route}, time.Hour
	if p.From != "" {
		a.From, lasts = []string{p.From}, 0
	}
	return a, lasts, a.Check() == nil
}

// Allowances are all that are in force in one session.
type Allowances []Allowance

// List may be called on nil, which has none.
func (all *Allowances) List() Allowances {
	if all == nil {
		return nil
	}
	return *all
}

// Cover reports whether one of them lets the push in.
func (all *Allowances) Cover(push Push) bool {
	return slices.ContainsFunc(all.List(), func(a Allowance) bool { return a.Covers(push) })
}
