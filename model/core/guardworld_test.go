package core_test

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
)

// guarded is the machine in memory with the guard's state, and with a toy agent that declares
// a Driver. Its stores tell no watcher of a change, so its tests take fresh snapshots.
type guarded struct {
	*memory
	judging core.Judging

	halts    map[string]guard.Halt
	frozen   map[string]guard.Frozen
	memories map[string]guard.Memory
	ties     map[int]guard.Tie
	grants   []model.Entry
	held     memoryHeld
	allowed  memoryAllowances
	// settings is the toy's one file, which declares the guard by holding the binary's path.
	settings []byte
	// transcripts have each session's records, by its pid, and turns the origin of each turn.
	transcripts map[int][]record
	turns       map[string]guard.TurnOrigin
	launch      guard.Launch
	promptedAt  int64
	isOlder     bool

	stateErr, haltErr, frozenErr, memoryErr, stopErr, probeErr, settingsErr error
	calls                                                                   int
}

// record is a line of a transcript: a speech, or the call with that id.
type record struct {
	guard.Speech
	call string
}

const hookPID = 99

func withGuard(t *testing.T, test func(g *guarded)) {
	inMemory(t, func(m *memory) {
		g := &guarded{
			memory: m, halts: map[string]guard.Halt{}, frozen: map[string]guard.Frozen{}, memories: map[string]guard.Memory{}, ties: map[int]guard.Tie{},
			transcripts: map[int][]record{}, turns: map[string]guard.TurnOrigin{}, settings: []byte("/bin/interlock"),
			held: memoryHeld{files: map[string]guard.HeldRecord{}}, allowed: memoryAllowances{files: map[string]model.Grants{}},
		}
		g.judging = g.byMessage()
		m.processes[hookPID] = consent.Process{PID: hookPID, Life: consent.LifeRunning, Start: "1"}
		m.adapt = func(w *core.World) {
			w.Agents, w.Drivers, w.PID, w.Grants, w.CheckState = nil, []core.Driver{g.driver()}, hookPID, memoryGrants{g}, func() error { return g.stateErr }
			w.Processes = namedProcesses{memoryProcesses{m}}
			w.Guard = &core.GuardWorld{
				Halts: memoryHalts{g}, Memory: memoryOfGuard{g}, Settings: memorySettings{g}, Freezer: memoryFreezer{g},
				Binary: func() (string, string, error) { return "/bin/interlock", "", nil }, Probe: func(string) error { return g.probeErr },
				Held: &g.held, Allowances: &g.allowed, IsOlder: func(string) bool { return g.isOlder },
				ConfigStamp: func() string { return fmt.Sprint(m.config.Limits) },
				LoadConfig:  func() (config.Config, error) { return w.Config(w.ConfigFile) },
				Remember:    g.remember, ForgetOwners: memoryOfGuard{g}.forgetOwners,
				UpdateTie: func(owner guard.Owner, change func(*guard.Tie), _ func(guard.Process) bool) error {
					tie := g.ties[owner.PID]
					change(&tie)
					g.ties[owner.PID] = tie
					return nil
				},
			}
		}
		test(g)
	})
}

func (g *guarded) driver() core.Driver {
	declaration := func() guard.Declaration {
		return guard.Declaration{File: "/toy.conf", UserFile: "/toy.conf", Declared: g.settings != nil, Binary: string(g.settings)}
	}
	return core.Driver{
		Name: "toy", Sessions: toy{g.memory}.Sessions, Hooks: core.HookDriver{ReadCall: func(io.Reader) guard.Call { return guard.Call{} }},
		Guard: core.GuardDriver{
			Judging: g.judging,
			Settings: core.GuardSettings{
				OfSession:   func(*core.Scope, *consent.Registration) guard.Declaration { return declaration() },
				OfProfiles:  func(*core.Scope) []guard.Declaration { return []guard.Declaration{declaration()} },
				DefaultFile: func() string { return "/toy.conf" }, ToolTimeout: func() time.Duration { return time.Hour },
				Add:    func(_ []byte, binary string) ([]byte, error) { return []byte(binary), nil },
				Remove: func([]byte) ([]byte, error) { return nil, nil },
			},
			Inbound: func(*core.Scope, *consent.Registration, bool) core.Inbound {
				return core.Inbound{Routes: guard.Routes{{Route: guard.Peers, State: guard.Open, Reason: "anybody can write to it"}}}
			},
			IsCommand:   func(_, child consent.Process) bool { return child.Name == "command" },
			WriteAnswer: func(io.Writer, bool, guard.Answer) error { return nil },
			ThreadOf:    func(consent.Process) string { return "" },
		},
	}
}

// byMessage reads the transcript whose pid a call has as its conversation. A prompt's text is
// "push" if it is wrapped as one, and "notice" for the session's own work.
func (g *guarded) byMessage() core.ByMessage {
	recordsOf := func(name string) []record {
		var pid int
		_, _ = fmt.Sscan(name, &pid)
		return g.transcripts[pid]
	}
	return core.ByMessage{
		ReadTurn: func(call guard.Call, r *guard.Reading, awaited ...string) (bool, error) {
			records := recordsOf(call.Transcript)
			if records == nil {
				return false, errors.New("no such file")
			}
			for i, line := range records[r.Offset:] {
				if r.Turn.Hear(line.Speech); line.Kind == guard.Typed {
					r.TypedMark = fmt.Sprint(r.Offset + int64(i))
				}
			}
			r.Transcript, r.Offset = call.Transcript, int64(len(records))
			return slices.ContainsFunc(records, func(line record) bool { return slices.Contains(awaited, line.call) }), nil
		},
		HasGap:           func(*guard.Reading) bool { return false },
		HearsUnannounced: func(int) bool { return false },
		Question: func(call guard.Call) guard.Question {
			return guard.Question{CallID: call.ID, TurnID: call.TurnID, Transcript: call.Transcript}
		},
		Approved: func(q guard.Question) bool {
			return slices.Contains(recordsOf(q.Transcript), record{call: "yes to " + q.CallID})
		},
		LooksPushed: func(call guard.Call) (guard.Push, bool) {
			return guard.Push{Route: guard.Peers, From: "api"}, call.Prompt == "push"
		},
		Queued:     func(guard.Call) bool { return false },
		PromptedAt: func(int) (int64, bool) { return g.promptedAt, true },
		Launch:     func(int) guard.Launch { return g.launch },
		SpeechByText: func(call guard.Call) guard.Speech {
			return map[string]guard.Speech{"push": pushedSpeech, "notice": {Kind: guard.OwnWork}}[call.Prompt]
		},
		StartedBeforeGuard: func(int) bool { return false },
	}
}

var (
	typedSpeech  = guard.Speech{Kind: guard.Typed}
	pushedSpeech = guard.Speech{Kind: guard.Pushed, Push: guard.Push{Route: guard.Peers}}
)

// talk is one session as its agent runs the guard's hooks.
type talk struct {
	*guarded
	entry consent.Registration
	turn  string
	// meanwhile is what happens while a call is held. Without it, the wait runs to its deadline.
	meanwhile func()
	waits     int
	// command is that of each call. Without it, no two calls are alike.
	command string
}

func (g *guarded) talk(name string) *talk { return &talk{guarded: g, entry: g.start(name)} }

func (s *talk) hook(hook guard.Hook, call guard.Call) guard.Answer {
	s.t.Helper()
	world := s.world()
	world.Caller.Socket, world.Drivers[0].Environment.PID = s.entry.Socket, s.entry.PID
	call.TurnID, call.Transcript, call.Conversation = s.turn, fmt.Sprint(s.entry.PID), cmp.Or(call.Conversation, s.entry.SessionID)
	answer, err := core.New(world, core.Options{Via: model.ViaGuard}).Guard(core.GuardCall{
		Agent: "toy", Hook: hook, Call: call, WorkingDir: func() string { return s.entry.Cwd },
		Wait: func(hold core.Hold) {
			s.waits++
			if s.meanwhile != nil {
				s.meanwhile()
			}
			if !hold.Over() {
				time.Sleep(time.Until(hold.Deadline))
			}
		},
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return answer
}

func (s *talk) write(line record) {
	if !s.launch.SavesNothing {
		s.transcripts[s.entry.PID] = append(s.transcripts[s.entry.PID], line)
	}
}

// say runs the prompt hook, and has the model hear the speech unless that refuses it.
func (s *talk) say(speech guard.Speech, text string) guard.Answer {
	s.t.Helper()
	time.Sleep(time.Minute)
	if s.calls++; !speech.MidTurn {
		s.turn = fmt.Sprint("turn", s.calls)
	}
	if speech == typedSpeech {
		s.promptedAt = time.Now().UnixMilli()
	}
	answer := s.hook(guard.AtPrompt, guard.Call{Prompt: text})
	if !answer.Refuse {
		s.write(record{Speech: speech})
	}
	return answer
}

// call makes a tool call, and gives the guard's answer.
func (s *talk) call() guard.Answer {
	s.t.Helper()
	s.calls++
	id := fmt.Sprint("call", s.calls)
	s.write(record{guard.Speech{Kind: guard.Reply}, id})
	command := cmp.Or(s.command, "echo "+id)
	return s.hook(guard.AtTool, guard.Call{ID: id, Tool: "Shell", Command: command, Checksum: uint64(crc32.ChecksumIEEE([]byte(command)))})
}

// wantCall requires that a call is "run", "refused" or "asked" about, with a notice that holds says.
func (s *talk) wantCall(want, says string) {
	s.t.Helper()
	answer := s.call()
	got := map[guard.Answer]string{{}: "run", {Refuse: true}: "refused", {Ask: true}: "asked"}[guard.Answer{Refuse: answer.Refuse, Ask: answer.Ask}]
	if got != want || !strings.Contains(answer.ToPerson, says) {
		s.t.Errorf("got %+v, want a call that is %s with %q", answer, want, says)
	}
}

func (s *talk) row() model.Session {
	rows := s.core().Snapshot().Sessions
	return rows[slices.IndexFunc(rows, func(row model.Session) bool { return row.Name == s.entry.Name })]
}

// spawn starts a process below another.
func (g *guarded) spawn(name string, parent int) int {
	pid := 1000 + len(g.processes)
	g.change(func() {
		g.processes[pid] = consent.Process{PID: pid, Name: name, Parent: parent, Group: pid, Life: consent.LifeRunning, Start: "1"}
	})
	return pid
}

// namedProcesses keeps commands and hooks from being taken for agents.
type namedProcesses struct{ memoryProcesses }

func (p namedProcesses) Named(names []string) ([]consent.Process, error) {
	all, err := p.memoryProcesses.Named(names)
	return slices.DeleteFunc(all, func(process consent.Process) bool { return !slices.Contains(names, process.Name) }), err
}

func fileOf(owner guard.Owner) string {
	if owner.Thread != "" {
		return owner.Thread
	}
	return fmt.Sprint(owner.PID)
}

type memoryHalts struct{ g *guarded }

func (memoryHalts) Folder() string                      { return "/halts" }
func (memoryHalts) Path(owner guard.Owner) string       { return "/halts/" + fileOf(owner) }
func (memoryHalts) FrozenPath(owner guard.Owner) string { return "/frozen/" + fileOf(owner) }
func (memoryHalts) Lock() (func(), error)               { return func() {}, nil }

func (h memoryHalts) owners() (owners []guard.Owner) {
	for _, halt := range h.g.halts {
		owners = append(owners, halt.Owner)
	}
	for _, frozen := range h.g.frozen {
		owners = append(owners, frozen.Owner)
	}
	return owners
}

func (h memoryHalts) PIDs(string) (pids []int, _ error) {
	for _, owner := range h.owners() {
		if owner.Thread == "" {
			pids = append(pids, owner.PID)
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids), nil
}

func (h memoryHalts) Threads() (ids []string, _ error) {
	for _, owner := range h.owners() {
		if owner.Thread != "" && !slices.Contains(ids, owner.Thread) {
			ids = append(ids, owner.Thread)
		}
	}
	return ids, nil
}

func (h memoryHalts) Read(owner guard.Owner) *guard.Halt {
	if halt, found := h.g.halts[fileOf(owner)]; found {
		return &halt
	}
	return nil
}

func (h memoryHalts) Write(halt guard.Halt) error {
	if h.g.haltErr == nil {
		h.g.halts[fileOf(halt.Owner)] = halt
	}
	return h.g.haltErr
}

func (h memoryHalts) Remove(owner guard.Owner) error {
	if h.g.haltErr == nil {
		delete(h.g.halts, fileOf(owner))
	}
	return h.g.haltErr
}

func (h memoryHalts) ReadFrozen(owner guard.Owner) (*guard.Frozen, error) {
	if frozen, found := h.g.frozen[fileOf(owner)]; found && h.g.frozenErr == nil {
		return &frozen, nil
	}
	return nil, h.g.frozenErr
}

func (h memoryHalts) WriteFrozen(frozen guard.Frozen) error {
	if h.g.frozenErr == nil {
		h.g.frozen[fileOf(frozen.Owner)] = frozen
	}
	return h.g.frozenErr
}

func (h memoryHalts) RemoveFrozen(owner guard.Owner) error {
	delete(h.g.frozen, fileOf(owner))
	return nil
}

type memoryOfGuard struct{ g *guarded }

func (memoryOfGuard) Path(owner guard.Owner) string { return "/guard/" + fileOf(owner) }

func (m memoryOfGuard) Read(owner guard.Owner) *guard.Memory {
	if memory, found := m.g.memories[fileOf(owner)]; found {
		return &memory
	}
	return nil
}

func (m memoryOfGuard) Forget(domain string, keep func(int) bool) {
	m.forgetOwners(domain, func(pid int, _ string) bool { return keep(pid) })
}

func (m memoryOfGuard) forgetOwners(_ string, keep func(int, string) bool) {
	maps.DeleteFunc(m.g.memories, func(_ string, memory guard.Memory) bool { return !keep(memory.Owner.PID, memory.Owner.Thread) })
}

// remember loses the old content when it fails, as the real store does.
func (g *guarded) remember(owner guard.Owner, change func(*guard.Memory)) error {
	if g.memoryErr != nil {
		delete(g.memories, fileOf(owner))
		return g.memoryErr
	}
	memory := g.memories[fileOf(owner)]
	memory.Owner = owner
	change(&memory)
	g.memories[fileOf(owner)] = memory
	return nil
}

type memorySettings struct{ g *guarded }

func (s memorySettings) Edit(_ string, dryRun bool, change func([]byte) ([]byte, error)) (bool, error) {
	content, err := change(s.g.settings)
	changed := string(content) != string(s.g.settings)
	if !dryRun && s.g.settingsErr == nil {
		s.g.settings = content
	}
	return changed, errors.Join(err, s.g.settingsErr)
}

type memoryFreezer struct{ g *guarded }

func (f memoryFreezer) All() ([]consent.Process, error) {
	return memoryProcesses{f.g.memory}.Named(nil)
}
func (f memoryFreezer) Continue(p guard.Process) error { return f.set(p, false) }

func (f memoryFreezer) Stop(p guard.Process) error {
	if f.g.stopErr != nil {
		return f.g.stopErr
	}
	return f.set(p, true)
}

func (f memoryFreezer) set(named guard.Process, stopped bool) error {
	f.g.change(func() {
		if p := f.g.processes[named.PID]; named.Is(p) {
			p.Stopped = stopped
			f.g.processes[p.PID] = p
		}
	})
	return nil
}

type memoryGrants struct{ g *guarded }

func (memoryGrants) Path() string                   { return "/grants" }
func (s memoryGrants) Read() ([]model.Entry, error) { return s.g.grants, nil }

func (s memoryGrants) Write(grants []model.Entry) error {
	s.g.grants = grants
	return nil
}
