package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"interlock/model/crash"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"interlock/cmd/internal/alert"
	"interlock/cmd/internal/keeper"
	"interlock/cmd/internal/recorder"
	"interlock/cmd/internal/wire"
	"interlock/model"
)

// keeping opens the core for a command that may keep the gate, which writes.
func (a *app) keeping() (local wire.Local, err error) {
	err = a.access.Write("keep the gate", func() error {
		local, err = a.local()
		return err
	})
	return local, err
}

func (a *app) recordCommand() *cobra.Command {
	r := &recorder.Recorder{Say: a.warn}
	var stopSignal string
	cmd := takesCommand(&cobra.Command{
		Use:   "run [flags] -- CMD...",
		Short: "Run a recorder only while the gate is open",
		Long: `Run a recorder only while the gate is open. {} is a new file in DIR at each start.

When the gate closes, CMD and all that it has started get SIGTERM, and SIGKILL a
second later. ffmpeg, wf-recorder and wl-screenrec stop grabbing at once, so they get
the signal that they need and 30 s to finish their file. Give any other recorder a
longer --grace only if it too stops grabbing at its signal.

With --every, CMD takes one frame into the private file {}. Each --then stage is a
shell command that works on it, and may add files beside it. They reach DIR only
if the gate stayed open throughout.`,
		Example: `  interlock capture run --out ~/rec -- ffmpeg -f x11grab -i :0 {}
  interlock capture run --stop-signal INT --grace 10s -- my-recorder {}
  interlock capture run --every 15s --out ~/shots -- import -window root {}`,
		RunE: a.run(func(cmd *cobra.Command, argv []string) (err error) {
			r.Argv, r.Ext = argv, strings.TrimPrefix(r.Ext, ".")
			r.StopSignal, err = parseStopSignal(stopSignal)
			if err := cmp.Or(err, positive(cmd, "every", r.Every), positive(cmd, "grace", r.Grace), checkRecorder(r), runnable(argv[0])); err != nil {
				return err
			}
			if r.Ext == "" {
				r.Ext = map[bool]string{false: "mkv", true: "png"}[r.Every > 0]
			}
			r.Out, err = filepath.Abs(r.Out)
			if err != nil {
				return err
			}
			r.Local, err = a.keeping()
			if err != nil {
				return err
			}
			ctx, stop := a.untilSignal()
			defer stop()
			return r.Run(ctx)
		}),
	})
	cmd.Flags().StringVar(&r.Out, "out", "", "the `DIR` for output (default: the current one; needed with --every)")
	cmd.Flags().StringVar(&r.Ext, "ext", "", "the extension of {} (default: mkv, or png with --every)")
	cmd.Flags().DurationVar(&r.Every, "every", 0, "take one frame this often, such as 15s")
	cmd.Flags().StringArrayVar(&r.Then, "then", nil, "a shell `CMD` to run on each frame; {} is the frame, and is appended if missing")
	cmd.Flags().StringVar(&stopSignal, "stop-signal", "", "the `SIGNAL` that asks CMD to end, such as INT (default: TERM, or what a known recorder needs)")
	cmd.Flags().DurationVar(&r.Grace, "grace", 0, "how long CMD may take to end before it is killed (default: 1s, or 30s for a known recorder)")
	return cmd
}

// parseStopSignal takes a name or a number, as kill does. It gives 0 for "".
func parseStopSignal(name string) (syscall.Signal, error) {
	sig := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	if number, err := strconv.Atoi(name); err == nil {
		sig = syscall.Signal(number)
	}
	ending := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGKILL}
	if name != "" && !slices.Contains(ending, sig) {
		return 0, usage("--stop-signal takes INT, TERM, HUP, QUIT, USR1, USR2 or KILL, not %q", name)
	}
	return sig, nil
}

func checkRecorder(r *recorder.Recorder) error {
	names := slices.ContainsFunc(r.Argv, func(arg string) bool { return strings.Contains(arg, recorder.Placeholder) })
	switch {
	case r.Every == 0 && len(r.Then) > 0:
		return usage("--then needs --every")
	case r.Grace > time.Hour:
		return usage("--grace can be at most 1h")
	case r.Every > 0 && r.Out == "":
		return usage("--every needs --out")
	case r.Every > 0 && !names:
		return usage("with --every the command must write to {}, or its frames would bypass the gate")
	case strings.Trim(strings.ToLower(r.Ext), "abcdefghijklmnopqrstuvwxyz0123456789._-") != "":
		return usage("--ext takes letters and digits, such as mkv")
	}
	return nil
}

func (a *app) daemonCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "daemon",
		Short: "Keep the capture gate, in the foreground",
		Long: `Keep the capture gate, in the foreground. A console yields to it. While a
"capture run" keeps the gate it stands by, and a second daemon exits 1.`,
		Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error { return a.daemon() }),
	}
}

func (a *app) daemon() error {
	local, err := a.keeping()
	if err != nil {
		return err
	}
	signalled, stop := a.untilSignal()
	defer stop()
	ctx, fail := context.WithCancelCause(signalled)
	defer fail(nil)
	said := ""
	following := keeper.Following{Role: model.RoleDaemon, Duties: local.Duties(), Failed: fail, Changed: func(c model.Capture) {
		news := recorder.News(c)
		switch {
		case ctx.Err() != nil || c.Settling():
			return
		case c.Keeper.PID == os.Getpid():
		case c.Keeper.Role == model.RoleDaemon:
			fail(fmt.Errorf("a daemon already keeps the gate, under pid %d", c.Keeper.PID))
			return
		case c.Keeper.State == model.KeeperRunning:
			news = fmt.Sprintf("standing by while pid %d keeps the gate", c.Keeper.PID)
		}
		if news != said {
			said = news
			a.warn("%s", news)
		}
	}}
	var alerts crash.Group
	alerts.Go(func() { alert.Unattended(ctx, local.Place) })
	keeper.Suspendable(ctx, func(ctx context.Context) { local.Keeper.Follow(ctx, following) })
	alerts.Wait()
	if signalled.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}
