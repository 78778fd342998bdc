package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/doctor"
	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/wire"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.withHosts(alsoShow, &cobra.Command{
		Use: "doctor", Short: "Check the installation, and say how to mend each fault", Args: cobra.NoArgs,
		RunE: a.look(reach{remote.Once, true}, func(local wire.Local) error {
			status := exitYes
			for _, f := range doctor.Examine(local) {
				fmt.Fprintf(a.out, "%-4s  %-8s  %s\n", f.Grade, f.Topic, f.Text)
				if f.Mend != "" {
					fmt.Fprintf(a.out, "%16s%s\n", "", f.Mend)
				}
				if f.Grade == doctor.Fail {
					status = exitNo
				}
			}
			return exit(status)
		}),
	})
}
