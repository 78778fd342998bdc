// Package doctor checks an installation, and gives the mend for each fault. It
// mends nothing itself.
package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/config"
	"interlock/model/guard"
	"interlock/model/platform"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/procs"
	"interlock/sources/watch"
)

// Grade is how a check came out.
type Grade string

// The grades. Only Fail makes the command fail.
const (
	OK   Grade = "ok"
	Note Grade = "note"
	Warn Grade = "warn"
	Fail Grade = "FAIL"
)

// Finding is the result of one check.
type Finding struct {
	Grade             Grade
	Topic, Text, Mend string
}

type exam struct {
	wire.Local
	cfg      config.Config
	findings []Finding
}

func (e *exam) add(grade Grade, topic, mend, format string, args ...any) {
	e.findings = append(e.findings, Finding{grade, topic, text.Clean(fmt.Sprintf(format, args...)), text.Clean(mend)})
}

// Examine runs every check.
func Examine(local wire.Local) []Finding {
	e := &exam{Local: local}
	s := local.Snapshot()
	e.config()
	e.folders()
	e.watches(s)
	e.probes()
	e.desktop()
	e.keeper(s.Capture)
	e.sessions(s)
	e.guard(s)
	e.limits(s)
	e.hooks(s)
	e.hosts(s.Hosts)
	return e.findings
}

func (e *exam) config() {
	var err error
	path := e.ConfigFile()
	e.cfg, err = e.LoadConfig()
	switch _, statErr := os.Stat(path); {
	case err != nil:
		e.add(Fail, "config", "Correct it. Until then capture is blocked.", "%v", err)
	case statErr != nil:
		e.add(OK, "config", "", "there is no %s, so the defaults apply", text.Tilde(path, e.Home))
	default:
		e.add(OK, "config", "", "%s is valid", text.Tilde(path, e.Home))
	}
	e.command("on_attention", e.cfg.OnAttention)
	e.command("go_there", e.cfg.GoThere)
}

// command checks the program of a setting, unless that is empty.
func (e *exam) command(key string, argv []string) {
	if len(argv) == 0 {
		return
	}
	if _, err := exec.LookPath(argv[0]); err != nil {
		e.add(Fail, "config", "Install it, or give its full path.", "%s runs %s, which is not found", key, argv[0])
	}
}

func (e *exam) folders() {
	for _, dir := range []string{filepath.Join(e.Home, ".pad", "sessions"), e.StateDir} {
		shown, word := text.Tilde(dir, e.Home), text.ShellWord(dir)
		existing := dir
		info, err := os.Stat(existing)
		for os.IsNotExist(err) || os.IsPermission(err) {
			existing = filepath.Dir(existing)
			info, err = os.Stat(existing)
		}
		switch {
		case err != nil || !info.IsDir():
			e.add(Fail, "folders", "Move aside whatever is in its way, and check the folders above it.", "%s cannot be used as a folder", shown)
		case unix.Access(existing, unix.R_OK|unix.W_OK|unix.X_OK) != nil:
			e.add(Fail, "folders", "Run `sudo chown -R $USER "+text.ShellWord(existing)+"` and `chmod u+rwx` on it.", "%s is not writable", shown)
		case existing != dir:
			e.add(OK, "folders", "", "%s will be made when it is needed", shown)
		case !private(dir):
			e.add(Fail, "folders", "Run `chmod -R go= "+word+"`, and `sudo chown -R $USER` on it if need be.", "%s, or something in it, is not yours alone", shown)
		case full(dir):
			e.add(Fail, "folders", "Free some space.", "the disk under %s is full", shown)
		default:
			e.add(OK, "folders", "", "%s is private and writable", shown)
		}
	}
}

func private(dir string) bool {
	all := true
	_ = filepath.WalkDir(dir+"/", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			st, ok := info.Sys().(*syscall.Stat_t)
			all = all && info.Mode().Perm()&0o077 == 0 && ok && int(st.Uid) == os.Getuid()
		}
		return nil
	})
	return all
}

func full(dir string) bool {
	var st unix.Statfs_t
	return unix.Statfs(dir, &st) == nil && st.Blocks > 0 && st.Bavail == 0
}

func (e *exam) watches(s model.Snapshot) {
	const perSession = 6 // its project, the folders above, its settings and its transcripts
	w := watch.New()
	defer w.Close()
	raw, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, unknown := strconv.Atoi(strings.TrimSpace(string(raw)))
	switch err := w.Watch(model.Watchlist{Folders: s.Searched, PIDs: []int{os.Getpid()}}); {
	case err != nil:
		e.add(Fail, "watches", model.WatchFailing.Advice, "%v", err)
	case unknown == nil && limit < 2*perSession*len(s.Sessions):
		e.add(Warn, "watches", "Run `sudo sysctl fs.inotify.max_user_watches=65536`.", "%d watches are few for %s", limit, text.Count(len(s.Sessions), "session"))
	default:
		e.add(OK, "watches", "", "files and processes can be watched")
	}
}

// probes names the system, and no path, so that its lines can go into a bug report as they are.
func (e *exam) probes() {
	var system unix.Utsname
	_ = unix.Uname(&system) // It is only left blank.
	e.add(OK, "probes", "", "on %s %s, %s", unix.ByteSliceToString(system.Sysname[:]), unix.ByteSliceToString(system.Release[:]), runtime.GOARCH)
	for _, probe := range procs.Probes(true) {
		switch {
		case probe.Failed:
			e.add(Fail, "probes", model.ProbeFailed.Advice, "%s: wrong: %s", probe.Fact, probe.Details)
		case probe.Details != "":
			e.add(Note, "probes", "", "%s: %s", probe.Fact, probe.Details)
		default:
			e.add(OK, "probes", "", "%s: right", probe.Fact)
		}
	}
}

func (e *exam) keeper(c model.Capture) {
	switch needed := e.cfg.Consent.DisarmOnLock; c.Keeper.State {
	case model.KeeperMute:
		e.add(Fail, "keeper", model.KeeperSilent.Advice, "pid %d does not answer", c.Keeper.PID)
	case model.KeeperNone:
		grade := map[bool]Grade{true: Fail, false: Note}[needed]
		start := "systemctl --user enable --now interlock"
		if platform.IsMacOS {
			start = "launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/interlock.plist"
		}
		e.add(grade, "keeper", "To have one always, run `"+start+"`.", "none runs just now, so capture is closed")
	default:
		e.add(OK, "keeper", "", "pid %d (%s) keeps the gate", c.Keeper.PID, c.Keeper.Role)
	}
}

// problems reports those that no other check has found.
func (e *exam) problems(topic string, problems []model.Problem, wanted func(model.Problem) bool) (found bool) {
	for _, p := range problems {
		if wanted(p) {
			found = true
			e.add(Fail, topic, p.Advice, "%s", p.Message)
		}
	}
	return found
}

func (e *exam) sessions(s model.Snapshot) {
	checked := map[string]bool{}
	for _, kind := range []model.ProblemKind{model.BadConfig, model.KeeperSilent, model.HostUnreachable, model.GateSourceFailing, model.RecorderBlocked, model.GuardBroken} {
		checked[kind.Code] = true
	}
	e.add(OK, "sessions", "", "%s in %s", text.Count(s.Totals().Live, "live session"), text.Count(len(s.Searched), "folder"))
	for _, area := range []model.Area{model.AreaSessions, model.AreaCapture, model.AreaTokens, model.AreaLog} {
		e.problems(string(area), s.Problems, func(p model.Problem) bool { return p.Area == area && !checked[p.Code] })
	}
}

func (e *exam) guard(s model.Snapshot) {
	if e.problems("guard", slices.Concat(s.Problems, s.Acked), func(p model.Problem) bool { return p.Code == model.GuardBroken.Code }) {
		return
	}
	own, _, _ := wire.OwnBinary()
	for _, g := range s.Guards {
		switch file := text.Tilde(g.File, s.Home); {
		case !g.Installed:
			e.add(Warn, "guard", "Run `interlock guard install`.", "it is not in %s, so a disarm stops only pad, and no session can be halted", file)
		case g.Untrusted != "": // That is among the problems of the sessions.
		case g.Binary != own:
			e.add(Warn, "guard", "Run `interlock guard install` with the one that you mean to keep.", "%s runs %s, and this is %s", file, g.Binary, own)
		default:
			e.add(OK, "guard", "", "it is in %s, and can run", file)
		}
	}
}

// limits says where those of the config stop nothing.
func (e *exam) limits(s model.Snapshot) {
	if e.cfg.Limits.Usable() == (config.Limits{}) {
		return
	}
	var unguarded []string
	for _, g := range s.Guards {
		if !g.Installed || g.Fault != "" || g.Untrusted != "" {
			unguarded = append(unguarded, text.Tilde(g.File, s.Home))
		}
	}
	for _, session := range s.Sessions {
		if session.Guard == guard.Off || session.Guard == guard.Broken {
			unguarded = append(unguarded, session.Name)
		}
	}
	switch {
	case len(s.Guards) == 0:
		e.add(Warn, "limits", "Run `interlock guard install`.", "limits need the guard, and no agent that can run it is set up")
	case len(unguarded) > 0:
		e.add(Warn, "limits", "`interlock guard status` says why.", "limits need the guard, which is not at work in %s", text.List(unguarded))
	default:
		e.add(OK, "limits", "", "limits need the guard, which is installed")
	}
}

func (e *exam) hooks(s model.Snapshot) {
	hooks, problems := e.HookList()
	faulty := e.problems("hooks", problems, func(model.Problem) bool { return true })
	faulty = e.problems("hooks", s.Problems, func(p model.Problem) bool { return p.Code == model.HookFailing.Code }) || faulty
	var owing, warned, acked int
	for _, h := range hooks {
		isAcked := slices.ContainsFunc(s.Acked, func(p model.Problem) bool { return p.ID == h.ProblemID() })
		switch {
		case h.InIgnoredFile():
		case isAcked:
			acked++
		case h.Verdict == verdict.Dead: // This directory's count too, though no session has them.
			faulty = true
			e.add(Fail, "hooks", model.HookDead.Advice, "%s", h.WhyDead())
		case len(h.Findings) > 0:
			warned++
		}
		if h.Owes {
			owing++
		}
	}
	if warned > 0 {
		e.add(Warn, "hooks", "Run `interlock hook check` in the project, or see the Hooks view.", "there are warnings on %s", text.Count(warned, "hook"))
	}
	if acked > 0 {
		e.add(Note, "hooks", "", "the failure of %s is acked", text.Count(acked, "hook"))
	} else if !faulty {
		e.add(OK, "hooks", "", "%s configured, %d owing a verdict, none failing", text.Count(len(hooks), "hook"), owing)
	}
}

func (e *exam) hosts(hosts []model.Host) {
	for _, h := range hosts {
		if h.State == model.Connected {
			e.add(OK, "hosts", "", "%s answers", h.Name)
		} else {
			e.add(Fail, "hosts", h.Mend, "%s is unreachable: %s", h.Name, h.Cause)
		}
	}
}
