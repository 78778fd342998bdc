package claude

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/internal/file"
	"interlock/sources/internal/startup"
)

func registryDir(profile string) string { return filepath.Join(profile, "sessions") }

// Sessions lists the registry of every profile.
func (a *Agent) Sessions(scope *core.Scope) (entries []*consent.Registration) {
	for _, profile := range a.profilesInUse(scope) {
		entries = append(entries, scope.ReadRegistry(registryDir(profile), file.PIDFiles, ReadEntry)...)
	}
	if scope.SawAll() {
		a.forgetOtherTranscripts(entries)
	}
	return entries
}

// programs are the names of its process. A native install names its background workers after its version.
var programs = []string{"claude", "claude.exe", consent.AnyVersion}

// profilesInUse adds to the configured profiles those of the processes that have our home.
func (a *Agent) profilesInUse(scope *core.Scope) []string {
	return evidence.Derive(scope.Cache, a, func() []string {
		profiles, registered := a.profiles(scope, a.ownProfiles), map[string]bool{}
		for _, profile := range profiles {
			paths, _ := evidence.Folder(scope.Cache, registryDir(profile), file.PIDFiles)
			for _, path := range paths {
				registered[filepath.Base(path)] = true
			}
		}
		for _, p := range scope.Apart().Processes() {
			if !p.HasName(programs) || registered[strconv.Itoa(p.PID)+".json"] {
				continue
			}
			if l := startup.Cached(scope.Cache, p.PID, readLaunch); l.home == a.home && !slices.Contains(profiles, l.profile) {
				profiles = append(profiles, l.profile)
			}
		}
		return profiles
	})
}

// CallerEntries opens only the files that can be the caller's: those of the
// given pids, and of the pid that its socket is named after.
func (a *Agent) CallerEntries(scope *core.Scope, socket string, pids []int) (entries []*consent.Registration) {
	inSocketName, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(socket), ".sock"))
	for _, pid := range append([]int{inSocketName}, pids...) {
		if pid <= 0 {
			continue
		}
		for _, profile := range a.profiles(scope, a.ownProfiles) {
			if entry := scope.ReadEntry(filepath.Join(registryDir(profile), strconv.Itoa(pid)+".json"), ReadEntry); entry != nil {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

type entry struct {
	PID        int    `json:"pid"`
	ProcStart  string `json:"procStart"`
	PIDDomain  string `json:"pidDomain"`
	Socket     string `json:"messagingSocketPath"`
	SessionID  string `json:"sessionId"`
	Cwd        string `json:"cwd"`
	Name       string `json:"name"`
	Version    string `json:"version"`
	Status     string `json:"status"`
	WaitingFor string `json:"waitingFor"`
	Tmux       string `json:"tmux"`
	StartedAt  int64  `json:"startedAt"`
	PromptedAt int64  `json:"promptedAt"`
	StatusAt   int64  `json:"statusUpdatedAt"`
	Spare      bool   `json:"spare"`
	Job        string `json:"jobId"`
	ParkedJob  string `json:"parkedJobId"`
	Bridge     string `json:"bridgeSessionId"`
}

// ReadEntry reads one file of Claude Code's registry.
func ReadEntry(path string) (consent.Registration, error) {
	e, info, err := file.ReadEntry[entry](path)
	if err == nil && (e.PID <= 0 || (e.Socket == "" && e.Cwd == "")) {
		err = errors.New("it has no pid, or neither a socket nor a directory")
	}
	if err != nil {
		return consent.Registration{}, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	background := e.Status == "shell"
	if background {
		e.Status = "idle"
	}
	return consent.Registration{
		PID: e.PID, ProcStart: e.ProcStart, PIDDomain: e.PIDDomain, Socket: e.Socket, Cwd: e.Cwd,
		Name: e.Name, SessionID: e.SessionID, Status: e.Status, WaitingFor: e.WaitingFor, Tmux: e.Tmux,
		Version: e.Version, StartedAt: e.StartedAt, PromptedAt: e.PromptedAt, WrittenAt: info.ModTime().UnixMilli(),
		StatusAt: e.StatusAt, Background: background, RemoteControlled: e.Bridge != "", Job: e.Job, ParkedJob: e.ParkedJob,
		// A spare that is at work, whoever set it to, is a session.
		Spare: e.Spare && e.PromptedAt == 0 && e.Status != "busy" && e.Status != "waiting",
		Path:  path, Profile: filepath.Dir(filepath.Dir(path)),
	}, nil
}
