package cli

import (
	"fmt"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"

	"interlock/model/text"
)

func (a *app) configCommand() *cobra.Command {
	return &cobra.Command{
		Use: "config", Short: "Print the effective settings; exit 1 if config.toml is invalid", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			local, err := a.local()
			if err != nil {
				return err
			}
			cfg, err := local.LoadConfig()
			if err != nil {
				return err
			}
			fmt.Fprintf(a.out, "# Config: %s\n# State:  %s\n\n", text.Clean(local.ConfigFile()), text.Clean(local.StateDir))
			enc := toml.NewEncoder(a.out)
			enc.Indent = ""
			return enc.Encode(cfg)
		}),
	}
}
