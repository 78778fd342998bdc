package core_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	"interlock/model/token"
	"interlock/model/verdict"
)

// memory is a whole machine in memory, on the clock of testing/synctest. Its one
// agent, "toy", has a registry in /toy and each project's hooks in its file "hooks".
type memory struct {
	t *testing.T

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
	configErr  error
	writeErr   error // of every arm file
	writes     int
	// hung has a channel for each folder that does not answer until it is closed.
	hung     map[string]chan struct{}
	reads    map[string]int
	watchers []*watcher
}

// inMemory runs a test on a machine of its own.
func inMemory(t *testing.T, test func(m *memory)) {
	synctest.Test(t, func(t *testing.T) {
		m := &memory{
			t: t, entries: map[string]consent.Registration{}, switches: map[string]consent.Switch{}, hookFiles: map[string][]verdict.Declared{},
			processes: map[int]consent.Process{}, enteredBy: map[int]string{}, arms: map[consent.Key]consent.File{}, holds: map[gate.Block]gate.Hold{},
			debts: map[model.DebtCause]model.Debt{}, hung: map[string]chan struct{}{}, reads: map[string]int{},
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
	return core.World{
		Home: "/home", ConfigFile: "/config.toml", PadDir: "/arms", Caller: core.Caller{Cwd: "/home", Parent: 1}, Now: time.Now,
		Agents: []core.Agent{toy{m}}, Pad: memoryPad{m}, Processes: memoryProcesses{m}, Arms: memoryArms{m},
		Acks: memoryAcks{m}, Log: memoryLog{m}, Debts: memoryDebts{m}, Tokens: memoryTokens{m: m},
		Hooks: core.HookWorld{Runs: noRuns{}, Givers: &core.Givers{}},
		Config: func(path string) (config.Config, error) {
			defer m.read(path)()
			return config.Default(), m.configErr
		},
		WorkingDir: func(pid int) consent.WorkingDir {
			defer m.read("")()
			return consent.WorkingDir{Entered: m.enteredBy[pid]}
		},
		RealPath: func(link string) (string, error) { return "/src/" + path.Base(link), nil },
		Capture: core.CaptureWorld{
			Uptime: func() time.Duration { return time.Hour }, Keeper: openKeeper{}, Holds: memoryHolds{m},
			NotGated: func([]string) []model.Program { return nil },
		},
	}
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

type memoryArms struct{ m *memory }

func (memoryArms) Path(key consent.Key) string        { return "/arms/" + string(key) }
func (memoryArms) Lock() (func(), error)              { return func() {}, nil }
func (memoryArms) Litter(time.Time) ([]string, error) { return nil, nil }
func (memoryArms) Discard(string, string) error       { return nil }
func (a memoryArms) Blank(key consent.Key) error {
	return a.put(key, consent.File{Fault: "it is empty"})
}
func (a memoryArms) Remove(k consent.Key, _ consent.File) error {
	return a.put(k, consent.File{State: consent.FileAbsent})
}

func (a memoryArms) Keys() ([]consent.Key, error) {
	defer a.m.read("/arms")()
	return slices.Sorted(maps.Keys(a.m.arms)), nil
}

func (a memoryArms) Read(key consent.Key) consent.File {
	defer a.m.read(a.Path(key))()
	if file, ok := a.m.arms[key]; ok {
		return file
	}
	return consent.File{State: consent.FileAbsent}
}

func (a memoryArms) Force(key consent.Key, with consent.Record) error {
	return a.put(key, consent.File{State: consent.FileValid, Record: with})
}

func (a memoryArms) Replace(key consent.Key, _ consent.File, with consent.Record) error {
	return a.Force(key, with)
}

func (a memoryArms) Amend(key consent.Key, _ consent.File, with consent.Record) error {
	return a.Force(key, with)
}

func (a memoryArms) put(key consent.Key, file consent.File) (err error) {
	a.m.change(func() {
		a.m.writes++
		file.Version, err = fmt.Sprint(a.m.writes), a.m.writeErr
		if err == nil {
			a.m.arms[key] = file
		}
	}, "/arms", a.Path(key))
	return err
}

type memoryHolds struct{ m *memory }

func (memoryHolds) Path(kind gate.Block) string { return "/holds/" + string(kind) }
func (memoryHolds) Lock() (func(), error)       { return func() {}, nil }

func (h memoryHolds) Read(kind gate.Block) (gate.Hold, bool) {
	defer h.m.read(h.Path(kind))()
	hold, exists := h.m.holds[kind]
	return hold, exists
}

func (h memoryHolds) Write(kind gate.Block, hold gate.Hold) error {
	h.m.change(func() { h.m.holds[kind] = hold }, h.Path(kind))
	return nil
}

func (h memoryHolds) Remove(kind gate.Block) error {
	h.m.change(func() { delete(h.m.holds, kind) }, h.Path(kind))
	return nil
}

type memoryDebts struct{ m *memory }

func (memoryDebts) Path(cause model.DebtCause) string { return "/debts/" + string(cause) }

func (d memoryDebts) Read(cause model.DebtCause) (*model.Debt, error) {
	defer d.m.read(d.Path(cause))()
	if debt, owed := d.m.debts[cause]; owed {
		return &debt, nil
	}
	return nil, nil
}

func (d memoryDebts) Write(debt model.Debt) error {
	d.m.change(func() { d.m.debts[debt.Cause] = debt }, d.Path(debt.Cause))
	return nil
}

func (d memoryDebts) Remove(cause model.DebtCause) error {
	if debt, _ := d.Read(cause); debt != nil {
		d.m.change(func() { delete(d.m.debts, cause) }, d.Path(cause))
	}
	return nil
}

type memoryAcks struct{ m *memory }

func (memoryAcks) Path() string { return "/acks" }

func (a memoryAcks) Read() ([]model.Ack, error) {
	defer a.m.read("/acks")()
	return a.m.acks, nil
}

func (a memoryAcks) Update(change func([]model.Ack) []model.Ack) error {
	a.m.change(func() { a.m.acks = change(slices.Clone(a.m.acks)) }, "/acks")
	return nil
}

type memoryLog struct{ m *memory }

func (memoryLog) Path() string { return "/log" }

func (l memoryLog) Append(entries []model.Entry) error {
	defer l.m.read("")()
	l.m.log = append(l.m.log, entries...)
	return nil
}

func (l memoryLog) Tail(n int) ([]model.Entry, error) {
	defer l.m.read("")()
	return slices.Clone(l.m.log[max(len(l.m.log)-n, 0):]), nil
}

// memoryTokens has no tokens, but its folders can hang.
type memoryTokens struct {
	core.TokenWorld
	m *memory
}

func (t memoryTokens) Folder(dir string) (token.Folder, error) {
	defer t.m.read(dir)()
	return token.Folder{}, nil
}

// openKeeper would let capture run, were it not for the holds.
type openKeeper struct{ core.Keeper }

func (openKeeper) Paused(gate.Block, bool) (bool, error) { return true, nil }
func (openKeeper) Released(gate.Block) (bool, error)     { return false, nil }

func (openKeeper) Status() model.Capture {
	return model.Capture{Status: gate.Status{Open: true}, Keeper: model.Keeper{State: model.KeeperRunning}}
}

type noRuns struct{}

func (noRuns) Folder() string                        { return "/runs" }
func (noRuns) Path(session string) string            { return "/runs/" + session }
func (noRuns) List() ([]string, error)               { return nil, nil }
func (noRuns) Modified(string) (time.Time, error)    { return time.Time{}, fs.ErrNotExist }
func (noRuns) Read(string) ([]verdict.Record, error) { return nil, nil }
