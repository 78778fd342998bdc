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
	"interlock/model"
	"interlock/model/core"
	"interlock/model/gate"
	"interlock/model/guard"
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
		fmt.Fprintln(out, summary(all))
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

// summary holds no foreign text, which tmux would expand.
func summary(s model.Snapshot) string {
	t := s.Totals()
	parts := []string{fmt.Sprint(t.Armed, " armed")}
	add := func(n int, words string) {
		if n > 0 {
			parts = append(parts, words)
		}
	}
	add(t.Exposed, fmt.Sprint(t.Exposed, " open to pushes"))
	add(t.Halted, fmt.Sprint(t.Halted, " halted"))
	add(t.Halting, fmt.Sprint(t.Halting, " halting"))
	add(s.ActiveTokens(), text.Count(s.ActiveTokens(), "active token"))
	add(t.Waiting, fmt.Sprint(t.Waiting, " waiting"))
	add(t.Stale, fmt.Sprint(t.Stale, " stale"))
	switch c := &s.Capture; {
	case c.Open:
		parts = append(parts, "capture open")
	case c.Blocked(gate.Lockdown):
		parts = append(parts, "LOCKDOWN")
	case len(c.Holds)+len(c.Recorders) > 0 || c.Blocked(gate.Locked) || c.Blocked(gate.IdlePause):
		parts = append(parts, "capture paused")
	}
	add(len(s.Capture.NotGated), "NOT GATED")
	add(len(s.Problems), "! "+text.Count(len(s.Problems), "problem"))
	return strings.Join(parts, ", ")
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
	fmt.Fprintf(w, "%s: %s\n%s; %s attached\n\n", s.Host, summary(s), recorder.News(s.Capture), text.Count(len(s.Capture.Recorders), "recorder"))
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
	for _, session := range s.Sessions {
		consent := string(session.Consent)
		if session.Stale {
			consent += ", stale"
		}
		if session.ArmedBy != "" {
			consent += " by " + session.Armer()
		}
		if !session.Ended() {
			rows = append(rows, []string{
				session.Name, session.ID, text.Tilde(session.Cwd, s.Home), consent, string(session.Owner), stateWord(&session), pushesWord(&session), session.Agent,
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
	if ended := s.Totals().Ended; ended > 0 {
		fmt.Fprintf(w, "%d ended; `interlock reap` removes what they left.\n", ended)
	}
}

func stateWord(s *model.Session) string {
	if s.Halt == guard.Pending {
		return "halting"
	}
	word := cmp.Or(string(s.Halt), s.Status)
	switch {
	case word == "" && s.Unknown != "":
		word = "unknown"
	case s.MayWait && s.Halt == "":
		word += " or waiting"
	case s.Waiting() && s.Tool != "" && s.Halt == "":
		word += " to use " + s.Tool
	}
	if s.APIError && s.Lives {
		word = strings.TrimPrefix(word+", stopped on an API error", ", ")
	}
	if s.Detached {
		word += ", terminal gone"
	}
	if s.SkipsApprovals {
		word += ", never asks"
	}
	return word
}

func (a *app) watchCommand() *cobra.Command {
	return a.withHosts(alsoShow, &cobra.Command{
		Use: "watch", Short: "Print one JSON snapshot a line, now and on each change", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			local, _, done, err := a.open(core.Options{Via: model.ViaCLI}, reach{remote.Live, true})
			if err != nil {
				return err
			}
			defer done()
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
