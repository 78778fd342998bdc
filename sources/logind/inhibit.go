package logind

import (
	"context"
	"syscall"

	"github.com/godbus/dbus/v5"

	"interlock/sources/internal/bus"
)

// DelaySleep takes logind's delay inhibitor: once logind has announced a sleep it
// waits until release is called, or for 5 s. release may be called even after an error.
func DelaySleep(ctx context.Context, getenv func(string) string) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*bus.Patience)
	defer cancel()
	conn := bus.Conn{Address: bus.SystemAddress(getenv)}
	defer conn.Close()
	if _, err := conn.Connect(ctx); err != nil {
		return func() {}, err
	}
	fd, err := bus.Call[dbus.UnixFD](ctx, &conn, service, managerPath, manager+".Inhibit",
		"sleep", "interlock", "A screen recorder must finish its file", "delay")
	if err != nil {
		return func() {}, err
	}
	return func() { _ = syscall.Close(int(fd)) }, nil
}
