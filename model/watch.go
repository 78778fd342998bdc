package model

// Watchlist is the evidence behind a snapshot, which holds while none of it changes.
type Watchlist struct {
	Files   []string // need not exist
	Folders []string // each with everything directly in it; need not exist
	PIDs    []int
}

// Changes is what happened to a Watchlist.
type Changes struct {
	// Paths are files that changed, and folders whose list of names did.
	Paths []string
	// Folders may have changed in every file.
	Folders []string
	Exited  []int
	// Lost is set when events were dropped, so anything may have changed.
	Lost bool
	// Woken is set when something that is on no Watchlist has asked for another look.
	Woken bool
}
