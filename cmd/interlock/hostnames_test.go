package main

import (
	"strings"
	"testing"

	"interlock/cmd/testrig"
)

func TestHostColonSessionNamesASessionOnAConfiguredHost(t *testing.T) {
	t.Parallel()
	h, far := testrig.NewHome(t), testrig.NewHome(t)
	link := h.Serve("vm", far)
	h.Config(h.SSHConfig() + `hosts = ["vm"]`)
	far.Agent("etl", "etl")
	far.Agent("twin", "twin")
	h.Agent("web", "web")
	h.Agent("vm:twin", "twin")
	says := func(status int, want string, args ...string) {
		t.Helper()
		if got := h.Exits(status, args...); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
	for _, command := range []string{"halt", "arm", "timeline", "ps", "step"} {
		says(1, "write vm:etl", command, "etl")
	}
	says(1, "`interlock status` lists them", "halt", "nowhere")
	says(1, `no session matches "other:etl"`, "halt", "other:etl")

	says(0, "vm: armed etl", "arm", "vm:etl", "local:web", "vm:twin")
	if there, here := far.Status(), h.Status(); !testrig.Session(there, "etl").Armed || testrig.Session(there, "twin").Armed ||
		!testrig.Session(here, "web").Armed || !testrig.Session(here, "vm:twin").Armed {
		t.Errorf("here %+v\nthere %+v", here.Sessions, there.Sessions)
	}
	for _, command := range [][]string{
		{"disarm"}, {"reset"}, {"allow", "--for", "1m"}, {"halt"}, {"resume"}, {"step"}, {"deny"}, {"kill", "--dry-run"},
		{"reap"}, {"reap", "--processes", "--dry-run"}, {"timeline"}, {"ps"}, {"log"}, {"halt", "--host", "vm"},
	} {
		if got, _ := h.Try(append(command, "vm:etl")...); !strings.Contains(got, "vm:") || strings.Contains(got, "no session matches") {
			t.Errorf("%q: got %q", command, got)
		}
	}
	far.Config("hosts = [")
	says(0, "vm: silenced bad-config", "ack", "vm:bad-config")
	says(1, "no session matches", "arm", "--host", "local", "vm:etl") // --host rules the others out.
	link.Cut()
	says(1, "not every host has answered", "halt", "etl")
}

func TestAnEditOfHostsAppliesToARunningConsole(t *testing.T) {
	t.Parallel()
	h, one, two := testrig.NewHome(t), testrig.NewHome(t), testrig.NewHome(t)
	h.Serve("one", one)
	h.Serve("two", two)
	one.Agent("etl", "etl")
	two.Agent("web", "web")
	screen, fixed := h.Console(100, 24).See("No agent sessions"), h.Console(100, 24, "--host", "local").See("No agent sessions")
	h.Config(h.SSHConfig() + `hosts = ["one"]`)
	screen.See("one +etl")
	h.Config(h.SSHConfig() + `hosts = ["one", "two"`) // A mistake drops no host.
	screen.See("config.toml", "one +etl")
	h.Config(h.SSHConfig() + `hosts = ["two"]`)
	screen.See("two +web").SeeNo("etl").Press("!!").See("LOCKDOWN")
	testrig.Until(t, "the lockdown of the new host", func() bool { return strings.Contains(two.Run("status", "--line"), "LOCKDOWN") })
	if line := one.Run("status", "--line"); strings.Contains(line, "LOCKDOWN") {
		t.Errorf("the host that has gone says %q", line)
	}
	h.Config(`remote.ssh = ["false"]` + "\n" + `hosts = ["two"]`)
	screen.See("two is unreachable")
	fixed.SeeNo("two")
}
