package file

import (
	"cmp"
	"fmt"
	"os"
)

// RuntimeDir is the folder of the user's sockets. An ssh login may lack the variable,
// and then it is where systemd puts it.
func RuntimeDir(getenv func(string) string) string {
	return cmp.Or(getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
}
