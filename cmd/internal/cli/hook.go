package cli

import (
	"io"

	"github.com/spf13/cobra"

	"interlock/model"
)

func (a *app) hookCommand() *cobra.Command { return &cobra.Command{Use: "hook"} }

func printHookStatus(io.Writer, model.Snapshot) {}
