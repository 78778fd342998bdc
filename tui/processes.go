package tui

// This file shows the processes of a session, and has the keys that freeze and end them.

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

// processesEvery is how often the details ask for a session's processes while they are open.
const processesEvery = 2 * time.Second

// processList is the answer to that. A snapshot has only leftovers, and no arguments.
type processList struct {
	target    model.Target
	processes []model.Process
	failure   string
}

// processesDue ends the rest between two requests.
type processesDue struct{ target model.Target }

// fetchProcesses asks for the processes of the session whose details are open.
func (c *console) fetchProcesses() tea.Cmd {
	var target model.Target
	if r := c.view().table().selected(); c.pager.content == detailsPage && r != nil && r.session != nil && !r.host.old() {
		target = r.host.targetOf(r.session)
	}
	if target != c.scene.processes.target {
		*c.scene.processes = processList{}
	}
	if target.Name == "" || slices.Contains(c.listing, target) {
		return nil
	}
	c.listing = append(c.listing, target)
	backend := c.actions.backend
	return inBackground(func() tea.Msg {
		res := backend.Do(model.Action{Verb: model.ListProcesses, Host: target.Host, Targets: []model.Target{target}, WithArguments: true})
		if res.Listing == nil {
			return processList{target: target, failure: messagesOf(res)}
		}
		return processList{target: target, processes: res.Listing.Processes}
	})
}

func (c *console) takeProcesses(list processList) tea.Cmd {
	*c.scene.processes = list
	return tea.Tick(processesEvery, func(time.Time) tea.Msg { return processesDue{list.target} })
}

func messagesOf(res model.Result) string {
	var messages []string
	for _, o := range res.Outcomes {
		messages = append(messages, o.Message)
	}
	return strings.Join(append(messages, res.Warnings...), ". ")
}

// explainProcesses lists them one a line, below the paragraphs.
func (r sessionRow) explainProcesses(e *explanation) {
	processes := r.snap.LeftoversOf(r.s)
	if len(processes) > 0 {
		who := r.s.Name + " has ended, and"
		if r.s.LeftBy != "" {
			who = r.s.LeftBy + " in " + r.tilde(r.s.Cwd)
		}
		e.say(theme.Warn, fmt.Sprintf("%s has left %s running: %s.", who, model.CountProcesses(len(processes)), model.NameProcesses(processes)))
		e.suggest("Press r to end what is left.")
	}
	if list := r.processes; list.target == r.targetOf(r.s) {
		processes = list.processes
		if list.failure != "" {
			e.more = append(e.more, nil, say(theme.Muted, "Its processes are not known: "+list.failure))
		}
	}
	if len(processes) == 0 {
		return
	}
	const format, indent, longestArguments = "%7v  %-15s  %-8s  %4s  ", 9, 200
	e.more = append(e.more, nil, say(theme.Muted, fmt.Sprintf(format+"STATE", "PID", "NAME", "KIND", "AGE")))
	for _, p := range processes {
		state := strings.TrimSpace(p.StateWords() + " " + p.PortWords())
		e.more = append(e.more, line{plain(fmt.Sprintf(format, p.PID, p.Name, p.Kind, age(p.StartedAt, r.now))), plain(state)})
		if p.Arguments != "" {
			e.more = append(e.more, line{blank(indent), muted(text.Cut(p.Arguments, longestArguments))})
		}
	}
}

// processKeys take the live sessions among those that are chosen.
func processKeys(rows []*row) []binding {
	const none = "No live session is selected."
	return []binding{
		binding{
			Binding: keys("f", "freeze: halt, and stop the commands that are running", "f"), hint: "freeze", acts: true,
			pointless: !slices.ContainsFunc(rows, func(r *row) bool { return r.session.CommandsRunning > 0 }),
			press: func() intent {
				halt := actionOn(model.Halt, rows)
				halt.action.Freeze = true
				return halt
			},
		}.disabledIf(len(rows) == 0, none),
		binding{
			Binding: keys("K", "kill: end the agent and the processes below it (lists them, and asks)", "K"), hint: "kill", acts: true,
			pointless: !slices.ContainsFunc(rows, func(r *row) bool { return r.session.Halt != "" }),
			press: func() intent {
				return &preview{send: actionOn(model.Kill, rows), title: "Kill " + names(rows, "session") + "?"}
			},
		}.disabledIf(len(rows) == 0, none),
	}
}

// preview is an ask whose effect is what a dry run of its action says.
type preview struct {
	send
	title string
}

// previewed is the answer of that dry run.
type previewed struct {
	*preview
	result model.Result
}

func (c *console) startPreview(p *preview) tea.Cmd {
	c.previewing, c.message = p, tell(theme.Muted, "Looking...")
	parts, backend := splitByHost(p.send, c.scene), c.actions.backend
	return inBackground(func() tea.Msg {
		answer := previewed{preview: p}
		for _, a := range parts {
			a.DryRun = true
			res := backend.Do(a)
			answer.result.Add(res.Outcomes...)
			answer.result.Warnings = append(answer.result.Warnings, res.Warnings...)
		}
		return answer
	})
}

// takePreview asks nothing if a key has been pressed meanwhile, so that no question comes
// between the keys of something else.
func (c *console) takePreview(p previewed) tea.Cmd {
	if p.preview != c.previewing {
		return nil
	}
	c.previewing, c.message = nil, message{}
	p.result.Outcomes = slices.DeleteFunc(p.result.Outcomes, func(o model.Outcome) bool { return o.Code == model.CodeNoneStale })
	if len(p.result.Outcomes) == 0 {
		c.message = mention(theme.Plain, "There is nothing to clean up.")
		return nil
	}
	words := c.scene.local().tildes(messagesOf(p.result))
	if !p.result.OK() {
		c.message = tell(theme.Bad, c.scene.glyphs.No+" "+words)
		return nil
	}
	return c.carryOut(ask{send: p.send, title: p.title, effect: "This " + words + "."})
}
