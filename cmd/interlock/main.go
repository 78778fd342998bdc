// Command interlock is a console for people who run many coding agents.
package main

import (
	"os"

	"interlock/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
