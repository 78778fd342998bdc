// Package demo runs the real core on a scratch home with real processes, sockets
// and files. Only the lock and idle evidence is simulated.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"interlock/cmd/internal/child"
	"interlock/cmd/internal/recorder"
	"interlock/cmd/internal/standin"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/crash"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/sources/sensor"
)

// settings keep the demo from seeing any of the user's programs or files.
const settings = `processes = {agents = [], lockers = [], recorders = []}
hooks = {managed_settings = "~/none.json", grace_seconds = 0.5, owe = ["inbox.sh"]}
capture.idle.enabled = true
`

// stage is the scratch home and all that is on it. A step that fails is
// remembered, so that the script reads without checks.
type stage struct {
	home   string
	script wire.Local
	agents map[string]*standin.Agent
	// These are nil if they could not be started.
	codex, gemini, atDialog *standin.Other
	calls                   int
	// open has the id of each agent's latest call.
	open map[string]string
	// held is the call that waits for the operator, until they have answered it.
	held *guard.HeldRecord
	err  error

	locked, away atomic.Bool
}

// Start sets the stage and begins the play. end clears all of it away.
func Start(opts core.Options) (local wire.Local, end func(), err error) {
	return start(opts, (*stage).play)
}

func start(opts core.Options, play func(*stage, context.Context)) (local wire.Local, end func(), err error) {
	// Not TMPDIR, which can be too long for a socket's address.
	home, err := os.MkdirTemp("/tmp", "interlock-demo-")
	if err != nil {
		return local, nil, err
	}
	place, err := wire.Find(func(name string) string { return map[string]string{"HOME": home}[name] })
	s := &stage{home: home, agents: map[string]*standin.Agent{}, open: map[string]string{}, err: err}
	place.Sensors = func(k sensor.Keeper) []sensor.Sensor { return []sensor.Sensor{desktop{s, k.Emit}} }
	world := place.World()
	world.Host, world.Caller.Cwd = "demo", home
	s.script = place.OpenWorld(world, core.Options{Via: model.ViaCLI})

	ctx, cancel := context.WithCancel(context.Background())
	var running crash.Group
	end = func() {
		cancel()
		running.Wait()
		for _, a := range s.agents {
			a.Kill()
		}
		for _, other := range []*standin.Other{s.codex, s.gemini, s.atDialog} {
			if other != nil {
				other.Kill()
			}
		}
		os.RemoveAll(home)
	}
	s.write(".config/interlock/config.toml", settings)
	s.setUp()
	if s.err != nil {
		end()
		return local, nil, fmt.Errorf("the demo cannot be set up: %w", s.err)
	}
	r := &recorder.Recorder{
		Local: place.Open(core.Options{Via: model.ViaCLI}), Argv: []string{"sleep", "1000000"},
		Out: filepath.Join(home, "recordings"), Ext: "mkv", Say: func(string, ...any) {},
	}
	running.Go(func() { _ = r.Run(ctx) })
	running.Go(func() { play(s, ctx) })
	for try := 0; try < 100 && !s.script.Keeper.Status().Open; try++ {
		child.Sleep(ctx, 10*time.Millisecond)
	}
	opts.Demo = true
	return place.OpenWorld(world, opts), end, nil
}

func (s *stage) check(err error) { s.err = errors.Join(s.err, err) }

func (s *stage) write(path, content string) {
	path = filepath.Join(s.home, path)
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(path, []byte(content), 0o600))
}

// agent starts a stand-in in ~/src/name. tune, if set, changes its entry first.
func (s *stage) agent(name string, tune func(*standin.Entry)) {
	s.calls++
	socket := filepath.Join(s.home, "run", fmt.Sprint(s.calls, ".sock"))
	a, err := standin.Start(filepath.Join(s.home, ".claude"), name, filepath.Join(s.home, "src", name), socket)
	s.check(err)
	if err != nil {
		return
	}
	s.agents[name] = a
	if tune != nil {
		tune(&a.Entry)
	}
	s.status(name, "idle")
	s.remember(name, func(*guard.Memory) {}) // This is what the guard's first run in a session leaves.
}

func (s *stage) remember(name string, change func(*guard.Memory)) {
	s.with(name, func(a *standin.Agent) {
		if a.PIDDomain == s.script.Machine.PIDDomain {
			s.check(s.script.GuardMemory().Update(guard.Owner{Process: guard.Process{PID: a.PID}, PIDDomain: a.PIDDomain}, change))
		}
	})
}

// refuse leaves what the guard does when it drops a monitor's event.
func (s *stage) refuse(name, monitor string) {
	push := guard.Push{At: time.Now().UTC(), Route: guard.Monitors, From: monitor, Refused: true}
	s.remember(name, func(m *guard.Memory) {
		m.Refusal = push
		m.NoteRefused(push, push.At)
	})
	s.with(name, func(a *standin.Agent) {
		entry := model.Entry{Action: model.RefusePush, Target: string(a.Key()), Name: name, Outcome: model.Refused, Code: string(push.Route), From: monitor}
		s.check(s.script.Open(core.Options{Via: model.ViaGuard}).Record(entry))
	})
}

// haltOf is nil unless the agent has been halted by its name.
func (s *stage) haltOf(name string) (halt *guard.Halt) {
	s.with(name, func(a *standin.Agent) {
		halt = s.script.Halts().Read(guard.Owner{Process: guard.Process{PID: a.PID}, PIDDomain: a.PIDDomain})
	})
	return halt
}

// isHalted reports whether the operator has stopped the agent. It then begins no call.
func (s *stage) isHalted(name string) bool {
	return s.haltOf(name) != nil || new(s.script.Keeper.Status()).Blocked(gate.Lockdown)
}

// with acts on an agent, unless it could not be started.
func (s *stage) with(name string, act func(*standin.Agent)) {
	if a := s.agents[name]; a != nil {
		act(a)
	}
}

func (s *stage) status(name, status string) {
	s.with(name, func(a *standin.Agent) {
		a.Status, a.WaitingFor = status, map[string]string{"waiting": "permission prompt"}[status]
		a.StatusAt = time.Now().UnixMilli()
		s.check(a.Register())
	})
}

func (s *stage) do(verb model.Verb, names ...string) {
	for _, name := range names {
		s.script.Do(model.Action{Verb: verb, Targets: []model.Target{{Name: name}}})
	}
}
