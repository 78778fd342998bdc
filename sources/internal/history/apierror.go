package history

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"interlock/model/activity"
	"interlock/model/text"
)

var leadingStatus = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:.{0,60}?status:? )?([45]\d\d)\b:? ?`) })

// APIError finds the status and the first line in an agent's report of a failed request.
// Agents wrap the server's own answer, which is JSON, in up to two layers of theirs. status
// is 0 unless the agent has recorded it apart.
func APIError(status int, report string) activity.APIError {
	const longest = 300
	for range 3 {
		report = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(report, "[API Error:"), "API Error:"))
		if found := leadingStatus().FindStringSubmatch(report); found != nil {
			named, _ := strconv.Atoi(found[1])
			status, report = cmp.Or(status, named), report[len(found[0]):]
		}
		_, answer, _ := strings.Cut(report, "{")
		inner := gjson.Get("{"+answer, "error")
		if inner.Get("message").Str == "" {
			break
		}
		status, report = cmp.Or(status, int(inner.Get("code").Int())), inner.Get("message").Str
	}
	firstLine, _, _ := strings.Cut(report, "\n")
	if !strings.Contains(firstLine, "[") {
		firstLine = strings.TrimSuffix(firstLine, "]")
	}
	return activity.APIError{Status: status, Message: strings.Clone(text.Cut(text.WithoutSecrets(firstLine), longest))}
}
