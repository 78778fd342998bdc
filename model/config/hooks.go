package config

// Hooks is the [hooks] table.
type Hooks struct {
	ManagedSettings string `toml:"managed_settings"`
}

func defaultHooks() Hooks { return Hooks{ManagedSettings: "/etc/claude-code/managed-settings.json"} }

func (h Hooks) check() []Fault {
	return checkPaths("hooks.managed_settings", []string{h.ManagedSettings})
}
