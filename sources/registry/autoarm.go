package registry

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"interlock/model/consent"
	"interlock/sources/internal/file"
)

// padSettings lists the fields whose wrong type makes pad reject the file, so
// that we reject it too.
type padSettings struct {
	Workspace string `toml:"workspace"`
	URL       string `toml:"url"`
	AgentName string `toml:"agent_name"`
	Push      struct {
		AutoArm *bool `toml:"auto_arm"`
	} `toml:"push"`
}

// Switch reads push.auto_arm from a .pad.toml or from the user's pad config.
func (Files) Switch(path string) consent.Switch {
	data, _, err := file.Read(path)
	if file.Missing(err) {
		return consent.Switch{}
	}
	var settings padSettings
	if err == nil {
		err = toml.Unmarshal(data, &settings)
	}
	if err != nil {
		return consent.Switch{Exists: true, Fault: strings.TrimPrefix(err.Error(), "toml: "), TooLarge: errors.Is(err, file.ErrTooLarge)}
	}
	on := settings.Push.AutoArm
	return consent.Switch{Exists: true, Set: on != nil, On: on != nil && *on}
}

// PadConfig is where pad looks for the user's config.
func PadConfig(home string, getenv func(string) string) string {
	dir := filepath.Join(home, ".pad")
	if db := getenv("PAD_DB_PATH"); db != "" {
		dir = filepath.Dir(db)
	} else if data := getenv("PAD_DATA_DIR"); data != "" {
		dir = data
	}
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return filepath.Join(dir, "config.toml")
}
