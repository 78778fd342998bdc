package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/verdict"
)

// HookCheck is what the declarations for one directory show, with no session.
type HookCheck struct {
	// Findings are in the order of their files and lines.
	Findings []verdict.Finding
	// Hooks is how many were checked, and Dead how many of them can never run.
	Hooks, Dead int
	// Unseen are the files that could not be read, and so may hide more.
	Unseen []model.Problem
}

// CheckHooks checks the hooks that a new session in dir would have. It runs none.
func (c *Core) CheckHooks(dir string) HookCheck {
	r := c.newReader()
	return gather(r, func() HookCheck {
		check, scope, counted := HookCheck{Findings: []verdict.Finding{}}, r.newScope(), map[string]bool{}
		for _, declarations := range r.projectHooks(scope, dir) {
			for _, row := range r.unstartedRows(declarations, dir) {
				check.add(row.Findings...)
				if row.Disabled {
					off := verdict.LevelWarning.Because("turned-off", "%s", row.Reason)
					off.File, off.Line, off.Hook, off.Event = row.File, row.Line, row.Name, row.Event
					check.add(off)
				}
				if row.Verdict == verdict.Dead && !counted[row.ID] {
					check.Dead++
				}
				counted[row.ID] = true
			}
			check.addFileFaults(declarations.Faults)
		}
		check.Hooks = len(counted)
		check.Unseen = slices.DeleteFunc(r.withOverdue(scope.problems), func(p model.Problem) bool {
			return slices.ContainsFunc(check.Findings, func(f verdict.Finding) bool {
				return f.Code == verdict.CodeFileIgnored && p.ID == model.BadHookSettings.Code+":"+f.File
			})
		})
		slices.SortStableFunc(check.Findings, func(a, b verdict.Finding) int {
			return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
		})
		check.mergeMissing(dir)
		return check
	})
}

// Count is the number of findings of that level.
func (check *HookCheck) Count(level verdict.Level) (n int) {
	for _, f := range check.Findings {
		if f.Severity == level {
			n++
		}
	}
	return n
}

func (check *HookCheck) add(findings ...verdict.Finding) {
	for _, f := range findings {
		if !slices.Contains(check.Findings, f) { // Profiles share a project's files.
			check.Findings = append(check.Findings, f)
		}
	}
}

// mergeMissing makes one warning of all those on one missing program, which names their places.
func (check *HookCheck) mergeMissing(dir string) {
	var merged []verdict.Finding
	firstOf, others := map[string]int{}, map[int][]string{}
	for _, f := range check.Findings {
		isMissing := f.Missing != "" && f.Severity == verdict.LevelWarning
		if first, found := firstOf[f.Missing]; found && isMissing {
			if f.File != merged[first].File || f.Line != merged[first].Line {
				others[first] = append(others[first], fmt.Sprint(strings.TrimPrefix(f.File, dir+"/"), ":", f.Line))
			}
			continue
		}
		if isMissing {
			firstOf[f.Missing] = len(merged)
		}
		merged = append(merged, f)
	}
	for first, places := range others {
		merged[first].Message += "; it is also needed at " + text.List(slices.Compact(places))
	}
	check.Findings = append(check.Findings[:0], merged...)
}

// addFileFaults adds those that no hook has shown already.
func (check *HookCheck) addFileFaults(faults []verdict.Finding) {
	for _, fault := range cleanFindings(faults) {
		if !slices.ContainsFunc(check.Findings, func(f verdict.Finding) bool { return f.File == fault.File && f.Message == fault.Message }) {
			check.add(fault)
		}
	}
}

func cleanFindings(findings []verdict.Finding) (cleaned []verdict.Finding) {
	for _, f := range findings {
		f.File, f.Hook, f.Event, f.Message = text.Clean(f.File), text.Clean(f.Hook), text.Cut(f.Event, 64), text.Clean(text.WithoutSecrets(f.Message))
		cleaned = append(cleaned, f)
	}
	return cleaned
}
