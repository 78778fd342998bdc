// Package clipboard takes the place of the library that Bubbles' text input imports.
// That one searches every folder of PATH for clipboard tools when the program starts,
// so each hook would pay for it, and would hang beside a dead mount on PATH. The console
// takes pasted text from the terminal, and has no use for those tools.
package clipboard

import "errors"

// ReadAll always fails.
func ReadAll() (string, error) { return "", errors.ErrUnsupported }
