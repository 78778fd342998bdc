package core_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/gate"
	"interlock/model/verdict"
)

// memory is a whole machine in memory, on the clock of testing/synctest. Its one
// agent, "toy", has a registry in /toy and each project's hooks in its file "hooks".
type memory struct {
	t     *testing.T
	began time.Time

	mu         sync.Mutex
	entries    map[string]consent.Registration // by path
	badEntries []string
	switches   map[string]consent.Switch
	hookFiles  map[string][]verdict.Declared
	processes  map[int]consent.Process
	enteredBy  map[int]string
	arms       map[consent.Key]consent.File
	holds      map[gate.Block]gate.Hold
	debts      map[model.DebtCause]model.Debt
	acks       []model.Ack
	log        []model.Entry
	config     config.Config
	configErr  error
	writeErr   error // of every arm file
	writes     int
	// hung has a channel for each folder that does not answer until it is closed.
	hung     map[string]chan struct{}
	reads    map[string]int
	watchers []*watcher
	// adapt, if set, has the last word on the World.
	adapt func(*core.World)
}

// inMemory runs a test on a machine of its own.
func inMemory(t *testing.T, test func(m *memory)) {
	synctest.Test(t, func(t *testing.T) {
		m := &memory{
			t: t, began: time.Now(), entries: map[string]consent.Registration{}, switches: map[string]consent.Switch{}, hookFiles: map[string][]verdict.Declared{},
			processes: map[int]consent.Process{}, enteredBy: map[int]string{}, arms: map[consent.Key]consent.File{}, holds: map[gate.Block]gate.Hold{},
			debts: map[model.DebtCause]model.Debt{}, hung: map[string]chan struct{}{}, reads: map[string]int{}, config: config.Default(),
		}
		t.Cleanup(func() {
			for dir := range m.hung {
				m.mend(dir)
			}
		})
		test(m)
	})
}

func (m *memory) world() core.World {
	w := core.World{
		Home: "/home", ConfigFile: "/config.toml", PadDir: "/arms", Caller: core.Caller{Cwd: "/home", Parent: 1}, Now: time.Now,
		Agents: []core.Agent{toy{m}}, Pad: memoryPad{m}, Processes: memoryProcesses{m}, Arms: memoryArms{m},
		Acks: memoryAcks{m}, Log: memoryLog{m}, Debts: memoryDebts{m}, Tokens: memoryTokens{m: m},
		Hooks: core.HookWorld{Runs: noRuns{}, Givers: &core.Givers{}},
		Config: func(path string) (config.Config, error) {
			defer m.read(path)()
			return m.config, m.configErr
		},
		WorkingDir: func(pid int) consent.WorkingDir {
			defer m.read("")()
			return consent.WorkingDir{Entered: m.enteredBy[pid]}
		},
		RealPath: func(link string) (string, error) { return "/src/" + path.Base(link), nil },
		Capture: core.CaptureWorld{
			Uptime: func() time.Duration { return time.Hour + time.Since(m.began) }, Keeper: openKeeper{}, Holds: memoryHolds{m},
			NotGated: func([]string) []model.Program { return nil },
		},
	}
	if m.adapt != nil {
		m.adapt(&w)
	}
	return w
}

func (m *memory) core() *core.Core { return core.New(m.world(), core.Options{Via: model.ViaCLI}) }

// read waits while path hangs, counts the read, and locks the machine until done is called.
func (m *memory) read(path string) (done func()) {
	m.mu.Lock()
	m.reads[path]++
	for dir, answers := range m.hung {
		if strings.HasPrefix(path, dir) {
			m.mu.Unlock()
			<-answers
			m.mu.Lock()
			break
		}
	}
	return m.mu.Unlock
}

// change alters the machine, and tells the watchers of the paths.
func (m *memory) change(alter func(), paths ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	alter()
	for _, w := range m.watchers {
		w.changes.Paths = append(w.changes.Paths, paths...)
		w.Wake()
	}
}

func (m *memory) hang(dir string) { m.change(func() { m.hung[dir] = make(chan struct{}) }) }

func (m *memory) mend(dir string) {
	m.change(func() {
		close(m.hung[dir])
		delete(m.hung, dir)
	})
}

// start registers a running session in /src/NAME.
func (m *memory) start(name string) consent.Registration {
	pid := 100 + len(m.entries)
	entry := consent.Registration{
		PID: pid, ProcStart: "1", Name: name, Cwd: "/src/" + name, Socket: fmt.Sprint("/run/", pid), Status: "idle", StartedAt: time.Now().UnixMilli(),
	}
	m.change(func() {
		m.entries["/toy/"+name], m.processes[pid] = entry, consent.Process{PID: pid, Name: "toy", Life: consent.LifeRunning, Start: "1"}
	}, "/toy")
	return entry
}

func (m *memory) kill(entry consent.Registration) {
	m.change(func() {
		delete(m.processes, entry.PID)
		for _, w := range m.watchers {
			w.changes.Exited = append(w.changes.Exited, entry.PID)
		}
	})
}

func (m *memory) autoArm(dir string) {
	m.change(func() { m.switches[dir+"/.pad.toml"] = consent.Switch{Exists: true, Set: true, On: true} }, dir+"/.pad.toml")
}

// background runs a duty or a live view until the test ends, or until stop is called.
func (m *memory) background(run func(context.Context, core.Watcher)) (stop func()) {
	w := &watcher{m: m, ready: make(chan struct{}, 1)}
	m.change(func() { m.watchers = append(m.watchers, w) })
	ctx, cancel := context.WithCancel(m.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx, w)
	}()
	stop = func() {
		cancel()
		<-done
	}
	m.t.Cleanup(stop)
	return stop
}

// watch starts a live view. latest lets some time pass, and gives what it shows then.
func (m *memory) watch() (latest func(after time.Duration) model.Snapshot) {
	var shown model.Snapshot
	m.background(func(ctx context.Context, w core.Watcher) {
		m.core().Watch(ctx, w, func(s model.Snapshot) {
			defer m.read("")()
			shown = s
		})
	})
	return func(after time.Duration) model.Snapshot {
		time.Sleep(after)
		defer m.read("")()
		return shown
	}
}

type watcher struct {
	m       *memory
	ready   chan struct{}
	changes model.Changes
}

func (*watcher) Watch(model.Watchlist) error { return nil }
func (w *watcher) Ready() <-chan struct{}    { return w.ready }

func (w *watcher) Take() (changes model.Changes) {
	defer w.m.read("")()
	changes, w.changes = w.changes, model.Changes{}
	return changes
}

func (w *watcher) Wake() {
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

type toy struct{ m *memory }

func (toy) Name() string { return "toy" }

func (a toy) Sessions(scope *core.Scope) []*consent.Registration {
	return scope.ReadRegistry("/toy", a.m.listEntries, a.m.readEntry)
}

func (m *memory) listEntries(dir string) ([]string, error) {
	defer m.read(dir)()
	return append(slices.Sorted(maps.Keys(m.entries)), m.badEntries...), nil
}

func (m *memory) readEntry(path string) (consent.Registration, error) {
	defer m.read(path)()
	if slices.Contains(m.badEntries, path) {
		return consent.Registration{}, errors.New(path + " is garbled")
	}
	return m.entries[path], nil
}

func (a toy) SessionHooks(scope *core.Scope, entry *consent.Registration) core.SessionHooks {
	return core.SessionHooks{Declarations: a.ProjectHooks(scope, entry.Cwd)[0]}
}

func (a toy) ProjectHooks(scope *core.Scope, dir string) []core.Declarations {
	hooks, err := evidence.File(scope.Cache, dir+"/hooks", func(path string) ([]verdict.Declared, error) {
		defer a.m.read(path)()
		return a.m.hookFiles[path], nil
	})
	scope.Report(model.BadHookSettings, dir, err)
	return []core.Declarations{{Declared: hooks}}
}

type memoryPad struct{ m *memory }

func (memoryPad) Sessions(*core.Scope) []*consent.Registration { return nil }
func (memoryPad) Configured(*core.Scope) bool                  { return false }

func (p memoryPad) AutoArm(scope *core.Scope, dir string) consent.AutoArm {
	return consent.FindAutoArm(dir, "/pad.toml", func(path string) consent.Switch {
		setting, err := evidence.File(scope.Cache, path, func(path string) (consent.Switch, error) {
			defer p.m.read(path)()
			return p.m.switches[path], nil
		})
		setting.Overdue = err != nil
		return setting
	})
}

type memoryProcesses struct{ m *memory }

func (p memoryProcesses) Process(pid int) consent.Process {
	defer p.m.read("")()
	if process, ok := p.m.processes[pid]; ok {
		return process
	}
	return consent.Process{PID: pid, Life: consent.LifeGone}
}

func (p memoryProcesses) Socket(path string) consent.Socket {
	var pid int
	_, _ = fmt.Sscanf(path, "/run/%d", &pid)
	socket := consent.Socket{Node: consent.NodeDeaf, Ino: uint64(pid), Mtime: 1}
	if p.Process(pid).Life == consent.LifeRunning {
		socket.Node = consent.NodeListening
	}
	return socket
}

func (p memoryProcesses) Named([]string) ([]consent.Process, error) {
	defer p.m.read("")()
	return slices.Collect(maps.Values(p.m.processes)), nil
}
