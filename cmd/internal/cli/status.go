package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/recorder"
	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/text"
)

type statusFlags struct{ json, line, prometheus, check bool }

func (a *app) statusCommand() *cobra.Command {
	var flags statusFlags
	cmd := a.withHosts(alsoShow, &cobra.Command{
		Use: "status", Short: "Print the state once", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error { return a.status(flags) }),
	})
	cmd.Flags().BoolVar(&flags.json, "json", false, "as JSON")
	cmd.Flags().BoolVar(&flags.line, "line", false, "as one line, for a tmux status bar")
	cmd.Flags().BoolVar(&flags.prometheus, "prometheus", false, "as metrics, for node_exporter's textfile collector")
	cmd.Flags().BoolVar(&flags.check, "check", false, "exit 1 if anything needs attention")
	cmd.MarkFlagsMutuallyExclusive("json", "line", "prometheus")
	return cmd
}

func (a *app) status(flags statusFlags) error {
	local, _, done, err := a.open(core.Options{Via: model.ViaCLI}, reach{remote.Once, true})
	if err != nil {
		return err
	}
	defer done()
	s, out := local.Snapshot(), bufio.NewWriter(a.out)
	all := s.Merged()
	switch {
	case flags.json:
		err = writeJSON(out, all, "  ")
	case flags.line:
		fmt.Fprintln(out, all.Line())
	case flags.prometheus:
		printPrometheus(out, s)
	default:
		printStatus(out, s)
	}
	err = cmp.Or(err, out.Flush())
	if err == nil && flags.check && len(all.Problems) > 0 {
		return exit(exitNo)
	}
	return err
}

func writeJSON[T any](w io.Writer, value T, indent string) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	return enc.Encode(value)
}

func printStatus(w io.Writer, s model.Snapshot) {
	if s.Demo {
		s.Host = "DEMO"
	}
	printHost(w, s)
	for _, h := range s.Hosts {
		fmt.Fprintln(w)
		if h.State != model.Connected {
			fmt.Fprintf(w, "%s: unreachable since %s\n", h.Name, h.Since.Local().Format(time.DateTime))
			continue
		}
		there := *h.Last
		there.Host = h.Name
		printHost(w, there)
	}
}

func printHost(w io.Writer, s model.Snapshot) {
	fmt.Fprintf(w, "%s: %s\n", s.Host, s.Line())
	// Whoever uses capture has a keeper, a recorder or a hold.
	if c := &s.Capture; !c.Unused() && (c.Keeper.State != model.KeeperNone || len(c.Holds)+len(c.Recorders)+len(c.NotGated) > 0) {
		fmt.Fprintf(w, "%s; %s attached\n", recorder.News(s.Capture), text.Count(len(s.Capture.Recorders), "recorder"))
	}
	fmt.Fprintln(w)
	printSessions(w, s)
	printHookStatus(w, s)
	printTokenStatus(w, s)
	for _, p := range s.Problems {
		fmt.Fprintf(w, "\n! %s\n  %s\n  id: %s\n", p.Message, p.Advice, p.ID)
	}
	for _, p := range s.Acked {
		fmt.Fprintf(w, "\nacked: %s\n", p.Message)
	}
}

func printSessions(w io.Writer, s model.Snapshot) {
	rows := [][]string{{"SESSION", "ID", "PROJECT", "CONSENT", "OWNER", "STATE", "PUSHES", "AGENT"}}
	byNeed := func(a, b model.Session) int { return model.CompareNeed(&a, &b) }
	for _, session := range slices.SortedStableFunc(slices.Values(s.Sessions), byNeed) {
		consent := string(session.Consent)
		if session.Stale {
			consent += ", stale"
		}
		if session.ArmedBy != "" && !session.Armed {
			consent += ", allowed"
		}
		if session.ArmedBy != "" {
			consent += " by " + session.Armer()
		}
		if !session.Ended() {
			rows = append(rows, []string{
				session.Name, session.ID, text.Tilde(session.Cwd, s.Home), consent, string(session.OwnerState()),
				stateWords(&session), session.PushPhraseByRoute(s.Problems).At(time.Now()).Words, session.Agent,
			})
		}
	}
	if len(rows) > 1 {
		printTable(w, rows)
	} else {
		fmt.Fprintln(w, "No agent sessions are running. Looked in:")
		for _, dir := range s.Searched {
			fmt.Fprintln(w, "  "+text.Tilde(dir, s.Home))
		}
	}
	for _, note := range model.OpenRoutes(slices.DeleteFunc(slices.Clone(s.Sessions), func(s model.Session) bool { return !s.Exposed() })) {
		fmt.Fprintln(w, note)
	}
	for i := range s.Sessions {
		printHeld(w, &s.Sessions[i])
		if left := s.LeftoversOf(&s.Sessions[i]); len(left) > 0 {
			fmt.Fprintf(w, "Left running by %s: %s. `interlock reap --processes` ends leftovers.\n", cmp.Or(s.Sessions[i].LeftBy, s.Sessions[i].Name), model.NameProcesses(left))
		}
	}
	if ended := s.Totals().Ended; ended > 0 {
		fmt.Fprintf(w, "%d ended; `interlock reap` removes what they left.\n", ended)
	}
}

// printHeld names no command, which only the console and a timeline show.
func printHeld(w io.Writer, s *model.Session) {
	if s.HaltReason != "" {
		fmt.Fprintf(w, "%s is halted, because %s. `interlock resume` lets it go on.\n", s.Name, model.LimitWords(s.HaltReason))
	}
	for _, call := range s.HeldCalls() {
		if call.ID == "" {
			fmt.Fprintf(w, "A call of %s waits, but %s.\n", s.Name, model.WhyUndescribed)
		} else {
			fmt.Fprintf(w, "The %s call %s of %s waits for `interlock step`, `deny` or `resume`.\n", call.Tool, call.ID, s.Name)
		}
	}
}

func stateWords(s *model.Session) string {
	var words []string
	for _, p := range append(s.State(), s.Unasked()) {
		if p.Words != "" {
			words = append(words, p.Words)
		}
	}
	return strings.Join(words, ", ")
}

func (a *app) watchCommand() *cobra.Command {
	return a.withHosts(alsoShow, &cobra.Command{
		Use: "watch", Short: "Print one JSON snapshot a line, now and on each change", Args: cobra.NoArgs,
		RunE: a.look(reach{remote.Live, true}, func(local wire.Local) (err error) {
			ctx, stop := a.untilSignal()
			defer stop()
			var last bytes.Buffer
			local.Watch(ctx, func(s model.Snapshot) {
				// A remote host's snapshot also changes with its log, which is not printed.
				var line bytes.Buffer
				err = cmp.Or(err, writeJSON(&line, s.Merged(), ""))
				if err == nil && !bytes.Equal(line.Bytes(), last.Bytes()) {
					last = line
					_, err = a.out.Write(line.Bytes())
				}
				if err != nil {
					stop()
				}
			})
			if errors.Is(err, errNobodyReads) {
				return nil // A signal has ended it, as it would have with a reader.
			}
			return err
		}),
	})
}
