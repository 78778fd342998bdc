package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/internal/file"
	"interlock/sources/procs"
)

// arguments is the command line that a session was started with.
type arguments []string

func argumentsOf(scope *core.Scope, session *consent.Registration) arguments {
	if !scope.IsHere(session) {
		return nil
	}
	name := "/proc/" + strconv.Itoa(session.PID) + "/cmdline of " + session.ProcStart
	args, _ := evidence.Unwatched(scope.Cache, name, func(string) (arguments, error) { return procs.System{}.Args(session.PID), nil })
	return args
}

// value is what follows the last use of a flag.
func (args arguments) value(flag string) (value string, given bool) {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if joined, ok := strings.CutPrefix(arg, flag+"="); ok {
			value, given = joined, true
		} else if arg == flag {
			value, given = strings.Join(args[i+1:min(i+2, len(args))], ""), true
		}
	}
	return value, given
}

// firstOf is the first of the flags that is given, or "".
func (args arguments) firstOf(flags ...string) string {
	for _, flag := range flags {
		if _, given := args.value(flag); given {
			return flag
		}
	}
	return ""
}

// skips gives the flag by which a session leaves out the user's, the project's or
// the local settings, or "".
func (args arguments) skips(source string) string {
	if sources, given := args.value("--setting-sources"); given && !slices.Contains(strings.Split(strings.ReplaceAll(sources, " ", ""), ","), source) {
		return "--setting-sources"
	}
	return args.firstOf("--restricted")
}

// layer is one settings file, and why it cannot be relied on, if it cannot.
type layer struct {
	settingsFile
	err error
}

// unknown reports whether the agent may find in it what we do not.
func (l layer) unknown() bool {
	_, invalid := errors.AsType[*json.SyntaxError](l.err)
	return l.err != nil && !invalid
}

func readLayer(scope *core.Scope, path string) layer {
	f, err := evidence.File(scope.Cache, path, readSettingsFile)
	if errors.Is(err, evidence.ErrOverdue) {
		err = fmt.Errorf("%s cannot be read: %w", path, err)
	}
	f.File = path
	return layer{f, err}
}

// sessionLayers are the settings of one session. In each list the later file is the stronger.
type sessionLayers struct {
	user, project, flag, managed []layer
}

func (l sessionLayers) weakestFirst() []layer {
	return slices.Concat(l.user, l.project, l.flag, l.managed)
}

func userSettings(profile string) string { return filepath.Join(profile, "settings.json") }

func (a *Agent) sessionLayers(scope *core.Scope, session *consent.Registration, args arguments) (l sessionLayers) {
	add := func(list *[]layer, source, path string) {
		if args.skips(source) == "" && filepath.IsAbs(path) {
			*list = append(*list, readLayer(scope, path))
		}
	}
	add(&l.user, "user", userSettings(session.Profile))
	add(&l.project, "project", filepath.Join(session.Cwd, ".claude", "settings.json"))
	// A project that does not answer is asked nothing more.
	if len(l.project) == 0 || !errors.Is(l.project[0].err, evidence.ErrOverdue) {
		if root := gitRoot(scope, session.Cwd); root != session.Cwd {
			add(&l.project, "local", filepath.Join(root, ".claude", "settings.local.json"))
		}
		add(&l.project, "local", filepath.Join(session.Cwd, ".claude", "settings.local.json"))
	}
	if value, given := args.value("--settings"); given {
		l.flag = []layer{flagLayer(scope, session, value)}
	}
	l.managed = a.managedLayers(scope)
	return l
}

// flagLayer is the value of --settings, which is JSON or a file that is read only once.
func flagLayer(scope *core.Scope, session *consent.Registration, value string) layer {
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		var in settings
		err := json.Unmarshal([]byte(value), &in)
		f, err := in.understand("--settings", time.Time{}, err)
		return layer{f, err}
	}
	if !filepath.IsAbs(value) {
		value = filepath.Join(session.Cwd, value)
	}
	l := readLayer(scope, value)
	if l.Modified.IsZero() || l.Modified.UnixMilli() > session.StartedAt {
		l.settingsFile = settingsFile{}
		l.File, l.err = value, fmt.Errorf("%s has changed since the session read it", value)
	}
	return l
}

// managedLayers are the administrator's file, and then those in the folder beside it.
func (a *Agent) managedLayers(scope *core.Scope) []layer {
	path := config.Expand(scope.Config().Hooks.ManagedSettings, a.home)
	if !filepath.IsAbs(path) {
		return nil
	}
	layers := []layer{readLayer(scope, path)}
	for _, dropIn := range list(scope.Apart(), strings.TrimSuffix(path, ".json")+".d", ".json") {
		layers = append(layers, readLayer(scope, dropIn))
	}
	return layers
}

// gitRoot is the top of the repository that dir lies in, or else dir.
func gitRoot(scope *core.Scope, dir string) string {
	root, err := evidence.Unwatched(scope.Cache, filepath.Join(dir, ".git"), func(string) (string, error) {
		for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
			if _, err := os.Lstat(filepath.Join(top, ".git")); !file.Missing(err) {
				return top, nil
			}
		}
		return dir, nil
	})
	if err != nil {
		return dir
	}
	return root
}
