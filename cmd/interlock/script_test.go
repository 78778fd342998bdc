package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// scene is a script's home and its agents.
type scene struct {
	*testrig.Home
	agents map[string]*standin.Agent
}

type sceneKey struct{}

func sceneOf(ts *testscript.TestScript) *scene { return ts.Value(sceneKey{}).(*scene) }

// TestScripts runs testdata/script. Each script starts in a scratch $HOME that
// holds its files, and has these commands beside testscript's own:
//
//	agent NAME DIR [headless]   start a registered agent; sets NAME_pid, NAME_id, NAME_file, NAME_entry
//	sigkill NAME                kill it, which leaves its socket and entry
//	quit NAME                   end it cleanly
//	as NAME | as -              run what follows as its hook, or as the operator again
//	exits N CMD...              exec, with that exit status
func TestScripts(t *testing.T) {
	t.Parallel()
	testrig.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			h := testrig.NewHome(t)
			env.Vars, env.Cd = append(h.Env, "WORK="+h.Dir, "STATE="+h.Place().StateDir, "TAG="+h.Tag), h.Dir
			env.Values[sceneKey{}] = &scene{h, map[string]*standin.Agent{}}
			copyFiles := exec.Command("cp", "-R", env.WorkDir+"/.", h.Dir)
			return errors.Join(copyFiles.Run(), os.Chmod(h.Dir, 0o700))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"agent": startAgent, "as": becomeAgent, "exits": exits,
			"sigkill": func(ts *testscript.TestScript, _ bool, args []string) { sceneOf(ts).Kill(sceneOf(ts).agents[args[0]]) },
			"quit":    func(ts *testscript.TestScript, _ bool, args []string) { sceneOf(ts).agents[args[0]].Exit() },
		},
	})
}

func startAgent(ts *testscript.TestScript, _ bool, args []string) {
	s, name, socket := sceneOf(ts), args[0], ""
	if len(args) == 2 {
		socket = s.NewSocketPath()
	}
	a := s.Unregistered(strings.Split(name, "_")[0], args[1], socket) // api_2 is a second "api"
	ts.Check(a.Register())
	s.agents[name] = a
	ts.Setenv(name+"_pid", strconv.Itoa(a.PID))
	ts.Setenv(name+"_id", string(a.Key()))
	ts.Setenv(name+"_file", s.ArmPath(a.Key()))
	ts.Setenv(name+"_entry", a.EntryPath())
}

func becomeAgent(ts *testscript.TestScript, _ bool, args []string) {
	h := sceneOf(ts).Home
	if args[0] != "-" {
		h = h.As(sceneOf(ts).agents[args[0]])
	}
	for _, name := range []string{"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_PID", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PROJECT_DIR"} {
		ts.Setenv(name, h.Getenv(name))
	}
	ts.Check(ts.Chdir(h.Cwd))
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if fmt.Sprint(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
