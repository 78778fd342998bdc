package procs

import (
	"errors"
	"time"
)

var errNeedsC = errors.New("macOS tells that only through a C library")

func startTime(string) time.Time                              { return time.Time{} }
func openFiles(int) []string                                  { return nil }
func lockedFiles(int, string) []string                        { return nil }
func removedFiles(int, string) map[string]time.Time           { return nil }
func lockHolders([]string) (map[string]int, error)            { return nil, errNeedsC }
func listeningSockets(int, ...string) (map[string]int, error) { return nil, errNeedsC }
func namespace(int, string) string                            { return "" }
func sharesPIDs(int) bool                                     { return true }
