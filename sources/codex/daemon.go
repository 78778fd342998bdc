package codex

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/consent"
	"interlock/sources/codex/internal/control"
	"interlock/sources/procs"
)

// This file has every call that interlock makes to the daemon. Each of them only reads.

// threadAnswers is what the daemon has said of some threads. failure is why it has said
// nothing of the others.
type threadAnswers struct {
	threads map[string]threadAnswer
	failure string
}

type threadAnswer struct {
	dir, session, model string
	// state is "idle" or "active" as a rule. waitsFor is the first flag of an active thread.
	state, waitsFor string
}

// askEach makes one call for each thread, and says why some got no answer.
func askEach(profile string, ids []string, method, params string, take func(id string, result gjson.Result)) (failure string) {
	conn, err := control.Dial(profile)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	for _, id := range ids {
		result, err := conn.Call(method, fmt.Sprintf(`{"threadId": %q%s}`, id, params))
		switch {
		case errors.Is(err, control.ErrRefused):
			failure = err.Error()
		case err != nil:
			return err.Error()
		default:
			take(id, result)
		}
	}
	return failure
}

func readThreads(profile string, ids []string) threadAnswers {
	answers := threadAnswers{threads: map[string]threadAnswer{}}
	answers.failure = askEach(profile, ids, "thread/read", "", func(id string, result gjson.Result) {
		field := func(path string) string { return strings.Clone(result.Get("thread." + path).Str) }
		if filepath.IsAbs(field("cwd")) {
			answers.threads[id] = threadAnswer{field("cwd"), field("sessionId"), field("model"), field("status.type"), field("status.activeFlags.0")}
		}
	})
	return answers
}

// terminalAnswers is what is known of the terminals of the daemon's threads.
type terminalAnswers struct {
	terminals map[string]terminal
	failure   string
}

// terminal is the zero value for a thread that was not started from one.
type terminal struct {
	// process is the zero value if the terminal is not among Codex's known processes.
	process consent.Process
	gone    bool
}

// findTerminals goes by the port on which a thread's terminal serves its tools. That
// port is only looked up, and never connected to.
func findTerminals(profile string, ids []string, daemon consent.Process, candidates []consent.Process) terminalAnswers {
	ports := map[string]int{}
	answers := terminalAnswers{terminals: map[string]terminal{}}
	answers.failure = askEach(profile, ids, "mcpServerStatus/list", `, "serverName": "codex_tui", "detail": "toolsAndAuthOnly"`, func(id string, result gjson.Result) {
		origin := result.Get(`data.#(name=="codex_tui").httpOrigin`).Str
		ports[id], _ = strconv.Atoi(origin[strings.LastIndexByte(origin, ':')+1:])
	})
	if len(ports) == 0 {
		return answers
	}
	var system procs.System
	listeners, err := system.Listeners(daemon.PID)
	if err != nil {
		return terminalAnswers{failure: "its ports cannot be listed"}
	}
	open := make([][]string, len(candidates))
	for i, p := range candidates {
		open[i] = system.OpenFiles(p.PID)
	}
	for id, port := range ports {
		socket, listens := listeners[port]
		found := terminal{gone: port != 0 && !listens}
		if at := slices.IndexFunc(open, func(files []string) bool { return slices.Contains(files, socket) }); listens && at >= 0 {
			found.process = candidates[at]
		}
		answers.terminals[id] = found
	}
	return answers
}
