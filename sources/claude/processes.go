package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/internal/file"
	"interlock/sources/internal/gitdir"
	"interlock/sources/internal/startup"
	"interlock/sources/procs"
)

// startUpTime is how long a new session may take to register.
const startUpTime = 5 * time.Second

// toolCommands are the first arguments with which `claude` runs no conversation.
var toolCommands = []string{
	"accept-program", "agents", "attach", "auth", "auto-mode", "bg-pty-host", "daemon", "doctor", "gateway", "import",
	"install", "kill", "logs", "mcp", "plugin", "plugins", "purge", "respawn", "rm", "setup-token", "stop", "ultrareview",
	"update", "upgrade", "--bg-pty-host", "--chrome-native-host", "--help", "-h", "--version", "-v",
}

// launch is how a process was started.
type launch struct {
	// command is its first argument.
	command         string
	home, dir, tmux string
	// prints is set in print mode, which opens no dialog.
	prints bool
	// profile is its config folder, and stateFile records the folders that it trusts.
	profile, stateFile string
}

func readLaunch(pid int) launch {
	p := startup.Read(pid, procs.System{}.Args(pid), "HOME", "CLAUDE_CONFIG_DIR", "TMUX_PANE")
	home, ownProfile := p.Home(), p.Variables["CLAUDE_CONFIG_DIR"]
	profile := p.Path("CLAUDE_CONFIG_DIR", filepath.Join(home, ".claude"))
	return launch{firstArgument(p.Args), home, p.Dir, p.Variables["TMUX_PANE"], p.Has("-p", "--print"), profile, filepath.Join(cmp.Or(ownProfile, home), ".claude.json")}
}

func (l launch) isSpare() bool { return l.command == "bg-spare" || l.command == "--bg-spare" }

// firstArgument also knows the titles that background processes give themselves,
// such as "claude bg-spare".
func firstArgument(args []string) string {
	if len(args) == 0 {
		return ""
	}
	if title, ok := strings.CutPrefix(args[0], "claude "); ok {
		return title
	}
	if len(args) == 1 {
		return ""
	}
	return args[1]
}

// IsNoSession reports whether there is evidence that a process which is in no
// registry runs no conversation: it is a tool, a spare, or has yet to begin.
func (a *Agent) IsNoSession(scope *core.Scope, p consent.Process) bool {
	l := startup.Cached(scope.Cache, p.PID, readLaunch)
	switch {
	case slices.Contains(toolCommands, l.command):
		return true
	case !slices.Contains(a.profilesInUse(scope), l.profile):
		return false // We would not see it register.
	case l.isSpare():
		return true
	}
	began, announced := unregisteredKeys(scope, l.profile)[p.PID]
	if !announced {
		return false
	}
	if registersBy := began.Add(startUpTime); registersBy.After(scope.Cache.Now()) {
		scope.Cache.DueAt(registersBy)
		return true
	}
	return a.dialogOf(scope, l) != ""
}

// starting lists the processes that have announced themselves, and must ask before they register.
func (a *Agent) starting(scope *core.Scope) (entries []*consent.Registration) {
	for _, profile := range a.profilesInUse(scope) {
		for pid, announced := range unregisteredKeys(scope, profile) {
			p := scope.Process(pid)
			// A killed process leaves its key behind, and a later one may have its pid.
			if p.Life != consent.LifeRunning || procs.StartTime(p).After(announced.Add(time.Second)) {
				continue
			}
			l := startup.Cached(scope.Cache, pid, readLaunch)
			if l.profile != profile || l.prints || l.isSpare() || slices.Contains(toolCommands, l.command) {
				continue
			}
			if dialog := a.dialogOf(scope, l); dialog != "" {
				entries = append(entries, &consent.Registration{
					PID: pid, ProcStart: p.Start, Cwd: l.dir, StartedAt: announced.UnixMilli(), WaitingFor: dialog, Tmux: l.tmux, Profile: profile,
				})
			}
		}
	}
	return entries
}

// unregisteredKeys gives the time of each key file that has no entry beside it, by its pid. A
// process puts that file into the registry's folder as it starts, before any dialog. The file
// is secret, and is not opened.
func unregisteredKeys(scope *core.Scope, profile string) map[int]time.Time {
	keys, _ := evidence.Folder(scope.Cache, registryDir(profile), func(dir string) (map[int]time.Time, error) {
		names, err := file.Names(dir)
		slices.Sort(names)
		keys := map[int]time.Time{}
		for _, name := range names {
			owner, _, _ := strings.Cut(name, ".")
			if _, registered := slices.BinarySearch(names, owner+".json"); registered || !strings.HasSuffix(name, ".key") {
				continue
			}
			pid, _ := strconv.Atoi(owner)
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && pid > 0 {
				keys[pid] = activity.Later(keys[pid], info.ModTime())
			}
		}
		return keys, err
	})
	return keys
}

// dialogOf says what Claude Code must ask before it begins, or gives "".
func (a *Agent) dialogOf(scope *core.Scope, l launch) string {
	trusted, err := evidence.File(scope.Cache, l.stateFile, readTrustedDirs)
	if err != nil || !filepath.IsAbs(l.dir) {
		return ""
	}
	if repository, _ := gitdir.Top(scope.Cache, l.dir, ".git"); !trusted.cover(l.dir, repository) {
		return startup.TrustDialog
	}
	layers := a.sessionLayers(scope, &consent.Registration{Profile: l.profile, Cwd: l.dir})
	if slices.ContainsFunc(layers.weakestFirst(), func(l layer) bool {
		return (l.err != nil && !errors.Is(l.err, evidence.ErrOverdue)) || malformedEntry(l.Hooks) != nil
	}) {
		return "what to do about settings that it rejects"
	}
	return ""
}

type trustedDirs map[string]bool

// cover looks no higher than the top of the repository, if dir is in one.
func (t trustedDirs) cover(dir, repository string) bool {
	for !t[dir] && dir != "/" && dir != repository {
		dir = filepath.Dir(dir)
	}
	return t[dir]
}

// readTrustedDirs keeps nothing else of .claude.json, which may hold secrets.
func readTrustedDirs(path string) (trustedDirs, error) {
	const limit = 16 << 20 // It grows with every project, well past file.Limit.
	f, _, err := file.Open(path)
	if file.Missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var state struct {
		Projects map[string]struct {
			Trusted bool `json:"hasTrustDialogAccepted"`
		} `json:"projects"`
	}
	err = json.NewDecoder(io.LimitReader(f, limit)).Decode(&state)
	trusted := trustedDirs{}
	for dir, project := range state.Projects {
		trusted[dir] = project.Trusted
	}
	return trusted, err
}
