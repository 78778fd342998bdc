package guard

import (
	"slices"
	"strings"
	"time"
)

// RouteName is one way by which instructions can be pushed into a session.
type RouteName string

// The routes.
const (
	Pad           RouteName = "pad"
	PadChat       RouteName = "pad-chat"
	Peers         RouteName = "peers"
	Monitors      RouteName = "monitors"
	Team          RouteName = "team"
	Channels      RouteName = "channels"
	RemoteControl RouteName = "remote-control"
	Queue         RouteName = "queue"
	Daemon        RouteName = "daemon"
	// UnknownRoute is that of a refused turn whose origin could not be told.
	UnknownRoute RouteName = "unknown"
)

// Sender says in words who pushes by this route.
func (r RouteName) Sender() string {
	switch r {
	case Peers:
		return "another session or a script"
	case Monitors:
		return "a monitor"
	case Team:
		return "a teammate"
	case Channels:
		return "a channel"
	case Queue:
		return "the session's queue"
	case Daemon:
		return "a client of the agent's daemon"
	case UnknownRoute:
		return "an unknown origin"
	default:
		return string(r)
	}
}

// RouteState is what is in force on a route.
type RouteState string

// The states of a route.
const (
	Open    RouteState = "open"
	Asks    RouteState = "asks"
	Closed  RouteState = "closed"
	Unknown RouteState = "unknown"
)

// Route is one route of one session.
type Route struct {
	Route  RouteName  `json:"route"`
	State  RouteState `json:"state"`
	Reason string     `json:"reason"`
	// Senders names the live monitors or teammates.
	Senders []string `json:"senders,omitempty"`
}

// Routes are all the routes of a session.
type Routes []Route

// Worst is the most open state of any route, and the routes that are in it. Only
// a session whose worst state is Closed refuses pushes.
func (routes Routes) Worst() (state RouteState, in Routes) {
	for _, state := range []RouteState{Open, Unknown, Asks} {
		in = slices.DeleteFunc(slices.Clone(routes), func(r Route) bool { return r.State != state })
		if len(in) > 0 {
			return state, in
		}
	}
	if len(routes) == 0 || slices.ContainsFunc(routes, func(r Route) bool { return r.State != Closed }) {
		return Unknown, nil
	}
	return Closed, routes
}

// Names lists the routes in words.
func (routes Routes) Names() string {
	names := make([]string, len(routes))
	for i, r := range routes {
		names[i] = string(r.Route)
	}
	return strings.Join(names, ", ")
}

// Guardable reports whether the guard can close the route. pad goes by the arm
// file alone, and Remote Control and a daemon's clients may pass for the person's
// own typing.
func (r Route) Guardable() bool {
	return r.Route != Pad && r.Route != PadChat && r.Route != RemoteControl && r.Route != Daemon
}

// Guarded gives a route that the agent's own settings leave as r, once the
// guard is taken into account.
func (r Route) Guarded(status Status, standing Standing) Route {
	allowed := standing.Allowed.List()
	opening := slices.IndexFunc(allowed, func(a Allowance) bool { return a.Opens(r.Route) })
	switch {
	case r.State == Closed || !r.Guardable():
	case opening >= 0 && !standing.Lockdown:
		if r.State == Open && (status == On || status == Unheard) {
			r.Reason = "it is allowed " + allowed[opening].Words()
		}
	case standing.TakesPushes():
	case status == On:
		r.State, r.Reason = Closed, "the guard refuses what comes from "+r.Route.Sender()
		if standing.ArmedEarlier {
			r.Reason += ", because this thread began after its directory was armed"
		}
	case status == Unheard:
		r.State, r.Reason = Unknown, "the guard is installed, but has not been heard from in this session"
	}
	return r
}

// Status is whether the guard is at work in a session.
type Status string

// The states of the guard.
const (
	On      Status = "on"
	Unheard Status = "unheard"
	Off     Status = "off"
	Broken  Status = "broken"
)

// Declaration is what an agent's settings say of the guard.
type Declaration struct {
	// File is the settings file that declares it, or would. UserFile is the one that
	// an install changes, which differs if an administrator has declared it.
	File, UserFile string
	Declared       bool
	// Binary is the program that the entry names.
	Binary string
	// Fault is why a guard that is declared cannot run. Bypassed is why one session
	// was started without it.
	Fault, Bypassed string
	// Unseen is a settings file that does not answer, and that might turn the guard off.
	Unseen string
	// Untrusted says how the person lets the agent run a guard that it skips as yet.
	Untrusted string
	// NotLoaded says why a session that has not heard from the guard surely lacks it,
	// and MayLack why it might.
	NotLoaded, MayLack string
	// Since is when the settings that it depends on were last saved.
	Since time.Time
	// ToolTimeout is how long the agent lets it hold a tool call, or 0 if no file declares it.
	ToolTimeout time.Duration
}

// Installable reports whether installing the guard may bring it to work. status is
// the one that Status has given.
func (d Declaration) Installable(status Status) bool {
	return d.File != "" && d.Bypassed == "" && (status == Broken || !d.Declared)
}

// Status gives the guard's state and its reason. heard is set once the guard has
// run in the session.
func (d Declaration) Status(heard bool) (Status, string) {
	switch {
	case d.Bypassed != "":
		return Off, d.Bypassed
	case d.Fault != "":
		return Broken, d.Fault
	case !d.Declared:
		return Off, "it is not installed"
	case d.Untrusted != "":
		return Off, d.Untrusted
	case !heard && d.NotLoaded != "":
		return Off, d.NotLoaded
	case !heard && d.MayLack != "":
		return Unheard, d.MayLack
	case d.Unseen != "":
		return Unheard, "it is installed, but may be turned off by " + d.Unseen + ", which does not answer"
	case !heard:
		return Unheard, "it is installed, and is first heard from at the session's next prompt or tool call"
	}
	return On, "it is installed, and has run in this session"
}
