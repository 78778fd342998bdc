package core_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
)

// machine adds a table of processes to a guarded world. The toy's marks are the variables
// MARK, which is "command" or "server", PID and CHAT. A process's Start is in seconds.
type machine struct {
	*guarded
	variables map[int]map[string]string
	args      map[int][]string
	// deaf ignore SIGTERM, foreign cannot be signalled, and contained have other pids.
	deaf, foreign, contained map[int]bool
	sightings                []guard.Sighting
	signals                  []string
	ending                   core.Ending
	lastPID                  int
}

func withProcesses(t *testing.T, test func(m *machine)) {
	withGuard(t, func(g *guarded) {
		m := &machine{
			guarded: g, variables: map[int]map[string]string{}, args: map[int][]string{},
			deaf: map[int]bool{}, foreign: map[int]bool{}, contained: map[int]bool{}, lastPID: 2000,
		}
		earlier := g.adapt
		g.adapt = func(w *core.World) {
			earlier(w)
			w.Guard.Table, w.Guard.Freezer, w.Guard.Sightings = memoryTable{m}, memoryTable{m}, memorySightings{m}
			toy := &w.Drivers[0]
			toy.Title, toy.Command = "Toy", "toy"
			toy.Guard.ThreadOf = func(p consent.Process) string { return memoryTable{m}.Variables(p.PID)["CHAT"] }
			toy.Processes = core.ProcessDriver{
				Variables: []string{"MARK", "PID", "CHAT"}, Unnamed: []model.ProcessKind{model.CommandProcess, model.ServerProcess},
				ReadMark: func(v map[string]string) (guard.Mark, bool) {
					pid, _ := strconv.Atoi(v["PID"])
					return guard.Mark{AgentProcess: guard.Process{PID: pid}, Conversation: v["CHAT"], IsServer: v["MARK"] == "server"}, v["MARK"] != ""
				},
				Ending: func(*core.Scope, *consent.Registration) core.Ending { return m.ending },
			}
			w.Config = func(string) (config.Config, error) {
				cfg := config.Default()
				cfg.Processes.Spare = []string{"mine"}
				return cfg, g.configErr
			}
			w.WorkingDir = func(int) consent.WorkingDir { return consent.WorkingDir{Real: "/src/web"} }
		}
		test(m)
	})
}

// run starts a process that is younger than all others. A word with "=" is a variable, and the
// others are its command line. It inherits its parent's variables.
func (m *machine) run(parent int, words ...string) (pid int) {
	m.change(func() {
		m.lastPID++
		pid = m.lastPID
		m.variables[pid] = map[string]string{"HOME": "/home"}
		maps.Copy(m.variables[pid], m.variables[parent])
		for _, word := range words {
			if name, value, found := strings.Cut(word, "="); found {
				m.variables[pid][name] = value
			} else {
				m.args[pid] = append(m.args[pid], word)
			}
		}
		m.processes[pid] = consent.Process{PID: pid, Name: m.args[pid][0], Parent: parent, Group: pid, Leader: pid, Life: consent.LifeRunning, Start: strconv.Itoa(pid)}
	})
	return pid
}

func (m *machine) alter(pid int, change func(*consent.Process)) {
	m.change(func() {
		p := m.processes[pid]
		change(&p)
		m.processes[pid] = p
	})
}

// marksOf are those that name the session's process and its conversation.
func marksOf(s *talk, words ...string) []string {
	return append(words, "MARK=command", fmt.Sprint("PID=", s.entry.PID), "CHAT=chat-"+s.entry.Name)
}

// exit ends an agent, and takes it from the registry.
func (m *machine) exit(s *talk) {
	m.change(func() { delete(m.entries, "/toy/"+s.entry.Name) }, "/toy")
	memoryTable{m}.remove(s.entry.PID)
}

func (m *machine) wantPS(want string) {
	m.t.Helper()
	var got []string
	for _, p := range m.core().Do(model.Action{Verb: model.ListProcesses}).Listing.Processes {
		got = append(got, fmt.Sprint(p.Whose("/home"), " ", p.Name, " ", p.Kind, " ", p.StateWords()))
	}
	if strings.Join(got, "; ") != want {
		m.t.Errorf("got  %s\nwant %s", strings.Join(got, "; "), want)
	}
}

func (m *machine) wantSignals(want string) {
	m.t.Helper()
	if got := strings.Join(m.signals, ", "); got != want {
		m.t.Errorf("got the signals %q, want %q", got, want)
	}
	m.signals = nil
}

type memoryTable struct{ m *machine }

func (t memoryTable) All() ([]consent.Process, error) { return t.List() }

func (t memoryTable) List() ([]consent.Process, error) {
	defer t.m.read("")()
	return slices.SortedFunc(maps.Values(t.m.processes), func(a, b consent.Process) int { return a.PID - b.PID }), nil
}

func (t memoryTable) Children(pid int) []consent.Process {
	all, _ := t.List()
	return slices.DeleteFunc(all, func(p consent.Process) bool { return p.Parent != pid })
}

func (t memoryTable) IsOwn(pid int) bool      { defer t.m.read("")(); return !t.m.foreign[pid] }
func (t memoryTable) SharesPIDs(pid int) bool { defer t.m.read("")(); return !t.m.contained[pid] }
func (t memoryTable) Args(pid int) []string   { defer t.m.read("")(); return t.m.args[pid] }
func (memoryTable) Ports([]int) map[int][]int { return nil }

func (t memoryTable) Variables(pid int, names ...string) map[string]string {
	defer t.m.read("")()
	if t.m.foreign[pid] {
		return nil
	}
	values := maps.Clone(t.m.variables[pid])
	maps.DeleteFunc(values, func(name, _ string) bool { return len(names) > 0 && !slices.Contains(names, name) })
	return values
}

func (memoryTable) StartTime(p consent.Process) time.Time {
	seconds, _ := strconv.Atoi(p.Start)
	return time.Unix(int64(seconds), 0)
}

func (t memoryTable) signal(name string, named guard.Process, effect func(p consent.Process)) error {
	done := t.m.read("")
	p, isForeign := t.m.processes[named.PID], t.m.foreign[named.PID]
	if named.Is(p) && !isForeign {
		t.m.signals = append(t.m.signals, name+" "+p.Name)
	}
	done()
	if named.Is(p) && isForeign {
		return errors.New("not permitted")
	}
	if named.Is(p) {
		effect(p)
	}
	return nil
}

func (t memoryTable) remove(pid int) {
	t.m.kill(consent.Registration{PID: pid})
	for _, child := range t.Children(pid) {
		t.m.alter(child.PID, func(p *consent.Process) { p.Parent = 1 })
	}
}

func (t memoryTable) Stop(p guard.Process) error {
	return t.signal("STOP", p, func(consent.Process) { _ = memoryFreezer{t.m.guarded}.set(p, true) })
}

func (t memoryTable) Continue(p guard.Process) error {
	return t.signal("CONT", p, func(consent.Process) { _ = memoryFreezer{t.m.guarded}.set(p, false) })
}

func (t memoryTable) Kill(p guard.Process) error {
	return t.signal("KILL", p, func(consent.Process) { t.remove(p.PID) })
}

func (t memoryTable) Terminate(p guard.Process) error {
	return t.signal("TERM", p, func(consent.Process) {
		if !t.m.deaf[p.PID] {
			t.remove(p.PID)
		}
	})
}

func (t memoryTable) AwaitEnd(processes []guard.Process, timeout time.Duration) {
	if slices.ContainsFunc(processes, func(p guard.Process) bool { return p.Is(memoryProcesses{t.m.memory}.Process(p.PID)) }) {
		time.Sleep(timeout)
	}
}

type memorySightings struct{ m *machine }

func (memorySightings) Path() string { return "/sightings" }

func (s memorySightings) Read() ([]guard.Sighting, error) {
	defer s.m.read("")()
	return slices.Clone(s.m.sightings), nil
}

func (s memorySightings) Update(change func([]guard.Sighting) []guard.Sighting) error {
	all, _ := s.Read()
	all = change(all)
	s.m.change(func() { s.m.sightings = all }, s.Path())
	return nil
}

var reapProcesses = model.Action{Verb: model.ReapProcesses}

func TestEachKindOfProcessIsTiedFrozenAndLeft(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s := m.heard("web")
		m.run(m.run(s.entry.PID, marksOf(s, "command")...), "make")
		m.run(s.entry.PID, append(marksOf(s, "mcp"), "MARK=server")...)
		m.run(s.entry.PID, "hook", "CHAT=chat-web")
		m.run(1, marksOf(s, "loop")...)
		m.run(1, "unrelated")
		m.wantPS("web command command running; web make command running; web mcp server running; web loop detached running")

		m.does(on(model.Halt, "web"), true, "web still runs 3 processes (command, make, loop)")
		if row := s.row(); row.CommandsRunning != 2 || row.Frozen != 0 {
			t.Errorf("got %+v", row)
		}
		m.does(haltNow("web"), true, "froze 3 processes (command, make, loop)")
		m.wantSignals("STOP command, STOP make, STOP loop")
		m.does(on(model.Unhalt, "web"), true, "thawed 3 processes")
		m.wantSignals("CONT loop, CONT make, CONT command")
		m.does(reapProcesses, true, "no ended session has left a process")

		m.exit(s)
		if snap := m.core().Snapshot(); snap.Line() != "0 armed, 4 leftovers, capture open" || len(snap.Sessions) != 1 || snap.Sessions[0].Ended() {
			t.Errorf("got %q and %+v", snap.Line(), snap.Sessions)
		}
		m.does(on(model.Reap), true, "")
		m.does(dryRun(reapProcesses), true, "would end 4 processes (command, make, mcp, loop), left by web")
		m.wantSignals("")
		m.does(on(model.ReapProcesses, "web"), true, "ended 4 processes")
		m.wantSignals("TERM command, TERM make, TERM mcp, TERM loop")
	})
}

func TestOnlyWhatHasLeftTheTreeIsSparedForWhatItIs(t *testing.T) {
	for command, as := range map[string]string{
		"tmux": "a multiplexer", "ssh -fNM far": "an ssh master", "gpg-agent": "a key agent", "swaylock": "a locker", "code": "an editor",
		"firefox": "a browser", "mine": "named in processes.spare", "firefox --headless": "", "ssh -N far": "", "node": "",
	} {
		withProcesses(t, func(m *machine) {
			s, words := m.heard("web"), strings.Fields(command)
			m.run(m.run(s.entry.PID, marksOf(s, "command")...), words...)
			m.run(m.run(1, marksOf(s, words...)...), "child")
			state, signals := "running, spared: "+as, "STOP command, STOP "+words[0]
			if as == "" {
				state, signals = "frozen", signals+", STOP "+words[0]+", STOP child"
			}
			m.does(haltNow("web"), true, as)
			m.wantSignals(signals)
			m.wantPS(fmt.Sprintf("web command command frozen; web %s command frozen; web %[1]s detached %s; web child detached %[2]s", words[0], state))
		})
	}
}

func TestTerminalsAgentsAndTheAskerAreSpared(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s, nested := m.heard("web"), m.heard("api")
		shell := m.run(m.run(1, marksOf(s, "xterm")...), "bash")
		m.alter(shell, func(p *consent.Process) { p.HasTerminal, p.Leader = true, shell })
		m.alter(m.run(1, marksOf(s, "job")...), func(p *consent.Process) { p.HasTerminal, p.Leader = true, shell })
		m.run(1, marksOf(s, "persons", fmt.Sprintf("TMUX=/socket,%d,0", m.run(1, marksOf(s, "tmux")...)))...)
		m.run(m.run(1, "code"), marksOf(s, "language-server")...) // The editor has written over its marks.
		command := m.run(s.entry.PID, marksOf(s, "command")...)
		m.alter(nested.entry.PID, func(p *consent.Process) { p.Parent = command })
		m.run(nested.entry.PID, marksOf(nested, "command")...)
		m.run(m.run(command, "toy"), "its-own")
		m.run(m.run(command, "interlock"), "ffmpeg")
		script := m.run(1, marksOf(s, "script")...)
		m.alter(hookPID, func(p *consent.Process) { p.Parent = script })

		m.does(haltNow("web"), true, "the session api (pid 101) was started by web, and is not halted with it")
		m.wantSignals("STOP command")
		m.does(on(model.Kill, "web"), true, "halted web, and ended 2 processes (toy, command)")
		m.wantSignals("TERM toy, TERM command")
		m.does(reapProcesses, true, "has left nothing to end")
		m.wantSignals("")
	})
}

func TestAProcessIsALeftoverOnlyIfItsSessionIsProvenToHaveEnded(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(m *machine, s *talk) int
		want    string
	}{
		"another home": {func(m *machine, _ *talk) int {
			return m.run(1, "x", "MARK=command", "PID=7", "CHAT=old", "HOME=/other")
		}, ""},
		"an agent that has no row": {func(m *machine, _ *talk) int {
			return m.run(1, "x", "MARK=command", "CHAT=hidden", fmt.Sprint("PID=", m.run(1, "toy")))
		}, ""},
		"below such an agent": {func(m *machine, _ *talk) int { return m.run(m.run(1, "toy"), "x", "MARK=command", "PID=7", "CHAT=old") }, ""},
		"a container": {func(m *machine, _ *talk) int {
			m.contained[m.lastPID+1] = true
			return m.run(1, "x", "MARK=command", "PID=7", "CHAT=old")
		}, ""},
		"a container whose agent has the pid of ours": {func(m *machine, s *talk) int {
			m.contained[m.lastPID+1] = true
			return m.run(1, append(marksOf(s, "x"), "CHAT=contained")...)
		}, ""},
		"a group whose pid was seen long ago": {func(m *machine, _ *talk) int {
			m.sightings = []guard.Sighting{{Process: guard.Process{PID: 50, Start: "1"}, Mark: guard.Mark{Agent: "toy", AgentProcess: guard.Process{PID: 7, Start: "1"}, Name: "old"}}}
			m.alter(m.run(1, "x", "MARK=command"), func(p *consent.Process) { p.Group = 50 })
			return m.lastPID
		}, "started by Toy in /src/web x detached running"},
		"a conversation from before a clear": {func(m *machine, s *talk) int { return m.run(1, append(marksOf(s, "x"), "CHAT=old")...) }, "web x detached running"},
		"a mark that names nobody":           {func(m *machine, _ *talk) int { return m.run(1, "x", "MARK=command") }, "started by Toy in /src/web x detached running"},
	} {
		t.Run(name, func(t *testing.T) {
			withProcesses(t, func(m *machine) {
				c.arrange(m, m.heard("web"))
				m.wantPS(c.want)
				m.does(reapProcesses, true, "no ended session has left a process")
				m.wantSignals("")
			})
		})
	}
}

func TestALaterProcessWithAnAgentsPIDGetsNoneOfItsProcesses(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s := m.heard("api")
		m.run(1, marksOf(s, "x")...)
		s.entry.ProcStart = "9999"
		m.entries["/toy/api"] = s.entry
		m.alter(s.entry.PID, func(p *consent.Process) { p.Start = "9999" })
		m.wantPS("web x leftover running")
		m.does(haltNow("api"), true, "it has no command running")
	})
}

func TestWhatNamesNoSessionIsTiedOnlyByASighting(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s := m.heard("web")
		command := m.run(s.entry.PID, "command", "MARK=command")
		m.run(1, "unseen", "MARK=command")
		latest := m.watch()
		latest(2 * time.Second)
		m.alter(m.run(command, "nohup"), func(p *consent.Process) { p.Group = command })
		memoryTable{m}.remove(command)
		m.wantPS("started by Toy in /src/web unseen detached running; web nohup detached running")
		m.does(haltNow("web"), false, "1 process (unseen) may be its own")
		m.wantSignals("STOP nohup")

		m.exit(s)
		m.wantPS("left by Toy in /src/web unseen leftover running; web nohup leftover frozen")
		if rows := latest(2 * time.Second).Sessions; len(rows) != 2 || rows[0].LeftBy+rows[1].LeftBy != "Toy" || rows[0].Leftovers != 1 || rows[1].Leftovers != 1 {
			t.Errorf("got %+v", rows)
		}
		m.does(reapProcesses, true, "left by Toy in /src/web")
		if snap := latest(2 * time.Second); len(snap.Sessions)+len(snap.Leftovers) != 0 {
			t.Errorf("got %+v", snap)
		}
	})
}

func TestAThreadLeavesItsProcessesThoughItsDaemonLivesOn(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s := m.thread("web")
		m.run(s.entry.PID, "command", "MARK=command", "CHAT=thread-of-web")
		m.run(s.entry.PID, "command", "MARK=command", "CHAT=another")
		m.run(1, "server", "MARK=command", "CHAT=thread-of-web")
		m.watch()(2 * time.Second)
		m.ending.KeepsProcess = true
		m.does(on(model.Kill, "web"), true, "lives on, and stays halted. That leaves 1 process (server)")
		m.wantSignals("TERM command")
		m.change(func() { delete(m.entries, "/toy/web") }, "/toy")
		m.wantPS("web server leftover running")
	})
}

func TestAKillEndsTheAgentBeforeItsHooksAndForcesWhatResists(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s := m.heard("web")
		s.entry.Status = "busy"
		m.entries["/toy/web"], m.deaf[s.entry.PID] = s.entry, true
		m.alter(s.entry.PID, func(p *consent.Process) { p.HasTerminal = true })
		command := m.run(s.entry.PID, marksOf(s, "command")...)
		m.run(s.entry.PID, "hook", "CHAT=chat-web")
		m.run(1, marksOf(s, "loop")...)

		m.alter(hookPID, func(p *consent.Process) { p.Parent = command })
		m.does(on(model.Kill, "web"), false, "this command runs inside it")
		m.alter(hookPID, func(p *consent.Process) { p.Parent = 0 })
		m.does(model.Action{Verb: model.Kill, Targets: []model.Target{{Name: "web", Identity: "100.0"}}}, false, "no longer the session that was shown")
		m.configErr = errDisk
		m.does(on(model.Kill, "web"), false, "it is not known what to spare")
		m.configErr = nil
		m.does(dryRun(on(model.Kill, "web")), true, "would halt web, and end 3 processes (toy, command, hook). That leaves 1 process (loop)")
		if m.wantSignals(""); len(m.halts) != 0 {
			t.Error("it was halted")
		}

		began := time.Now()
		m.does(on(model.Kill, "web"), true, "has left its terminal raw")
		m.wantSignals("TERM toy, TERM command, STOP toy, KILL toy, TERM hook")
		if row := s.row(); time.Since(began) != 5*time.Second || len(m.halts) != 1 || row.NeedsYou() || row.Leftovers != 1 || m.log[len(m.log)-1].Code != "killed" {
			t.Errorf("after %v: %+v", time.Since(began), row)
		}
	})
}

func TestWhatCannotBeSignalledIsNamed(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s := m.heard("web")
		sudo := m.run(s.entry.PID, "sudo")
		m.foreign[sudo] = true
		m.run(s.entry.PID, marksOf(s, "command")...)
		named := fmt.Sprintf("sudo (pid %d) cannot be signalled", sudo)
		m.does(haltNow("web"), false, named)
		if row := s.row(); row.Frozen != 1 || row.CommandsRunning != 1 {
			t.Errorf("got %+v", row)
		}
		m.does(on(model.Unhalt, "web"), true, "thawed 1 process")
		m.run(s.entry.PID, append(marksOf(s, "mcp"), "MARK=server")...)
		m.signals = nil
		m.does(on(model.Kill, "web"), false, named)
		m.wantSignals("TERM toy, TERM command, TERM mcp")
	})
}

func TestALiveViewSaysFrozenOnlyOfWhatIsStopped(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s := m.heard("web")
		command := m.run(s.entry.PID, marksOf(s, "command")...)
		m.does(haltNow("web"), true, "")
		latest := m.watch()
		for _, isStopped := range []bool{true, false} {
			m.alter(command, func(p *consent.Process) { p.Stopped = isStopped })
			if row := latest(2 * time.Second).Sessions[0]; (row.Frozen == 1) != isStopped || (row.CommandsRunning == 1) == isStopped {
				t.Errorf("stopped is %t, and the row %+v", isStopped, row)
			}
		}
	})
}

func TestStoppedCommandsAreShownAndThawedWithNoRecord(t *testing.T) {
	withProcesses(t, func(m *machine) {
		s := m.heard("web")
		m.run(s.entry.PID, marksOf(s, "command")...)
		m.does(haltNow("web"), true, "")
		clear(m.halts)
		clear(m.frozen)
		if row := s.row(); row.Frozen != 1 || row.Halt != "" {
			t.Errorf("got %+v", row)
		}
		m.does(haltNow("web"), true, "found 1 process (command) frozen already")
		m.does(on(model.Unhalt, "web"), true, "thawed 1 process")
		m.wantStopped()
	})
}

func TestALockdownFreezesUntilItsRelease(t *testing.T) {
	withProcesses(t, func(m *machine) {
		web, api := m.heard("web"), m.heard("api")
		webs, apis := m.run(1, marksOf(web, "loop")...), m.run(1, marksOf(api, "loop")...)
		m.does(on(model.Lockdown), true, "web still runs 1 process (loop): `interlock lockdown --now`")
		m.does(model.Action{Verb: model.Lockdown, Freeze: true}, true, "web: froze 1 process (loop)")
		m.does(on(model.Reap), true, "")
		m.wantStopped(webs, apis)
		if web.row().HaltedByName {
			t.Error("only the lockdown halts web")
		}
		m.does(on(model.Halt, "api"), true, "")
		m.does(on(model.ReleaseLockdown), true, "resumed web, and thawed 1 process")
		m.wantStopped(apis)
		if web.row().Halt != "" || !api.row().HaltedByName {
			t.Errorf("got %+v", m.halts)
		}
	})
}

// Whatever is started and ended, an action on one session signals nothing of another's, and
// nothing that a person has started.
func TestNoActionSignalsAnothersProcess(t *testing.T) {
	for seed := range uint64(40) {
		withProcesses(t, func(m *machine) {
			random := rand.New(rand.NewPCG(seed, 0))
			sessions, ended := []*talk{m.heard("a"), m.heard("b"), m.heard("c")}, map[string]bool{}
			for range 30 {
				s := sessions[random.IntN(len(sessions))]
				name := s.entry.Name
				switch step := random.IntN(8); {
				case step == 0:
					m.run(m.run(1, marksOf(s, "tmux")...), "persons")
					m.run(1, "persons")
				case step <= 2:
					m.run(m.run(1, marksOf(s, "of-"+name)...), "of-"+name)
				case step == 3 && !ended[name]:
					m.exit(s)
					ended[name] = true
				case step == 4 && !ended[name]:
					m.core().Do(haltNow(name))
				case step == 5 && !ended[name]:
					ended[name] = m.core().Do(on(model.Kill, name)).OK()
				case step == 6:
					m.core().Do(reapProcesses)
					m.signals = slices.DeleteFunc(m.signals, func(signal string) bool { return ended[signal[len(signal)-1:]] })
					name = "nobody"
				}
				for _, signal := range m.signals {
					if !strings.HasSuffix(signal, " of-"+name) && signal != "TERM toy" {
						t.Fatalf("with seed %d, an action on %s has sent %s", seed, name, signal)
					}
				}
				m.signals = nil
			}
		})
	}
}
