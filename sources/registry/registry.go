// Package registry reads what Claude Code and pad record about sessions. In
// their folders it opens only files named <pid>.json: secrets lie beside them.
package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model/consent"
	"interlock/sources/internal/file"
)

// Files reads the registries from disk.
type Files struct{}

// List returns the paths of the entries in a registry folder.
func (Files) List(dir string) (paths []string, err error) {
	names, err := file.Names(dir)
	slices.Sort(names)
	for _, name := range names {
		if pid, ok := strings.CutSuffix(name, ".json"); ok && pid != "" && strings.Trim(pid, "0123456789") == "" {
			paths = append(paths, dir+"/"+name)
		}
	}
	return paths, err
}

type claudeEntry struct {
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
}

// Claude reads one entry of Claude Code's registry.
func (Files) Claude(path string) (consent.Registration, error) {
	e, _, err := decode[claudeEntry](path)
	if err == nil && (e.PID <= 0 || (e.Socket == "" && e.Cwd == "")) {
		err = errors.New("it has no pid, or neither a socket nor a directory")
	}
	if err != nil {
		return consent.Registration{}, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return consent.Registration{
		PID: e.PID, ProcStart: e.ProcStart, PIDDomain: e.PIDDomain, Socket: e.Socket, Cwd: e.Cwd,
		Name: e.Name, SessionID: e.SessionID, Status: e.Status, WaitingFor: e.WaitingFor, Tmux: e.Tmux,
		Version: e.Version, StartedAt: e.StartedAt, PromptedAt: e.PromptedAt,
		Path: path, Profile: filepath.Dir(filepath.Dir(path)),
	}, nil
}

type padEntry struct {
	Cwd    string `json:"cwd"`
	Socket string `json:"messaging_socket_path"`
}

// Pad reads one entry of pad's registry.
func (Files) Pad(path string) (consent.Registration, error) {
	e, info, err := decode[padEntry](path)
	if err != nil {
		return consent.Registration{}, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	stamp := strconv.FormatInt(info.ModTime().UnixNano(), 10)
	return consent.Registration{Socket: e.Socket, Cwd: e.Cwd, Path: path, Stamp: stamp}, nil
}

// decode tries again while a file that does not parse is very new, because
// Claude Code rewrites its entry in place.
func decode[T claudeEntry | padEntry](path string) (T, fs.FileInfo, error) {
	const fresh, pause = 200 * time.Millisecond, 5 * time.Millisecond
	for tries := fresh / pause; ; tries-- {
		var entry T
		data, info, err := file.Read(path)
		if err != nil {
			return entry, nil, err
		}
		err = json.Unmarshal(data, &entry)
		if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return entry, nil, fmt.Errorf("its shape is unknown: %q holds a JSON %s", typeErr.Field, typeErr.Value)
		}
		if err == nil || tries == 0 || time.Since(info.ModTime()).Abs() > fresh {
			return entry, info, err
		}
		time.Sleep(pause)
	}
}
