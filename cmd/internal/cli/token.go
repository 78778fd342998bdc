package cli

import (
	"io"

	"github.com/spf13/cobra"

	"interlock/model"
)

func (a *app) tokenCommand() *cobra.Command { return &cobra.Command{Use: "token"} }

func printTokenStatus(io.Writer, model.Snapshot) {}
