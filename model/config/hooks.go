package config

import (
	"fmt"
	"path"

	"interlock/model/platform"
)

// Hooks is the [hooks] table.
type Hooks struct {
	ManagedSettings string `toml:"managed_settings"`
	// Owe has patterns for the names of hooks that must give a verdict.
	Owe []string `toml:"owe"`
	// GraceSeconds is how long after its event a verdict may still come.
	GraceSeconds float64 `toml:"grace_seconds"`
	// UnlistedMinutes is how long the runs of a session that is in no registry
	// are shown after the last of them.
	UnlistedMinutes float64 `toml:"unlisted_minutes"`
}

func defaultHooks() Hooks {
	folder := "/etc/claude-code"
	if platform.IsMacOS {
		folder = "/Library/Application Support/ClaudeCode"
	}
	return Hooks{ManagedSettings: folder + "/managed-settings.json", Owe: []string{}, GraceSeconds: 5, UnlistedMinutes: 120}
}

// Usable is h, or if it is out of bounds, h with the default times.
func (h Hooks) Usable() Hooks {
	if len(h.check()) > 0 {
		h.GraceSeconds, h.UnlistedMinutes = defaultHooks().GraceSeconds, defaultHooks().UnlistedMinutes
	}
	return h
}

func (h Hooks) check() []Fault {
	faults := checkPaths("hooks.managed_settings", []string{h.ManagedSettings})
	for _, pattern := range h.Owe {
		if _, err := path.Match(pattern, ""); err != nil || path.Base(pattern) != pattern {
			faults = append(faults, Fault{"hooks.owe", fmt.Sprintf("%q must be a hook's name, without a folder, or a pattern such as \"relay-*\"", pattern)})
		}
	}
	within := func(key string, value, most float64) {
		if ok := value > 0 && value <= most; !ok {
			faults = append(faults, Fault{key, fmt.Sprintf("it must be above 0 and at most %g", most)})
		}
	}
	within("hooks.grace_seconds", h.GraceSeconds, 600)
	within("hooks.unlisted_minutes", h.UnlistedMinutes, 10080)
	return faults
}
