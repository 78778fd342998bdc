package procs

import (
	"errors"
	"time"
)

var errNeedsC = errors.New("macOS tells that only through a C library")

func startTime(string) time.Time                   { return time.Time{} }
func openFiles(int) []string                       { return nil }
func lockedFiles(int, string) []string             { return nil }
func lockHolders([]string) (map[string]int, error) { return nil, errNeedsC }
func listeners(int) (map[int]string, error)        { return nil, errNeedsC }
