package procs

import (
	"slices"
	"testing"
)

func TestMacOSArgumentsAreTakenApart(t *testing.T) {
	raw := []byte("\x02\x00\x00\x00/usr/local/bin/vendor\x00\x00\x00vendor\x00agents\x00PWD=/Users/a\x00HOME=/h\x00")
	args, environment := splitProcArgs(raw)
	if !slices.Equal(splitAtNUL(args), []string{"vendor", "agents"}) || !slices.Equal(splitAtNUL(environment), []string{"PWD=/Users/a", "HOME=/h"}) {
		t.Errorf("got %q and %q", args, environment)
	}
	for length := range raw {
		if args, environment := splitProcArgs(raw[:length]); len(args)+len(environment) > length {
			t.Errorf("%d bytes gave %q and %q", length, args, environment)
		}
	}
}
