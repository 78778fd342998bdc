package config

import (
	"fmt"
	"slices"
)

// The values of Config.AlertOn.
const (
	alertOnProblem = "problem"
	alertOnWaiting = "waiting"
	alertOnDone    = "done"
)

// AlertsOnProblems reports whether a new problem is worth an alert. It is while alert_on
// is unset or has a mistake, so that a misspelling cannot silence its own report.
func (c Config) AlertsOnProblems() bool {
	return c.AlertOn == nil || slices.Contains(c.AlertOn, alertOnProblem) || len(c.checkAlertOn()) > 0
}

// AlertsOnWaiting reports whether a session that needs the user is worth an alert.
func (c Config) AlertsOnWaiting() bool { return slices.Contains(c.AlertOn, alertOnWaiting) }

// AlertsOnDone reports whether a session that has finished its turn is worth an alert.
func (c Config) AlertsOnDone() bool { return slices.Contains(c.AlertOn, alertOnDone) }

func (c Config) checkAlertOn() (faults []Fault) {
	for _, value := range c.AlertOn {
		if value != alertOnProblem && value != alertOnWaiting && value != alertOnDone {
			faults = append(faults, Fault{"alert_on", fmt.Sprintf("it may list %q, %q and %q, but not %q", alertOnProblem, alertOnWaiting, alertOnDone, value)})
		}
	}
	return faults
}
