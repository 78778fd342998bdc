package keeper

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"interlock/model/crash"
)

// Suspendable calls run until ctx ends. On Ctrl-Z it ends run first and only then
// stops the process, since a stopped keeper would close the gate for everyone.
func Suspendable(ctx context.Context, run func(context.Context)) {
	stopped, continued := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stopped, syscall.SIGTSTP)
	defer signal.Stop(stopped)
	for {
		stretch, end := context.WithCancel(ctx)
		done := make(chan struct{})
		crash.Go(func() {
			defer close(done)
			run(stretch)
		})
		select {
		case <-done:
			end()
			return
		case <-stopped:
		}
		signal.Notify(continued, syscall.SIGCONT)
		end()
		<-done
		// With no shell above us, as under `ssh -t`, nothing could continue us.
		next := syscall.SIGSTOP
		if session, _ := unix.Getsid(0); session == syscall.Getpgrp() || len(continued) > 0 {
			next = syscall.SIGCONT
		}
		_ = syscall.Kill(os.Getpid(), next)
		<-continued
		signal.Stop(continued)
		for len(continued) > 0 {
			<-continued
		}
	}
}
