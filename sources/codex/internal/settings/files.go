package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/tidwall/gjson"

	"interlock/sources/internal/file"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/jsonedit"
)

// ReadHooks reads a hooks.json. One that is not there declares nothing.
func ReadHooks(path string) (*hookfile.File, error) {
	content, modified, err := file.ReadSettings(path)
	if err != nil || modified.IsZero() {
		return &hookfile.File{Path: path}, err
	}
	return ParseHooksAt(path, content, modified), nil
}

// ParseHooksAt is ParseHooks for the content of the file at path, whose byte-order mark counts.
func ParseHooksAt(path string, content []byte, modified time.Time) *hookfile.File {
	f := ParseHooks(path, strings.TrimPrefix(string(content), file.ByteOrderMark), modified)
	f.RejectByteOrderMark()
	return f
}

// Config is all that is kept of a config.toml, or of a requirements.toml.
type Config struct {
	*hookfile.File
	// States has what the person has said of each hook, by its file and its Place.
	States map[string]HookState
	// Projects says of each folder that is listed whether it is trusted.
	Projects map[string]bool
	// Plugins are the enabled ones, as name@marketplace.
	Plugins []string
	// HooksOn and PluginsOn are nil where the file does not say.
	HooksOn, PluginsOn *bool
	ManagedOnly        bool
	// RootMarkers are the names by which a project's root is known, or nil.
	RootMarkers []string
}

// HookState is what the person has said of one hook.
type HookState struct {
	TrustedHash string
	Disabled    bool
}

// ReadConfig reads a TOML file. One that is not there says nothing.
func ReadConfig(path string) (*Config, error) {
	content, modified, err := file.ReadSettings(path)
	c := &Config{File: hookfile.New(rules, path, modified, ""), States: map[string]HookState{}, Projects: map[string]bool{}}
	if err != nil {
		return c, err
	}
	asJSON, err := toJSON(content)
	if err != nil {
		return c, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	root := jsonedit.Root(asJSON)
	c.ReadHooks(root)
	c.findLines(string(content))
	for _, state := range root.Member("hooks").Member("state").Items() {
		c.States[strings.Clone(state.Key)] = HookState{strings.Clone(state.Member("trusted_hash").Str), state.Member("enabled").Type == gjson.False}
	}
	for _, project := range root.Member("projects").Items() {
		if level := project.Member("trust_level"); level.Exists() {
			c.Projects[strings.Clone(project.Key)] = level.Str == "trusted"
		}
	}
	for _, plugin := range root.Member("plugins").Items() {
		if plugin.Member("enabled").Type != gjson.False {
			c.Plugins = append(c.Plugins, strings.Clone(plugin.Key))
		}
	}
	for _, marker := range root.Member("project_root_markers").Items() {
		c.RootMarkers = append(c.RootMarkers, strings.Clone(marker.Str))
	}
	features := root.Member("features")
	c.HooksOn = cmp.Or(hookfile.Bool(features.Member("hooks")), hookfile.Bool(features.Member("codex_hooks")))
	c.PluginsOn = hookfile.Bool(features.Member("plugins"))
	c.ManagedOnly = root.Member("allow_managed_hooks_only").Bool()
	return c, nil
}

// toJSON gives the tables that concern hooks. Its errors quote nothing, since the file
// may hold secrets.
func toJSON(content []byte) (string, error) {
	if err := file.CheckTOML(content); err != nil {
		return "", err
	}
	var tables map[string]any
	_, err := toml.Decode(string(content), &tables)
	if fault, ok := errors.AsType[toml.ParseError](err); ok {
		return "", fmt.Errorf("line %d is not valid TOML", fault.Position.Line)
	}
	wanted := []string{"hooks", "projects", "features", "plugins", "project_root_markers", "allow_managed_hooks_only"}
	maps.DeleteFunc(tables, func(key string, _ any) bool { return !slices.Contains(wanted, key) })
	asJSON, marshalErr := json.Marshal(tables)
	if err != nil || marshalErr != nil {
		return "", errors.New("it holds a value of an unknown kind")
	}
	return string(asJSON), nil
}

// findLines gives each hook the line of its command, since the decoder keeps no places.
// It takes the first line that fits after the previous hook of the same event.
func (c *Config) findLines(content string) {
	lines, after := strings.Split(content, "\n"), map[string]int{}
	for i := range c.Hooks {
		hook := &c.Hooks[i]
		start, _, _ := strings.Cut(strings.NewReplacer("\n", `"`, `\`, `"`).Replace(hook.Command), `"`)
		at, inEvent := after[hook.Event], after[hook.Event] > 0
		for ; at < len(lines); at++ {
			line := strings.TrimSpace(lines[at])
			inEvent = inEvent || strings.Contains(line, hook.Event)
			if inEvent && !strings.HasPrefix(line, "#") && strings.Contains(line, "command") && strings.Contains(line, "=") &&
				strings.Contains(strings.Replace(line, `"command"`, "", 1), start) && !strings.HasPrefix(line, "type") {
				after[hook.Event] = at + 1
				break
			}
		}
		hook.Line = max(after[hook.Event], 1)
		for n := range hook.Findings {
			hook.Findings[n].Line = hook.Line
		}
	}
}
