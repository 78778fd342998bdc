package cli

import (
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"
)

func (a *app) logCommand() *cobra.Command {
	var lines int
	var asJSON bool
	cmd := &cobra.Command{
		Use: "log", Short: "Print the audit log, oldest first", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			switch {
			case lines < 0:
				return usage("--lines must not be negative")
			case lines == 0:
				lines = math.MaxInt
			}
			return a.printLog(lines, asJSON)
		}),
	}
	cmd.Flags().IntVarP(&lines, "lines", "n", 100, "how many of the latest entries; 0 for all")
	cmd.Flags().BoolVar(&asJSON, "json", false, "as JSON lines")
	return cmd
}

func (a *app) printLog(lines int, asJSON bool) error {
	local, err := a.local()
	if err != nil {
		return err
	}
	entries, err := local.Log(lines)
	switch {
	case err != nil:
		return fmt.Errorf("the audit log cannot be read: %w", err)
	case asJSON:
		for _, e := range entries {
			if err := writeJSON(a.out, e, ""); err != nil {
				return err
			}
		}
	case len(entries) == 0:
		fmt.Fprintln(a.out, "The audit log is empty.")
	default:
		rows := [][]string{{"TIME", "ACTION", "TARGET", "NAME", "BY", "OUTCOME", "CODE"}}
		for _, e := range entries {
			rows = append(rows, []string{
				e.Time.Local().Format(time.DateTime), string(e.Action), e.Target, e.Name, e.Actor(), string(e.Outcome), e.Code,
			})
		}
		printTable(a.out, rows)
	}
	return nil
}
