// Package transcript is the earlier name of sources/claude/transcript. New code
// uses that package.
package transcript

import "interlock/sources/claude/transcript"

// Source follows any number of sessions. The zero value is ready.
type Source struct{ transcript.Source }
