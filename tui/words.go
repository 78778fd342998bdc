package tui

import (
	"strings"
)

// plainWords puts a sentence of the core's into words that need no glossary. It is
// for the lines that have no room to define a term. Details keep the term itself,
// since the command line and the manual use it.
var plainWords = strings.NewReplacer(
	"pad still calls it armed", "it still looks armed to other tools",
	"pad knows nothing of the lockdown, and calls it armed", "it still looks armed to other tools, despite the lockdown",
	"pad does not accept its disarm file, and auto_arm is on", "it still looks armed to other tools, which do not accept its disarm file",
	"pad may arm it through", "other tools may arm it through",
	"pad's record", "the record",
	"to disarm new sessions for pad", "to disarm new sessions",
	"no keeper runs", "no interlock process runs",
	"no keeper watches", "no interlock process watches",
	"but no keeper", "but no interlock process",
	"no keeper", "nothing watches the screen lock",
	"new-keeper", "a new watcher",
	"no-keeper", "no watcher",
	"the keeper", "the lock watcher",
	"this keeper", "this lock watcher",
	"the gate's", "capture's",
	"the gate", "capture",
	"gate state", "capture state",
	"ended the lock latch", "took the screen to be unlocked",
	"lock latched", "no unlock was seen",
	"the verdict that it owes", "the report that is expected of it",
	"no verdict", "no report",
	"a verdict", "a report",
	"nothing to reap", "nothing to clean up",
	"nothing was reaped", "nothing was cleaned up",
	"reaped ", "cleaned up after ",
).Replace
