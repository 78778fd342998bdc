package claude

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/sources/internal/file"
	"interlock/sources/procs"
)

// Inbound gives a session's routes as Claude Code itself leaves them.
func (a *Agent) Inbound(scope *core.Scope, session *consent.Registration, withTranscript bool) core.Inbound {
	args, ledger := argumentsOf(scope, session), &verdict.Ledger{}
	if withTranscript {
		ledger = cmp.Or(a.followTranscripts(scope.Apart(), session).Ledger, ledger)
	}
	routes := guard.Routes{peersRoute(session, a.sessionLayers(scope, session))}
	open := func(name guard.RouteName, reason string, senders []string) {
		routes = append(routes, guard.Route{Route: name, State: guard.Open, Reason: reason, Senders: senders})
	}
	if monitors := liveMonitors(scope, session, ledger); len(monitors) > 0 {
		open(guard.Monitors, "what a monitor prints reaches the model", monitors)
	} else if doubt := (procs.System{}).DoubtOfChildren(); doubt != nil {
		routes = append(routes, guard.Route{Route: guard.Monitors, State: guard.Unknown, Reason: doubt.Error()})
	}
	if mates := teammates(scope, session, args); len(mates) > 0 {
		open(guard.Team, "its teammates can send it messages", mates)
	}
	if flag := args.firstOf("--channels", "--dangerously-load-development-channels"); flag != "" {
		open(guard.Channels, "it was started with "+flag, nil)
	}
	if session.RemoteControlled || args.firstOf("--remote-control", "--rc") != "" {
		open(guard.RemoteControl, "it can be driven from another device, until you disconnect it with /remote-control", nil)
	} else if ledger.Bridged {
		routes = append(routes, guard.Route{Route: guard.RemoteControl, State: guard.Unknown, Reason: "it has been connected to Remote Control before"})
	}
	return core.Inbound{Routes: routes, LastPush: ledger.LastPush}
}

// The values of crossSessionInbound, from the most open to the strictest.
var inboundValues = []string{"accept", "hold", "refuse"}

func strictness(l layer) int { return slices.Index(inboundValues, l.Inbound) }

// peersRoute goes by crossSessionInbound. The strongest of the user's, the flag's and
// the managed settings decides, and a project can only be stricter. A file that the
// agent rejects says nothing.
func peersRoute(session *consent.Registration, layers sessionLayers) guard.Route {
	if session.Socket == "" {
		return guard.Route{Route: guard.Peers, State: guard.Closed, Reason: "it has no socket for messages"}
	}
	var deciding layer
	var doubt error
	for _, l := range slices.Concat(layers.user, layers.flag, layers.managed) {
		if l.unknown() {
			doubt = l.err
		} else if strictness(l) >= 0 {
			deciding, doubt = l, nil
		}
	}
	for _, l := range layers.project {
		switch {
		case l.unknown() && deciding.Inbound != "refuse":
			doubt = l.err
		case l.err == nil && l.Inbound == "refuse":
			deciding, doubt = l, nil
		case l.err == nil && strictness(l) > strictness(deciding):
			deciding = l
		}
	}
	bySetting := fmt.Sprintf("crossSessionInbound is %q in %s", deciding.Inbound, deciding.File)
	switch {
	case doubt != nil:
		return guard.Route{Route: guard.Peers, State: guard.Unknown, Reason: doubt.Error()}
	case deciding.Inbound == "refuse":
		return guard.Route{Route: guard.Peers, State: guard.Closed, Reason: bySetting}
	case deciding.Inbound == "hold":
		return guard.Route{Route: guard.Peers, State: guard.Asks, Reason: bySetting}
	}
	return guard.Route{Route: guard.Peers, State: guard.Open, Reason: "any other session or script of yours can send it a message"}
}

// team is one team's config.json.
type team struct {
	leadPID   int
	leadStart string
	mates     []string
}

func readTeam(path string) (team, error) {
	data, _, err := file.Read(path)
	if err != nil {
		return team{}, err
	}
	config := gjson.ParseBytes(data)
	t := team{leadPID: int(config.Get("leadProcess.pid").Int()), leadStart: config.Get("leadProcess.procStart").Str}
	for _, member := range config.Get("members").Array() {
		if member.Get("agentId").Str != config.Get("leadAgentId").Str {
			t.mates = append(t.mates, member.Get("name").Str)
		}
	}
	return t, nil
}

// teammates names those who can write to a session as its team.
func teammates(scope *core.Scope, session *consent.Registration, args arguments) (names []string) {
	if name, isMate := args.value("--team-name"); isMate {
		return []string{"team " + name}
	}
	for _, dir := range list(scope.Apart(), filepath.Join(session.Profile, "teams"), "") {
		t, _ := evidence.File(scope.Cache, filepath.Join(dir, "config.json"), readTeam)
		if t.leadPID == session.PID && (t.leadStart == "" || t.leadStart == session.ProcStart) {
			names = append(names, t.mates...)
		}
	}
	return names
}
