// Command asmacos is interlock with its code for macOS, on a stand-in for that kernel.
package main

import (
	"os"

	"interlock/cmd/internal/cli"
	"interlock/cmd/testrig/xnu"
	"interlock/model/platform"
	"interlock/sources/procs"
)

func main() {
	platform.IsMacOS = true
	procs.UseKernel(xnu.Kernel{Fault: xnu.Fault(os.Getenv("XNU_FAULT"))})
	os.Exit(cli.Main(os.Args[1:]))
}
