package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"interlock/model"
	"interlock/model/core"
	"interlock/model/text"
	"interlock/model/verdict"
)

// hookFindings is what `hook check --json` prints.
type hookFindings struct {
	Findings []verdict.Finding `json:"findings"`
	Problems []model.Problem   `json:"problems"`
}

func (a *app) hookCheckCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "check [DIR] [--json]", Short: "Find the hooks that can never run, without running any", Args: cobra.MaximumNArgs(1),
		Long: `Check the hooks that a new session in DIR would have: the project's, yours, the
administrator's and those of plugins. It needs no running session, and so serves in
CI. The exit status is 1 if a hook is dead, if the agent would ignore a settings
file, or if one cannot be read. Warnings leave it 0.`,
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			local, err := a.localForHook()
			if err != nil {
				return err
			}
			dir, err := projectDir(strings.Join(args, ""), local.Drivers())
			if err != nil {
				return err
			}
			check := local.CheckHooks(dir)
			if asJSON {
				err = writeJSON(a.out, hookFindings{check.Findings, append([]model.Problem{}, check.Unseen...)}, "  ")
			} else {
				printFindings(a.out, check, dir, local.Home)
			}
			for _, p := range check.Unseen {
				a.warn("%s", p.Message)
			}
			if err == nil && check.Count(verdict.LevelDead)+len(check.Unseen) > 0 {
				return exit(exitNo)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "as JSON")
	return cmd
}

// projectDir is the folder as an agent that is started there would see it. An agent's own
// folder in a project stands for the project.
func projectDir(arg string, drivers []core.Driver) (string, error) {
	dir, err := filepath.Abs(arg)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(drivers, func(d core.Driver) bool { return filepath.Base(dir) == "."+d.Command }) {
		dir = filepath.Dir(dir)
	}
	info, err := os.Stat(dir)
	switch {
	case os.IsNotExist(err):
		return "", fmt.Errorf("%s does not exist", dir)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file: give the project's folder", dir)
	}
	return filepath.EvalSymlinks(dir)
}

// printFindings writes FILE:LINE: first, which editors and CI systems can follow.
func printFindings(w io.Writer, check core.HookCheck, dir, home string) {
	cwd, _ := os.Getwd()
	cwd, _ = filepath.EvalSymlinks(cwd)
	for _, f := range check.Findings {
		file, isBelow := strings.CutPrefix(f.File, cwd+"/")
		if !isBelow {
			file = text.Tilde(f.File, home)
		}
		level, hook := "warning", ""
		if f.Severity == verdict.LevelDead {
			level = string(verdict.Dead)
		}
		if f.Hook != "" {
			hook = " " + f.Hook
		}
		if f.Event != "" {
			hook += " (" + f.Event + ")"
		}
		fmt.Fprintf(w, "%s:%d: %s%s: %s\n", file, f.Line, level, hook, f.Message)
	}
	switch {
	case len(check.Unseen) > 0:
		fmt.Fprintf(w, "%s checked, but some files could not be read.\n", text.Count(check.Hooks, "hook"))
	case check.Hooks+len(check.Findings) == 0:
		fmt.Fprintf(w, "No hooks are declared for %s.\n", text.Clean(text.Tilde(dir, home)))
	default:
		fmt.Fprintf(w, "%s checked: %d dead, %s.\n", text.Count(check.Hooks, "hook"), check.Dead, text.Count(check.Count(verdict.LevelWarning), "warning"))
	}
}
