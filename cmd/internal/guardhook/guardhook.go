// Package guardhook is the guard at work: the hook that an agent runs before each
// prompt and each tool call. It needs no keeper. Most calls have nothing new to
// judge, and for those it reads neither the config nor the session's consent.
package guardhook

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/sources/procs"
)

// Agent is an agent's side of the hook.
type Agent interface {
	ReadCall(io.Reader) guard.Call
	WriteAnswer(out io.Writer, atPrompt bool, answer guard.Answer) error
	// ToolTimeout is how long the agent lets the guard hold a tool call, by the user's own settings.
	ToolTimeout() time.Duration
}

// transcriptAgent is an agent whose transcript records the origin of each message, and
// that can ask the person. An agent that is neither this nor a turnAgent cannot be pushed to.
type transcriptAgent interface {
	// ReadTurn brings a reading up to date, and reports whether the transcript holds
	// one of the awaited tool calls.
	ReadTurn(call guard.Call, r *guard.Reading, awaited ...string) (bool, error)
	HasGap(*guard.Reading) bool
	// HearsUnannounced reports whether a message can come in without a prompt hook's run.
	HearsUnannounced(pid int) bool
	// Question says where the person's answer about a call will be recorded.
	Question(guard.Call) guard.Question
	Approved(guard.Question) bool

	// LooksPushed goes by a prompt's text. Queued and PromptedAt tell a push from a
	// person who has typed the same.
	LooksPushed(guard.Call) (guard.Push, bool)
	Queued(guard.Call) bool
	PromptedAt(pid int) (unixMilli int64, known bool)

	// These are for a session that keeps no transcript.
	Launch(pid int) guard.Launch
	SpeechByText(guard.Call) guard.Speech
	StartedBeforeGuard(pid int) bool
}

// run is one run of a hook.
type run struct {
	place     wire.Place
	agentName string
	agent     Agent
	// transcripts is the agent, if it is of that kind.
	transcripts transcriptAgent
	call        guard.Call
	// entry is the session, for an agent whose hooks find that by themselves.
	entry *consent.Registration
	owner guard.Owner
	// memory is the session's as this run last saw it. Once it cannot be stored,
	// memoryErr says why, and this run goes on with one of its own.
	memory    guard.Memory
	memoryErr error
}

// Run answers one call of a hook. An error of the tool hook must block the tool.
func Run(agentName string, hook guard.Hook, getenv func(string) string, in io.Reader, out io.Writer) error {
	place, err := wire.Find(getenv)
	if err != nil {
		return err
	}
	agent, known := place.Agent(agentName).(Agent)
	if !known || !slices.Contains([]guard.Hook{guard.AtPrompt, guard.AtTool, guard.AtNews}, hook) {
		return fmt.Errorf("there is no %s hook for the agent %q", hook, agentName)
	}
	r := &run{place: place, agentName: agentName, agent: agent, call: agent.ReadCall(in)}
	r.transcripts, _ = agent.(transcriptAgent)
	r.findSession(getenv)
	switch hook {
	case guard.AtPrompt:
		return agent.WriteAnswer(out, true, r.atPrompt())
	case guard.AtTool:
		return agent.WriteAnswer(out, false, r.atTool())
	}
	r.remember(func(*guard.Memory) {})
	return nil
}

// findSession goes by the process that the environment names, or else by the hook's ancestors.
func (r *run) findSession(getenv func(string) string) {
	if runner, ok := r.agent.(wire.HookRunner); ok {
		entry, _ := runner.HookSession(r.call)
		r.entry, r.owner = &entry, r.place.OwnerOf(&entry)
		_ = r.place.Tie(runner, r.entry, r.call, true) // Without it the session's state shows as unknown.
		return
	}
	pid := wire.CallingAgent(getenv).PID
	if pid == 0 {
		pid = procs.System{}.HookRunner().PID
	}
	r.owner = r.place.OwnerOf(&consent.Registration{PID: pid})
}

// remember changes the session's memory.
func (r *run) remember(change func(*guard.Memory)) {
	if r.memoryErr == nil {
		r.memoryErr = r.place.GuardMemory().Update(r.owner, func(m *guard.Memory) {
			change(m)
			r.memory = *m
		})
		if r.memoryErr == nil {
			return
		}
		r.memory = guard.Memory{Owner: r.owner}
	}
	change(&r.memory)
}

func (r *run) core() *core.Core {
	world := r.place.World()
	if r.entry == nil {
		world.Caller.Agent = r.owner.PID
	}
	return core.New(world, core.Options{Via: model.ViaGuard})
}

// session judges the session's consent afresh.
func (r *run) session() core.Guarded {
	if runner, ok := r.agent.(wire.HookRunner); ok {
		return r.core().GuardedSession(runner, *r.entry)
	}
	return r.core().Guarded()
}

// refuse records a refusal, and tells the person how to let such pushes in.
func (r *run) refuse(push guard.Push, s core.Guarded) guard.Answer {
	push.Refused = true
	if push.At.IsZero() {
		push.At = time.Now().UTC()
	}
	r.remember(func(m *guard.Memory) { m.Refusal = push })
	r.log(s, model.RefusePush, string(push.Route))
	return guard.Answer{Refuse: true, ToPerson: fmt.Sprintf("refused a push from %s. %s", cmp.Or(push.From, push.Route.Sender()), wayToArm(s))}
}

// log records a refusal or a question.
func (r *run) log(s core.Guarded, verb model.Verb, code string) {
	outcome := model.Refused
	if verb == model.AskPerson {
		outcome = model.Done
	}
	r.place.Audit(model.Entry{Time: time.Now().UTC(), Action: verb, Target: s.ID, Name: s.Name, By: model.ViaGuard, Outcome: outcome, Code: code})
}

// command is an interlock command on this session. A name may fit others; a pid does
// not, unless it runs many threads.
func (r *run) command(verb string) string {
	return fmt.Sprintf("`interlock %s %s`", verb, cmp.Or(r.owner.Thread, strconv.Itoa(r.owner.PID)))
}

func wayToArm(s core.Guarded) string {
	way := "This session is not armed. To let pushes in, run `interlock arm " + text.ShellWord(s.ID) + "`."
	if s.ArmedEarlier {
		way = strings.Replace(way, "is not armed", "began after its directory was armed", 1)
	}
	if s.Lockdown {
		way = "There is a lockdown, which `interlock lockdown --release` ends."
	}
	if s.Fault != "" {
		way += " Note: " + s.Fault
	}
	return way
}

// poll asks until the answer is yes, or the time is up.
func poll(patience time.Duration, ok func() bool) bool {
	const pause = 5 * time.Millisecond
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
