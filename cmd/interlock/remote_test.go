package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/statefiles/arms"
	"interlock/statefiles/instance"
)

// nearAndFar is a home, and a host "far" with an armed session "api".
func nearAndFar(t *testing.T) (*testrig.Home, *testrig.Server) {
	near := testrig.NewHome(t)
	far := near.Serve("far", testrig.NewHome(t))
	near.Config(near.SSHConfig())
	far.AutoArm("src")
	far.Agent("api", "src/api")
	return near, far
}

func TestOperatorActsOnAHostThatIsThenLostAndFound(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	near.Agent("api", "src/api")
	screen := near.Console(100, 30, "--host", "far").See(`far +api .*● armed`, "1 armed")
	screen.Press("G", "d").See("far: disarmed api", `far +api .*! open`, "api is disarmed")
	screen.Press("2", "G").See("capture off on far").Press("p").See("far: capture paused", "PAUSED, manual hold")
	if here, there := near.Status(), far.Status(); !there.Capture.Blocked(gate.Manual) || here.Capture.Blocked(gate.Manual) || here.Sessions[0].File != "" {
		t.Errorf("here %+v, there %+v", here, there)
	}
	if log := far.Run("log"); strings.Count(log, " ssh ") != 2 {
		t.Errorf("the far log is\n%s", log)
	}

	server := instance.LastPID(far.Place().StateDir, "keeper")
	far.Cut()
	screen.Press("1").See(`far is unreachable since \w+ +\d+ \d\d:\d\d`, `far \(old\) +api .*! open.*\? was alive`, "What follows is old")
	far.AwaitGone(server)
	screen.Press("!!").See("far was not reached")
	far.Mend()
	screen.See(`far +api .*! open.*✓ alive`).SeeNo("unreachable").Press("q").Wait()
}

func TestCommandsTakeHosts(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	near.Serve("down", testrig.NewHome(t)).Cut()
	var s model.Snapshot
	testrig.Must(t, json.Unmarshal([]byte(near.Run("status", "--json", "--check", "--host", "far")), &s))
	if row := testrig.Session(s, "api"); row.Host != "far" || !row.Armed || s.Hosts[0].Capture == nil {
		t.Errorf("got %+v", s)
	}
	for _, tc := range []struct {
		status int
		says   string
		args   []string
	}{
		{0, "far: 1 armed", []string{"status", "--host", "far"}},
		{1, "down is unreachable", []string{"status", "--check", "--host", "down"}},
		{0, "silenced", []string{"ack", "host-unreachable:down"}},
		{0, "acked: down", []string{"status", "--check", "--host", "down"}},
		{1, "read-only", []string{"--read-only", "disarm", "api", "--host", "far"}},
		{2, "name a session", []string{"disarm", "--host", "far"}},
		{1, "no session matches", []string{"disarm", "--host", "far", "--", "-x; touch pwned $(touch pwned)"}},
		{2, "is not a host", []string{"status", "--host=-oProxyCommand=touch pwned"}},
		{2, "is not a host", []string{"status", "--host", "far;touch"}},
		{2, "unknown flag", []string{"should-arm", "--host", "far"}},
		{0, "far: disarmed api", []string{"disarm", "api", "--host", "far"}},
		{0, "far: capture paused", []string{"capture", "pause", "--host", "far"}},
	} {
		if out := near.Exits(tc.status, tc.args...); !strings.Contains(out, tc.says) {
			t.Errorf("%v said %q", tc.args, out)
		}
	}
	if far.Exists("pwned") || near.Exists("pwned") {
		t.Error("a name was run")
	}

	near.Config(near.SSHConfig() + `hosts = ["down", "far"]`)
	out := near.Exits(1, "lockdown")
	if !strings.Contains(out, "down was not reached") || !far.Status().Capture.Holds[0].Until.IsZero() ||
		!strings.Contains(far.Run("status", "--line"), "LOCKDOWN") || !strings.Contains(near.Run("status", "--line", "--host", "local"), "LOCKDOWN") {
		t.Errorf("said %q", out)
	}
}

func TestAnUnreachableHostComesWithItsMend(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	mend := func(want string) {
		t.Helper()
		if out := near.Exits(1, "doctor", "--host", "far"); !strings.Contains(out, want) {
			t.Errorf("want %q in\n%s", want, out)
		}
	}
	testrig.Must(t, os.Rename(far.Path(".local/bin"), far.Path("my tools")))
	mend("interlock is not installed there")
	near.Config(near.SSHConfig() + `remote.binaries.far = "~/my tools/interlock"`)
	near.Run("status", "--check", "--host", "far")

	testrig.Must(t, os.Chmod(far.Write("newer", "#!/bin/sh\necho; echo interlock-remote 2; cat"), 0o700))
	near.Config(near.SSHConfig() + `remote.binary = "~/newer"`)
	mend("Install the same version")
	near.Write("ssh/key.pub", "")
	mend("ssh-add")
	near.Write("ssh/known_hosts", "")
	mend("Run `ssh far` once yourself")
}

func TestALostReplyIsAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	unlock, err := arms.Store{Dir: far.Path(".pad/sessions")}.Lock() // which holds the lockdown up half-way
	testrig.Must(t, err)
	lockdown := near.Start("lockdown", "--host", "far")
	testrig.Until(t, "the lockdown to begin", func() bool { return far.Exists(far.Place().StateDir + "/holds/lockdown.json") })
	far.Cut()
	if lockdown.Wait() != 1 || !strings.Contains(lockdown.Output(), "the outcome on far is unknown") {
		t.Errorf("said %q", lockdown.Output())
	}
	unlock()
	far.Watch().Until("the far side to finish", consentIs("api", consent.Disarmed))
}

func TestASilentHostIsUnreachableAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	// A second host that accepts the connection and never speaks.
	near.Write("ssh/config", near.Read("ssh/config")+"Host hung\nProxyCommand sh -c 'cat >/dev/null; :'\n")
	watch := near.Watch("--host", "hung", "--host", "far")
	s := watch.Until("far, with its keeper", func(s model.Snapshot) bool { return len(s.Sessions) == 1 && s.Hosts[1].Capture.Keeper.PID != 0 })
	if s.Hosts[0].State != model.Connecting {
		t.Errorf("hung is %s", s.Hosts[0].State)
	}
	server := s.Hosts[1].Capture.Keeper.PID
	testrig.Must(t, syscall.Kill(server, syscall.SIGSTOP))
	defer func() { _ = syscall.Kill(server, syscall.SIGCONT) }()
	s = watch.Until("the silence to count", func(s model.Snapshot) bool { return s.Hosts[1].State == model.Unreachable })
	if row := s.Sessions[0]; !row.Old || !row.Armed || row.Owner != consent.Unknown || !strings.Contains(s.Hosts[1].Cause, "silent") {
		t.Errorf("got %+v of %+v", row, s.Hosts[1])
	}
	far.Cut()
}

func TestTheConsoleItselfOverSSH(t *testing.T) {
	t.Parallel()
	near, desktop := testrig.NewHome(t), testrig.NewHome(t).Desktop()
	far := near.Serve("far", desktop.Home)
	desktop.Hint(true)
	screen := near.OnTerminal(near.Program("ssh", "-F", near.Path("ssh/config"), "-t", "far", "~/.local/bin/interlock"), 80, 24)
	screen.See("PAUSED, screen locked")
	desktop.Hint(false)
	screen.See("● OPEN").Press("p").See("manual hold")
	c := desktop.Status().Capture
	if !c.Blocked(gate.Manual) || c.Keeper.Role != model.RoleConsole {
		t.Errorf("at the desk the gate is %+v", c)
	}
	far.Cut()
	far.AwaitGone(c.Keeper.PID)
}

func TestWhatAHostSendsIsNotTrusted(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	fake := h.Write("ssh", "#!/bin/sh\necho interlock-remote 1; cat \"$HOME/reply\"; cat >/dev/null")
	testrig.Must(t, os.Chmod(fake, 0o700))
	h.Config(fmt.Sprintf("remote.ssh = [%q]", fake))
	for reply, want := range map[string]string{
		`{"snapshot":{"schema":1,"sessions":[{"name":"a\u001b[8m\u202e","consent":"\r"}]}}`: "a\ufffd[8m\ufffd",
		`{"snapshot":{"schema":2}}`: "another version",
		`<html>`:                    "not interlock's",
		`{"snapshot":{"schema":1,"sessions":[` + strings.Repeat("{},", 100_000) + `{}]}}`: "100,000 objects",
	} {
		h.Write("reply", reply+"\n")
		if out := h.Run("status", "--host", "far") + h.Run("status", "--json", "--host", "far"); !strings.Contains(out, want) ||
			strings.ContainsAny(out, "\x1b\r\u202e") || strings.Contains(out, "null") {
			t.Errorf("%.60s gave\n%.2000s", reply, out)
		}
	}
}

func TestOurSSHNeverBecomesTheUsersMaster(t *testing.T) {
	t.Parallel()
	near, _ := nearAndFar(t)
	near.Write("ssh/config", "ControlMaster auto\nControlPath "+near.Path("ssh/master")+"\n"+near.Read("ssh/config"))
	watch := near.Watch("--host", "far")
	watch.Until("the host", consentIs("api", consent.Auto))
	own := near.Program("ssh", "-F", near.Path("ssh/config"), "far", "echo in; read line; echo $line")
	keyboard, err := own.StdinPipe()
	testrig.Must(t, err)
	session := near.Background(own)
	session.Await("in\n")
	near.Run("status", "--check", "--host", "far") // This one shares the user's master.
	watch.Signal(syscall.SIGTERM)
	watch.Wait()
	_, _ = keyboard.Write([]byte("still here\n"))
	session.Await("still here")
}

func TestNoOptionOfTheUsersBreaksTheLink(t *testing.T) {
	t.Parallel()
	near, _ := nearAndFar(t)
	usual := near.Read("ssh/config")
	for _, option := range []string{"StdinNull yes", "SessionType none", "ForkAfterAuthentication yes", "IgnoreUnknown UseKeychain\nUseKeychain yes"} {
		near.Write("ssh/config", option+"\n"+usual)
		wantText(t, near.Run("disarm", "api", "--host", "far"), "far: disarmed api")
	}
}

func TestTheLinkForwardsNoAgent(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "ssh-agent")
	near, far := nearAndFar(t)
	socket := near.Path("ssh/agent")
	near.Background(near.Program("ssh-agent", "-D", "-a", socket)).Await("SSH_AUTH_SOCK")
	near.Write("ssh/config", "ForwardAgent yes\nIdentityAgent "+socket+"\n"+near.Read("ssh/config"))
	binary := far.Path(".local/bin/interlock")
	testrig.Must(t, os.Remove(binary))
	script(far.Home, binary, `#!/bin/sh`+"\n"+`echo "[$SSH_AUTH_SOCK]" >"$HOME/agent"; exec `+testrig.Binary(t)+` "$@"`)
	near.With("SSH_AUTH_SOCK="+socket).Run("disarm", "api", "--host", "far")
	wantText(t, far.Read("agent"), "[]")
}
