package pad

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/internal/file"
)

// AutoArm goes by the nearest .pad.toml at or above dir, and the user's config.
func (p Pad) AutoArm(scope *core.Scope, dir string) consent.AutoArm {
	return consent.FindAutoArm(dir, p.ConfigFile, func(path string) consent.Switch { return cachedSwitch(scope, path) })
}

// Configured reports whether the user has a config for pad.
func (p Pad) Configured(scope *core.Scope) bool { return cachedSwitch(scope, p.ConfigFile).Exists }

func cachedSwitch(scope *core.Scope, path string) consent.Switch {
	setting, err := evidence.File(scope.Cache, path, func(path string) (consent.Switch, error) { return ReadSwitch(path), nil })
	setting.Overdue = err != nil
	return setting
}

// userSettings is all that pad decodes of the user's config when it asks about
// auto_arm. A mistake in any other key does not stop it.
type userSettings struct {
	Push struct {
		AutoArm *bool `toml:"auto_arm"`
	} `toml:"push"`
}

// projectKeys are the other keys whose wrong type makes pad reject a .pad.toml.
type projectKeys struct {
	Workspace string `toml:"workspace"`
	URL       string `toml:"url"`
	AgentName string `toml:"agent_name"`
}

// ReadSwitch reads push.auto_arm from a .pad.toml, or from the user's config.
func ReadSwitch(path string) consent.Switch {
	data, _, err := file.Read(path)
	if file.Missing(err) {
		return consent.Switch{}
	}
	if err == nil {
		err = file.CheckTOML(data)
	}
	var settings struct {
		userSettings
		projectKeys
	}
	if err == nil && filepath.Base(path) == consent.ProjectFile {
		err = toml.Unmarshal(data, &settings)
	} else if err == nil {
		err = toml.Unmarshal(data, &settings.userSettings)
	}
	if err != nil {
		beyondUs := errors.Is(err, file.ErrTooLarge) || errors.Is(err, file.ErrTooNested)
		return consent.Switch{Exists: true, Fault: strings.TrimPrefix(err.Error(), "toml: "), TooLarge: beyondUs}
	}
	on := settings.Push.AutoArm
	return consent.Switch{Exists: true, Set: on != nil, On: on != nil && *on}
}
