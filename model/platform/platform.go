// Package platform says which system interlock runs on, so that code for macOS builds everywhere.
package platform

import "runtime"

// IsMacOS is changed only by the stand-in with which the tests run that code on Linux.
var IsMacOS = runtime.GOOS == "darwin"
