package guardhook

import "os"

// signalRemovals gives no channel on macOS, so the files are watched in the usual way.
func signalRemovals(...string) (removed chan os.Signal, stop func()) { return nil, func() {} }
