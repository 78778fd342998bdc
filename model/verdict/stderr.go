package verdict

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"interlock/model/text"
)

// How much is kept of the end of a failed run's stderr.
const stderrLines, stderrLineLimit = 12, 160

// stderrPatterns are compiled on first use, which spares every other command that time.
var stderrPatterns = sync.OnceValue(func() (p struct{ exception, trouble, crash, toolFault, shellFault *regexp.Regexp }) {
	p.exception = regexp.MustCompile(`^([\w.]*(Error|Exception)( \[\w+\])?:|panic: |(?i:fatal|error)\b)`)
	p.trouble = regexp.MustCompile(`(?i)error|not found|no such|denied|failed|cannot|can't|unexpected|unbound`)
	// Whoever prints one of these exits 2 without having decided anything.
	p.crash = regexp.MustCompile(`(?m)^(\S*python[\w.]*: can't open file |error: Failed to spawn: |jq: error: Could not open |jq: Unknown option` +
		`|goroutine \d+ \[running\]:|usage: (?s:.*)\n\S+: error: |Run .interlock [a-z ]*--help. for usage|The guard of interlock has crashed)`)
	// These programs exit 2 on an error, and a script that ends with their complaint has only passed that on.
	p.toolFault = regexp.MustCompile(`(?:^|\n)(?:(?:\S*/)?(?:[ef]?grep|rg|ls|sed|[gm]?awk|diff|cmp|sort|tar|expr|jq): .*` +
		`(?i:no such file|permission denied|(is|not) a directory|unmatched|invalid (regular|range|back)|trailing backslash|syntax error).*|Try '\S+ --help' for more.*)\s*$`)
	// A shell's complaint begins with the name of the script that it was reading.
	p.shellFault = regexp.MustCompile(`(?m)^([^:\n]+): (?:-c: |eval: )?(?:line )?\d+: (?:[\w.]+: )?` +
		`(?i:syntax error|unexpected EOF|cannot open|can't open|cannot create|can't cd|bad substitution|illegal (option|number)|\S+: parameter not set|parameter not set)`)
	return p
})

// Fail notes what a run printed on stderr, if it did not exit 0. command is the
// hook's own, by which its crash is told from a complaint about another file.
func (r *Run) Fail(command, stderr string) {
	stderr = stderr[max(len(stderr)-Examined, 0):]
	var lines []string
	for line := range strings.Lines(stderr) {
		line = strings.TrimRight(line, " \t\r\n")
		if line != "" && !last(line).Given() {
			lines = append(lines, line)
		}
	}
	r.Accident = r.Exit == 2 && isAccident(command, stderr)
	isRefusal := r.Exit == 2 && !r.Accident
	r.Complaint = keep(text.WithoutSecrets(strings.TrimSpace(lineThatMatters(lines, isRefusal))), ReasonLimit)
	r.Stderr = CleanStderr(strings.Join(lines[max(len(lines)-stderrLines, 0):], "\n"))
}

// CleanStderr bounds and cleans each line of the end of a stream.
func CleanStderr(stderr string) string {
	lines := strings.Split(stderr, "\n")
	lines = lines[max(len(lines)-stderrLines, 0):]
	for i, line := range lines {
		lines[i] = keep(text.WithoutSecrets(line), stderrLineLimit)
	}
	return strings.Join(lines, "\n")
}

func isAccident(command, stderr string) bool {
	patterns := stderrPatterns()
	return patterns.crash.MatchString(stderr) || patterns.toolFault.MatchString(stderr) || slices.ContainsFunc(patterns.shellFault.FindAllStringSubmatch(stderr, -1), func(match []string) bool {
		speaker := path.Base(match[1])
		return speaker == "sh" || speaker == "bash" || slices.ContainsFunc(Split(command), func(word string) bool { return path.Base(word) == speaker })
	})
}

// lineThatMatters is the exception that ends a Python traceback, else the first line
// that names an error. A refusal leads with its reason, and a failure ends with it.
func lineThatMatters(lines []string, isRefusal bool) string {
	if len(lines) == 0 {
		return ""
	}
	isIndented := func(line string) bool { return line[0] == ' ' || line[0] == '\t' }
	for i, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "Traceback (most recent call last)") {
			if at := slices.IndexFunc(lines[i+1:], func(line string) bool { return !isIndented(line) }); at >= 0 {
				return lines[i+1+at]
			}
		}
	}
	if isRefusal {
		return lines[0]
	}
	for _, pattern := range []*regexp.Regexp{stderrPatterns().exception, stderrPatterns().trouble} {
		if at := slices.IndexFunc(lines, func(line string) bool { return !isIndented(line) && pattern.MatchString(line) }); at >= 0 {
			return lines[at]
		}
	}
	return lines[len(lines)-1]
}
