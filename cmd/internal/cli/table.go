package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// printTable lines columns up by their width on screen; text/tabwriter would
// count a wide character as one. An empty cell shows as "-".
func printTable(w io.Writer, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell), 1)
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			cell = cmp.Or(cell, "-")
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}
