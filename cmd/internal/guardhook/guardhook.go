// Package guardhook is the hook that an agent runs before each prompt and each tool call. It
// has the input, the output and the wait of a halted call. The core decides.
package guardhook

import (
	"fmt"
	"io"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/core"
	"interlock/model/guard"
	"interlock/sources/watch"
)

// lookEvery is the safety net under the events, and lookBlind replaces it without them.
const lookEvery, lookBlind = time.Minute, 250 * time.Millisecond

// Run answers one call of a hook. An error of the tool hook must block the tool.
func Run(world core.World, workingDir func() string, agent string, hook guard.Hook, in io.Reader, out io.Writer) error {
	at := slices.IndexFunc(world.Drivers, func(d core.Driver) bool { return d.Name == agent && d.Hooks.ReadCall != nil })
	if at < 0 {
		return fmt.Errorf("there is no %s hook for the agent %q", hook, agent)
	}
	driver := world.Drivers[at]
	answer, err := core.New(world, core.Options{Via: model.ViaGuard}).Guard(core.GuardCall{
		Agent: agent, Hook: hook, Call: driver.Hooks.ReadCall(in), WorkingDir: workingDir, Wait: wait,
	})
	if err != nil {
		return err
	}
	return driver.Guard.WriteAnswer(out, hook == guard.AtPrompt, answer)
}

func wait(hold core.Hold) {
	w := watch.New() // It is not closed, which would only delay the answer.
	for time.Now().Before(hold.Deadline) {
		if awaitChange(w, hold) {
			return
		}
	}
}

// awaitChange reports whether the hold is over. Unless it is, it first waits until it may be.
func awaitChange(w *watch.Watcher, hold core.Hold) (over bool) {
	var folders []string
	for _, path := range hold.Halts {
		folders = append(folders, filepath.Dir(path))
	}
	removed, stop := signalRemovals(folders...)
	defer stop()
	defer signal.Stop(removed)
	list, every := hold.Watch, lookEvery
	if removed == nil {
		list.Files = slices.Concat(list.Files, hold.Halts)
	}
	if w.Watch(list) != nil || hold.Blind {
		every = lookBlind
	}
	w.Take()
	if hold.Over() {
		return true
	}
	select {
	case <-removed:
	case <-w.Ready():
	case <-time.After(min(every, time.Until(hold.Deadline))):
	}
	return hold.Over()
}
