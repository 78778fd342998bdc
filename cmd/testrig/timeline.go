package testrig

import (
	"encoding/json"
	"strings"

	"interlock/model/activity"
)

// Timeline is `timeline --json`, with the warnings that it has printed.
func (h *Home) Timeline(args ...string) (entries []activity.Entry, warnings string) {
	h.T.Helper()
	for line := range strings.Lines(h.Run(append([]string{"timeline", "--json"}, args...)...)) {
		var e activity.Entry
		if json.Unmarshal([]byte(line), &e) != nil {
			warnings += line
			continue
		}
		entries = append(entries, e)
	}
	return entries, warnings
}
