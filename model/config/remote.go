package config

import (
	"fmt"
	"strings"
)

// Local is the name of this machine where a host is asked for.
const Local = "local"

// Remote is the [remote] table.
type Remote struct {
	// SSH is the client and its first arguments.
	SSH []string `toml:"ssh"`
	// Binary is interlock on the other side, and Binaries says it for single hosts.
	Binary   string            `toml:"binary"`
	Binaries map[string]string `toml:"binaries"`
}

func defaultRemote() Remote {
	return Remote{SSH: []string{"ssh"}, Binary: "interlock", Binaries: map[string]string{}}
}

// CheckHost refuses a name that ssh could take for an option, or that a
// ProxyCommand could hand to a shell.
func CheckHost(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@:/[]"
	if name == "" || len(name) > 255 || strings.Trim(name, allowed) != "" ||
		name[0] == '-' || strings.Contains(name, "@-") || strings.Contains(name, "/-") {
		return fmt.Errorf("%q is not a host: give a name as ssh takes it, such as build1 or alex@build1", name)
	}
	return nil
}

func (c Config) checkRemote() (faults []Fault) {
	for _, host := range c.Hosts {
		if err := CheckHost(host); err != nil {
			faults = append(faults, Fault{"hosts", err.Error()})
		}
	}
	if len(c.Remote.SSH) == 0 || c.Remote.SSH[0] == "" {
		faults = append(faults, Fault{"remote.ssh", `it must name a program, as in ["ssh"]`})
	}
	if c.Remote.Binary == "" {
		faults = append(faults, Fault{"remote.binary", "it must name a program"})
	}
	if len(c.OnAttention) > 0 && (c.OnAttention[0] == "" || c.OnAttention[0] == "{}") {
		faults = append(faults, Fault{"on_attention", "it must begin with a program"})
	}
	if len(c.GoThere) > 0 && c.GoThere[0] == "" {
		faults = append(faults, Fault{"go_there", "it must begin with a program"})
	}
	return faults
}
