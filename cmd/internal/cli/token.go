package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/token"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := parent("token", "List, clear and prepare approval tokens", a.tokenListCommand())
	cmd.Long = `An approval token left in a project's .claude/ is standing permission. Tokens are
changed in place, so this works where files can be neither created nor deleted.
DIR is a project or its .claude/. No command prints a token's secrets.`
	consume := &cobra.Command{
		Use: "consume FILE", Short: "Spend a token of your own kind; exit 0 for one caller only", Args: cobra.ExactArgs(1),
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			return a.actOnPaths(model.Action{Verb: model.TokenConsume}, args)
		}),
	}
	for _, acting := range []*cobra.Command{a.tokenClearCommand(), a.tokenInitCommand(), a.tokenSetCommand(), consume} {
		cmd.AddCommand(a.withHosts(actOn, acting))
	}
	return cmd
}

// resolvePaths makes paths absolute. For another host they must be so already.
// It refuses "", which is an unset variable sooner than this directory.
func (a *app) resolvePaths(paths []string) (err error) {
	if len(a.hosts) > 0 && slices.ContainsFunc(paths, func(p string) bool { return !filepath.IsAbs(p) }) {
		return usage("with --host a path must be absolute")
	}
	for i := 0; i < len(paths) && err == nil; i++ {
		if paths[i] == "" {
			return usage("a path is empty")
		}
		paths[i], err = filepath.Abs(paths[i])
	}
	return err
}

func (a *app) actOnPaths(action model.Action, paths []string) error {
	if err := a.resolvePaths(paths); err != nil {
		return err
	}
	action.Targets = targets(paths)
	return a.act(action)
}

func (a *app) tokenListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list [DIR]", Short: "List the state files of DIR, or of every session and configured folder", Args: cobra.MaximumNArgs(1),
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			if err := a.resolvePaths(args); err != nil {
				return err
			}
			return a.listTokens(args, asJSON)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "as JSON")
	return a.withHosts(listOf, cmd)
}

// tokenList is what `token list --json` prints.
type tokenList struct {
	Tokens   []model.Token       `json:"tokens"`
	Folders  []model.TokenFolder `json:"token_folders"`
	Problems []model.Problem     `json:"problems"`
}

// listTokens takes one project, or none.
func (a *app) listTokens(projects []string, asJSON bool) error {
	all, err := a.list(model.Action{Verb: model.ListTokens, Targets: targets(projects)})
	if err != nil {
		return err
	}
	if asJSON {
		merged := all.merged()
		return cmp.Or(writeJSON(a.out, tokenList{merged.Tokens, merged.TokenFolders, merged.Problems}, "  "), all.failure)
	}
	a.printEach(all, func(l hostListing) { printTokenList(a.out, l.Listing, projects) })
	return all.failure
}

func printTokenList(w io.Writer, l model.Listing, projects []string) {
	switch {
	case len(l.Tokens) > 0:
	case len(projects) == 0:
		fmt.Fprintln(w, "No state files in any session's project or in tokens.folders. `interlock token list DIR` looks elsewhere.")
	default:
		fmt.Fprintf(w, "No state files in %s.\n", text.Clean(token.Dir(projects[0])))
	}
	gap, byFolder := "", model.Snapshot{Tokens: l.Tokens}.TokensByFolder()
	for _, f := range l.TokenFolders {
		fmt.Fprintf(w, "%s%s: %s\n", gap, text.Tilde(f.Path, l.Home), f.Protection())
		printTokens(w, byFolder[f.Path], (*model.Token).Name)
		gap = "\n"
	}
	for _, p := range l.Problems {
		fmt.Fprintf(w, "\n! %s\n  %s\n", p.Message, p.Advice)
	}
}

func printTokens(w io.Writer, tokens []*model.Token, name func(*model.Token) string) {
	rows := [][]string{{"FILE", "STATE", "UNTIL", "DETAIL"}}
	for _, t := range tokens {
		rows = append(rows, []string{name(t), string(t.State), t.Expiry(), t.Detail()})
	}
	printTable(w, rows)
}

// printTokenStatus lists only the active ones. `token list` has the rest.
func printTokenStatus(w io.Writer, s model.Snapshot) {
	var active []*model.Token
	for i := range s.Tokens {
		if s.Tokens[i].Standing > 0 {
			active = append(active, &s.Tokens[i])
		}
	}
	if len(active) > 0 {
		fmt.Fprintln(w)
		printTokens(w, active, func(t *model.Token) string { return text.Tilde(t.Path, s.Home) })
	}
}

func (a *app) tokenClearCommand() *cobra.Command {
	action := model.Action{Verb: model.TokenClear}
	cmd := &cobra.Command{
		Use: "clear {FILE... | --expired [FILE|DIR]... | --all}", Short: "Overwrite tokens with their empty value",
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			switch {
			case action.All && len(args) > 0:
				return usage("give either --all or files, not both")
			case len(args) == 0 && !action.All && !action.Token.Expired:
				return usage("name the files to clear, or give --expired or --all")
			}
			return a.actOnPaths(action, args)
		}),
	}
	cmd.Flags().BoolVar(&action.Token.Expired, "expired", false, "only what has expired, and of approvals only those entries")
	cmd.Flags().BoolVar(&action.All, "all", false, "every active token of every session and configured folder")
	cmd.MarkFlagsMutuallyExclusive("expired", "all")
	return cmd
}

func (a *app) tokenInitCommand() *cobra.Command {
	action := model.Action{Verb: model.TokenInit}
	cmd := &cobra.Command{
		Use: "init DIR", Short: "Create the state files that DIR lacks, and have git ignore them", Args: cobra.ExactArgs(1),
		RunE: a.run(func(_ *cobra.Command, args []string) error { return a.actOnPaths(action, args) }),
	}
	cmd.Flags().BoolVar(&action.Token.Protect, "protect", false, "as root: then make .claude/ root's, with mode 1755")
	return cmd
}

func (a *app) tokenSetCommand() *cobra.Command {
	action := model.Action{Verb: model.TokenSet}
	cmd := &cobra.Command{
		Use: "set FILE --ttl D", Short: "Write a token of your own kind, from a JSON object on standard input", Args: cobra.ExactArgs(1),
		RunE: a.run(func(cmd *cobra.Command, args []string) (err error) {
			switch {
			case action.For <= 0:
				return usage("--ttl is needed and must be above zero, such as 5m")
			case term.IsTerminal(os.Stdin.Fd()):
				return usage("pipe the payload in, as a JSON object: {} will do")
			}
			action.Token.Payload, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), token.PayloadLimit+1))
			if err != nil {
				return fmt.Errorf("the payload cannot be read: %w", err)
			}
			return a.actOnPaths(action, args)
		}),
	}
	cmd.Flags().DurationVar(&action.For, "ttl", 0, "how long the token lasts, such as 5m")
	return cmd
}
