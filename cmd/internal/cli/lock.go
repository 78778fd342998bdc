package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/lock"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/sources/clock"
	"interlock/statefiles/locks"
)

func (a *app) lockCommand() *cobra.Command {
	return takesCommand(&cobra.Command{
		Use:   "lock -- LOCKER...",
		Short: "Close the gate, and then lock the screen",
		Long: `Close the capture gate, wait up to 1.5 s for recorders to end, and run LOCKER. So
a gated recorder that stops in that time never sees the lock screen. Use it in key
bindings and in swayidle.

It returns when LOCKER's own process does, with its status. The gate stays closed
until that and all that it has forked have ended well. After a failure or a crash it
stays closed until you lock and unlock again, or run "interlock capture resume".

Whatever is wrong with interlock's files or its keeper, LOCKER is run, within 4 s.`,
		Example: `  interlock lock -- i3lock
  swayidle -w before-sleep 'interlock lock -- swaylock -f'`,
		RunE: a.run(func(_ *cobra.Command, argv []string) error {
			err := a.access.Write("record a lock", func() error { return exit(lock.Run(argv)) })
			if errors.Is(err, core.ErrReadOnly) {
				a.warn("--read-only leaves the gate to its sensors")
				return exit(lock.Become(argv))
			}
			return err
		}),
	})
}

// closeGateForLock is a lock.CloseGate for the user's own gate.
func closeGateForLock(recorded func(end func(well bool))) error {
	// recordersPatience is a little more than an unknown recorder has before it is killed.
	const recordersPatience = 1500 * time.Millisecond
	began := time.Now()
	place, err := wire.Find(wire.Getenv)
	if err != nil {
		return err
	}
	place.ClaimStateDir()
	end, err := place.Locks().Begin(clock.Uptime())
	if err != nil {
		return err
	}
	keeper := place.KeeperClient()
	recorded(func(well bool) {
		state := locks.Failed
		if well {
			state = locks.Clean
		}
		end(state, clock.Uptime())
		keeper.Status() // Any question has the keeper ask its sensors.
	})
	if status := keeper.Status(); status.Open && status.Keeper.State == model.KeeperRunning {
		return fmt.Errorf("the keeper (pid %d) is an older interlock, and has left the gate open", status.Keeper.PID)
	}
	for place.Runs().Capturing() {
		if time.Since(began) > recordersPatience {
			return errors.New("a recorder has been told to stop, and has not ended yet")
		}
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}
