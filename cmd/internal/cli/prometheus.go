package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/token"
)

// gauge is one metric. Samples with equal labels add up, so that foreign text
// can never make a duplicate series.
type gauge struct {
	name, help string
	series     []string
	values     map[string]uint64
}

type metrics []*gauge

func (m *metrics) gauge(name, help string) *gauge {
	g := &gauge{name: "interlock_" + name, help: help, values: map[string]uint64{}}
	*m = append(*m, g)
	return g
}

// add takes the labels as names and values in turn.
func (g *gauge) add(value uint64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		// Cleaned text has no line break, which leaves these two to escape.
		escaped := strings.ReplaceAll(strings.ReplaceAll(pair[1], `\`, `\\`), `"`, `\"`)
		pairs = append(pairs, pair[0]+`="`+escaped+`"`)
	}
	series := g.name + "{" + strings.Join(pairs, ",") + "}"
	if _, seen := g.values[series]; !seen {
		g.series = append(g.series, series)
	}
	g.values[series] += value
}

func one(yes bool) uint64 {
	if yes {
		return 1
	}
	return 0
}

func printPrometheus(w io.Writer, local model.Snapshot) {
	var m metrics
	var (
		up         = m.gauge("host_up", "Whether the host answered. One that did not has no other metric.")
		sessions   = m.gauge("sessions", "Sessions and leftover arm files, by consent.")
		armed      = m.gauge("sessions_armed", "Sessions that accept pushed instructions.")
		exposed    = m.gauge("sessions_exposed", "Sessions that are not armed, and yet have a route that is open or unknown.")
		routes     = m.gauge("routes", "Inbound routes of live sessions, by route and state.")
		guards     = m.gauge("sessions_guard", "Live sessions, by the state of their guard.")
		halts      = m.gauge("sessions_halted", "Sessions with a halt, by its state.")
		waiting    = m.gauge("sessions_waiting", "Agents that wait for the user.")
		stale      = m.gauge("stale_files", "Arm files that may be reaped.")
		open       = m.gauge("capture_open", "Whether the capture gate is open.")
		generation = m.gauge("capture_generation", "The capture generation.")
		blocked    = m.gauge("capture_blocked", "Whether this block closes the gate.")
		sources    = m.gauge("source_healthy", "Whether a lock or idle source is healthy.")
		hooks      = m.gauge("hook_results", "Sessions in which this is the hook's latest result.")
		tokens     = m.gauge("token_files", "State files, by state.")
		active     = m.gauge("tokens_active", "Standing permissions.")
		attention  = m.gauge("attention", "Problems that need attention.")
		problems   = m.gauge("problems", "Problems that need attention, by code.")
	)
	named := map[string]bool{}
	for _, h := range local.Hosts {
		named[h.Name] = true
	}
	here := model.Host{Name: local.Host, State: model.Connected, Last: &local}
	if named[here.Name] {
		here.Name = "local"
	}
	for _, h := range append([]model.Host{here}, local.Hosts...) {
		up.add(one(h.State == model.Connected), "host", h.Name)
		if h.State != model.Connected {
			continue
		}
		s, totals := h.Last, h.Last.Totals()
		for _, state := range []consent.State{consent.Armed, consent.Auto, consent.Disarmed, consent.Unreadable, consent.Off} {
			sessions.add(0, "host", h.Name, "consent", string(state))
		}
		for _, row := range s.Sessions {
			sessions.add(1, "host", h.Name, "consent", string(row.Consent))
			for _, r := range row.Routes() {
				routes.add(1, "host", h.Name, "route", string(r.Route), "state", string(r.State))
			}
			if row.Guard != "" {
				guards.add(1, "host", h.Name, "guard", string(row.Guard))
			}
		}
		halts.add(uint64(max(totals.Halted, 0)), "host", h.Name, "state", string(guard.Halted))
		halts.add(uint64(max(totals.Halting, 0)), "host", h.Name, "state", string(guard.Pending))
		for g, n := range map[*gauge]int{armed: totals.Armed, exposed: totals.Exposed, waiting: totals.Waiting, stale: totals.Stale, active: s.ActiveTokens(), attention: len(s.Problems)} {
			g.add(uint64(max(n, 0)), "host", h.Name)
		}
		open.add(one(s.Capture.Open), "host", h.Name)
		generation.add(s.Capture.Generation, "host", h.Name)
		for _, b := range gate.Blocks() {
			blocked.add(one(s.Capture.Blocked(b)), "host", h.Name, "block", string(b))
		}
		for _, source := range s.Capture.Sources {
			sources.add(one(source.Health == gate.Healthy), "host", h.Name, "source", source.ID)
		}
		for _, hook := range s.Hooks {
			hooks.add(1, "host", h.Name, "hook", hook.Name, "event", hook.Event, "verdict", string(hook.Verdict))
		}
		tokens.add(0, "host", h.Name, "state", string(token.Active))
		for _, t := range s.Tokens {
			tokens.add(1, "host", h.Name, "state", string(t.State))
		}
		for _, p := range s.Problems {
			problems.add(1, "host", h.Name, "code", p.Code)
		}
	}
	for _, g := range m {
		if len(g.series) > 0 {
			fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s gauge\n", g.name, g.help)
		}
		for _, series := range g.series {
			fmt.Fprintln(w, series, g.values[series])
		}
	}
}
