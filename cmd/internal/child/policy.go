package child

import (
	"cmp"
	"syscall"
	"time"

	"interlock/statefiles/runs"
)

const (
	// defaultGrace is the time between the signal and SIGKILL. It is short, because
	// an unknown recorder may go on grabbing until it is killed.
	defaultGrace = time.Second
	// finishingGrace is for a recorder that is known to stop grabbing at its signal.
	finishingGrace = 30 * time.Second
)

// knownRecorders stop grabbing at once on that signal, and then finish their file.
var knownRecorders = map[string]syscall.Signal{
	"ffmpeg":       syscall.SIGTERM,
	"wf-recorder":  syscall.SIGINT,
	"wl-screenrec": syscall.SIGINT,
}

// policy is how one process of a run is ended, by its name.
func policy(run runs.Run, name string) (sig syscall.Signal, grace time.Duration) {
	sig, grace = syscall.SIGTERM, defaultGrace
	if wanted, known := knownRecorders[name]; known && run.Continuous {
		sig = wanted
		if run.Signal == 0 || run.Signal == wanted || run.Signal == syscall.SIGINT { // They all take SIGINT too.
			grace = finishingGrace
		}
	}
	return cmp.Or(run.Signal, sig), cmp.Or(run.Grace, grace)
}

func longestGrace(run runs.Run) time.Duration {
	if run.Continuous {
		return cmp.Or(run.Grace, finishingGrace)
	}
	return cmp.Or(run.Grace, defaultGrace)
}

// lastResort is the signal for a command whose guardian has been killed. Nobody may
// be left to follow it up, so it is SIGKILL unless the command is known to obey another.
func lastResort(run runs.Run, name string) syscall.Signal {
	if sig, known := knownRecorders[name]; known && run.Continuous {
		return sig
	}
	return syscall.SIGKILL
}

// forwardsSignals reports whether a program passes each signal on to its child, which
// would then get two. Such a program ends when its child does.
func forwardsSignals(name string) bool { return name == "timeout" }
