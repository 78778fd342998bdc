// Package toy is the least that an agent must declare, guard included. Its one session is
// the process that has opened it, and the turn that is called "pushed" is a push.
package toy

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/sources/procs"
)

// Driver declares the agent. Its settings are the file toy.conf, which has the guard's path.
func Driver(home string) core.Driver {
	settings := filepath.Join(home, "toy.conf")
	session := consent.Registration{Name: "play", Cwd: home, PID: os.Getpid(), ProcStart: procs.System{}.Process(os.Getpid()).Start}
	declaration := func(scope *core.Scope, _ *consent.Registration) guard.Declaration {
		binary, _ := evidence.File(scope.Cache, settings, os.ReadFile)
		return guard.Declaration{File: settings, UserFile: settings, Declared: len(binary) > 0, Binary: string(binary)}
	}
	return core.Driver{
		Name: "toy", Title: "Toy", Command: "toy",
		Sessions: func(scope *core.Scope) []*consent.Registration { return []*consent.Registration{scope.Entry(session)} },
		Hooks: core.HookDriver{
			ReadCall: func(in io.Reader) (call guard.Call) {
				if err := json.NewDecoder(in).Decode(&call); err != nil {
					call.Fault = err.Error()
				}
				return call
			},
			Session: func(guard.Call) (consent.Registration, bool) { return session, true },
		},
		Guard: core.GuardDriver{
			Judging: core.ByTurn{TurnOrigin: turnOrigin, ThreadLives: func(string) bool { return false }},
			Settings: core.GuardSettings{
				OfSession:   declaration,
				OfProfiles:  func(scope *core.Scope) []guard.Declaration { return []guard.Declaration{declaration(scope, nil)} },
				DefaultFile: func() string { return settings },
				Add:         func(_ []byte, binary string) ([]byte, error) { return []byte(binary), nil },
				Remove:      func([]byte) ([]byte, error) { return nil, nil },
				ToolTimeout: func() time.Duration { return time.Hour },
			},
			Inbound: func(*core.Scope, *consent.Registration, bool) core.Inbound {
				return core.Inbound{Routes: guard.Routes{{Route: guard.Queue, State: guard.Open, Reason: "anybody can queue a turn"}}}
			},
			IsCommand:   func(_, _ consent.Process) bool { return false },
			WriteAnswer: func(out io.Writer, _ bool, answer guard.Answer) error { return json.NewEncoder(out).Encode(answer) },
		},
	}
}

func turnOrigin(call guard.Call, _ int) guard.TurnOrigin {
	if call.TurnID == "pushed" {
		return guard.TurnOrigin{Kind: guard.Pushed, Root: call.TurnID, Push: guard.Push{Route: guard.Queue}}
	}
	return guard.TurnOrigin{Kind: guard.Typed, Root: call.TurnID}
}
