package cli

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/config"
	"interlock/model/core"
)

// The meanings of --host.
const (
	alsoShow = "also show this `HOST`, in place of the configured ones; \"local\" for none (repeatable)"
	actOn    = "act on this `HOST` instead of here; \"local\" is here (repeatable)"
	listOf   = "list those of this `HOST` instead of here; \"local\" is here (repeatable)"
)

func (a *app) withHosts(help string, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringArrayVar(&a.hosts, "host", nil, help)
	return cmd
}

// reach is which machines a command is about.
type reach struct {
	mode remote.Mode
	// configured says that without --host it takes the hosts of config.toml.
	configured bool
}

// open makes the core, with connections to the remote hosts under way. It lists
// the hosts to act on, "" being this one. done ends the connections.
func (a *app) open(opts core.Options, r reach) (local wire.Local, hosts []string, done func(), err error) {
	for _, name := range a.hosts {
		if err := config.CheckHost(name); err != nil {
			return local, nil, nil, usageError{err}
		}
	}
	place, err := a.place(true)
	if err != nil {
		return local, nil, nil, err
	}
	opts.Via = via(opts.Via)
	world, fleet := place.World(), &remote.Fleet{Mode: r.mode, ReadOnly: a.access.ReadOnly}
	connect := func() []string {
		cfg, _ := place.LoadConfig() // A mistake shows as a problem, or in the action's result.
		hosts := a.chooseHosts(cfg, r)
		fleet.Connect(slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return host == "" }), cfg.Remote)
		return hosts
	}
	world.Hosts, hosts = fleet, connect()
	if r.mode == remote.Live {
		world.Config = afterEachRead(world.Config, func() { connect() })
	}
	return place.OpenWorld(world, opts), hosts, fleet.Close, nil
}

// chooseHosts names each host once, "" being this one.
func (a *app) chooseHosts(cfg config.Config, r reach) (hosts []string) {
	names := a.hosts
	if len(names) == 0 {
		names = []string{config.Local}
		if r.configured {
			names = append(names, cfg.Hosts...)
		}
	}
	for _, name := range names {
		if host := hostNamed(name); config.CheckHost(name) == nil && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// hostNamed gives "" for this machine.
func hostNamed(name string) string {
	if name == config.Local {
		return ""
	}
	return name
}

type configReader = func(path string) (config.Config, error)

// afterEachRead has changed called when the config has been read again, which a live view does
// whenever the file changes. It waits a moment, since a file that is being saved may be empty.
func afterEachRead(read configReader, changed func()) configReader {
	const timeToSave = 300 * time.Millisecond
	timer := time.AfterFunc(time.Hour, changed)
	timer.Stop()
	return func(path string) (config.Config, error) {
		timer.Reset(timeToSave)
		return read(path)
	}
}

// look runs a command that takes no arguments, and only shows what the core sees.
func (a *app) look(r reach, show func(wire.Local) error) runFunc {
	return a.run(func(*cobra.Command, []string) error {
		local, _, done, err := a.open(core.Options{Via: model.ViaCLI}, r)
		if err != nil {
			return err
		}
		defer done()
		return show(local)
	})
}

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use: remote.ServeCommand + " MODE", Short: "The other end of --host", Hidden: true,
		ValidArgs: []string{string(remote.ActOnly), string(remote.Once), string(remote.Live)},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			place, err := a.place(true)
			if err != nil {
				return err
			}
			world := place.World()
			world.Caller = core.Caller{} // sshd is nobody's session
			local := place.OpenWorld(world, core.Options{Via: model.ViaSSH, LogLines: consoleLogLines})
			_ = local.KeepGate(model.RoleConsole) // A host that is read-only is only watched.
			// A lost link must not kill an action half-way.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			ctx, stop := a.untilSignal()
			defer stop()
			remote.Serve(ctx, local, remote.Mode(args[0]), os.Stdin, a.out)
			return nil
		}),
	}
}
