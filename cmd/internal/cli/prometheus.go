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

// metrics are the gauges in the order of their first samples. host labels those being added.
type metrics struct {
	gauges []*gauge
	host   string
}

// add takes the labels as names and values in turn.
func (m *metrics) add(name, help string, value uint64, labels ...string) {
	at := slices.IndexFunc(m.gauges, func(g *gauge) bool { return g.name == name })
	if at < 0 {
		at, m.gauges = len(m.gauges), append(m.gauges, &gauge{name: name, help: help, values: map[string]uint64{}})
	}
	var pairs []string
	for pair := range slices.Chunk(append([]string{"host", m.host}, labels...), 2) {
		// Cleaned text has no line break, which leaves these two to escape.
		escaped := strings.ReplaceAll(strings.ReplaceAll(pair[1], `\`, `\\`), `"`, `\"`)
		pairs = append(pairs, pair[0]+`="`+escaped+`"`)
	}
	g, series := m.gauges[at], "interlock_"+name+"{"+strings.Join(pairs, ",")+"}"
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
	here := model.Host{Name: local.Host, State: model.Connected, Last: &local}
	if slices.ContainsFunc(local.Hosts, func(h model.Host) bool { return h.Name == here.Name }) {
		here.Name = "local"
	}
	for _, h := range append([]model.Host{here}, local.Hosts...) {
		m.host = h.Name
		m.add("host_up", "Whether the host answered. One that did not has no other metric.", one(h.State == model.Connected))
		if h.State == model.Connected {
			m.addSnapshot(h.Last)
		}
	}
	for _, g := range m.gauges {
		fmt.Fprintf(w, "# HELP interlock_%s %s\n# TYPE interlock_%[1]s gauge\n", g.name, g.help)
		for _, series := range g.series {
			fmt.Fprintln(w, series, g.values[series])
		}
	}
}

func (m *metrics) addSnapshot(s *model.Snapshot) {
	const byConsent, byHalt, byState = "Sessions and leftover arm files, by consent.", "Sessions with a halt, by its state.", "State files, by state."
	t := s.Totals()
	for _, state := range []consent.State{consent.Armed, consent.Auto, consent.Disarmed, consent.Unreadable, consent.Off} {
		m.add("sessions", byConsent, 0, "consent", string(state))
	}
	m.add("sessions_armed", "Sessions that accept pushed instructions.", uint64(t.Armed))
	m.add("sessions_exposed", "Sessions that are not armed, and yet have a route that is open or unknown.", uint64(t.Exposed))
	for _, row := range s.Sessions {
		m.add("sessions", byConsent, 1, "consent", string(row.Consent))
		for _, r := range row.Routes() {
			m.add("routes", "Inbound routes of live sessions, by route and state.", 1, "route", string(r.Route), "state", string(r.State))
		}
		if row.Guard != "" {
			m.add("sessions_guard", "Live sessions, by the state of their guard.", 1, "guard", string(row.Guard))
		}
	}
	m.add("sessions_halted", byHalt, uint64(t.Halted), "state", string(guard.Halted))
	m.add("sessions_halted", byHalt, uint64(t.Halting), "state", string(guard.Pending))
	m.add("sessions_waiting", "Agents that wait for the user.", uint64(t.Waiting))
	m.addNeeds(s)
	m.add("commands_running", "Commands that run on in sessions with a halt.", uint64(t.CommandsRunning))
	m.add("leftovers", "Processes that ended sessions have left, but for those that are spared.", uint64(t.Leftovers))
	m.add("stale_files", "Arm files that may be reaped.", uint64(t.Stale))
	m.add("capture_open", "Whether the capture gate is open.", one(s.Capture.Open))
	m.add("capture_generation", "The capture generation.", s.Capture.Generation)
	for _, b := range gate.Blocks() {
		m.add("capture_blocked", "Whether this block closes the gate.", one(s.Capture.Blocked(b)), "block", string(b))
	}
	for _, source := range s.Capture.Sources {
		m.add("source_healthy", "Whether a lock or idle source is healthy.", one(source.Health == gate.Healthy), "source", source.ID)
	}
	for _, hook := range s.Hooks {
		m.add("hook_results", "Sessions in which this is the hook's latest result.", 1, "hook", hook.Name, "event", hook.Event, "verdict", string(hook.Verdict))
	}
	m.add("token_files", byState, 0, "state", string(token.Active))
	for _, file := range s.Tokens {
		m.add("token_files", byState, 1, "state", string(file.State))
	}
	// A remote host may report a count below zero.
	m.add("tokens_active", "Standing permissions.", uint64(max(s.ActiveTokens(), 0)))
	m.add("attention", "Problems that need attention.", uint64(len(s.Problems)))
	for _, p := range s.Problems {
		m.add("problems", "Problems that need attention, by code.", 1, "code", p.Code)
	}
}

func (m *metrics) addNeeds(s *model.Snapshot) {
	const byReason = "Sessions that will not go on until the user acts, by reason."
	for _, reason := range model.NeedReasons() {
		m.add("sessions_need_you", byReason, 0, "reason", string(reason))
	}
	var failing uint64
	for i := range s.Sessions {
		if reason := s.Sessions[i].Need().Reason; reason != "" {
			m.add("sessions_need_you", byReason, 1, "reason", string(reason))
		}
		failing += one(s.Sessions[i].Turn.Failing())
	}
	m.add("sessions_unseen", "Sessions that have finished a turn which the user has not seen.", uint64(s.Totals().Unseen))
	m.add("sessions_failing", "Sessions at work whose last three calls or more have failed.", failing)
}
