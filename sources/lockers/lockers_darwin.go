package lockers

// On macOS the gate stays closed, so a locker is only looked for.

type (
	exitWatch  struct{}
	sight      struct{}
	startWatch struct{}
)

func kernelTellsExits() bool                          { return false }
func watchExit(int, func()) (w *exitWatch, runs bool) { return nil, true }
func (*exitWatch) outcome() outcome                   { return unknowable }
func (*exitWatch) close()                             {}

func (*sight) isBlind(func(string) string) bool { return false }

func (*startWatch) watch([]string, func(string) string, bool, func()) {}
func (*startWatch) isRecent() bool                                    { return false }
func (*startWatch) close()                                            {}
