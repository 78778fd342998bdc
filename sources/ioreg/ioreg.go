// Package ioreg reads the screen lock and the idle time on macOS, from the program of that name.
package ioreg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"howett.net/plist"

	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/internal/program"
	"interlock/sources/sensor"
)

const patience, longestAnswer = time.Second, 4 << 20

// ask decodes the property list that ioreg prints. An error is a gate.Failure.
func ask[V any](ctx context.Context, args ...string) (answer V, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	path, _ := exec.LookPath("ioreg")
	out, err := program.Output(ctx, longestAnswer, nil, cmp.Or(path, "/usr/sbin/ioreg"), append([]string{"-a", "-d1"}, args...)...)
	switch {
	case ctx.Err() != nil:
		return answer, gate.Timeout
	case err != nil:
		return answer, err
	case !bytes.HasSuffix(bytes.TrimSpace(out), []byte("</plist>")): // The decoder would take other formats, and a part.
		return answer, gate.Malformed
	}
	if _, err := plist.Unmarshal(out, &answer); err != nil {
		return answer, gate.Malformed
	}
	return answer, nil
}

// IdleFor is the time since the last input.
func IdleFor(ctx context.Context) (time.Duration, error) {
	systems, err := ask[[]struct{ HIDIdleTime *uint64 }](ctx, "-r", "-c", "IOHIDSystem")
	switch {
	case err != nil:
		return 0, err
	case len(systems) != 1 || systems[0].HIDIdleTime == nil || *systems[0].HIDIdleTime > math.MaxInt64:
		return 0, gate.Malformed
	}
	return time.Duration(*systems[0].HIDIdleTime), nil
}

// root is the top of the registry.
type root struct {
	// IOConsoleLocked is also false while another user is in front.
	IOConsoleLocked *bool
	IOConsoleUsers  []struct {
		UID       *int `plist:"kCGSSessionUserIDKey"`
		IsInFront bool `plist:"kCGSSessionOnConsoleKey"`
		IsLocked  bool `plist:"CGSSessionScreenIsLocked"`
	}
}

// reading is that of a user's logins. The error is a gate.Failure.
func (r root) reading(uid int) (reading gate.Reading, err error) {
	if r.IOConsoleLocked == nil {
		return reading, gate.Malformed
	}
	err = gate.WrongSession
	for _, login := range r.IOConsoleUsers {
		if login.UID != nil && *login.UID == uid {
			reading.Locked, reading.Active, err = reading.Locked || login.IsLocked || *r.IOConsoleLocked, reading.Active || login.IsInFront, nil
		}
	}
	reading.Origin = gate.Origin{Logind: gate.SourceIOReg, Session: strconv.Itoa(uid)}
	return reading, err
}

type lockSensor struct {
	emit    func(gate.Event)
	version string

	mu sync.Mutex
	// latest is when the newest question that has had its answer was asked.
	latest time.Duration
}

// LockSensor makes the sensor that stands where logind does on Linux.
func LockSensor(keeper sensor.Keeper) sensor.Sensor {
	var system unix.Utsname
	_ = unix.Uname(&system) // Without a version, the proof holds for any.
	return &lockSensor{emit: keeper.Emit, version: "ioreg " + unix.ByteSliceToString(system.Release[:])}
}

func (*lockSensor) Describe() []gate.Sensor {
	return []gate.Sensor{{ID: gate.SourceIOReg, Kind: gate.LockSensor, About: "What macOS says of your login. It counts once it has been seen to follow a lock."}}
}

func (*lockSensor) Close() {}

// Read drops an answer that a newer one has overtaken, unless it tells of a lock.
func (s *lockSensor) Read(ctx context.Context, _ sensor.Request) {
	askedAt, reading := clock.Uptime(), gate.Reading{}
	answer, err := ask[root](ctx, "-n", "Root")
	if err == nil {
		reading, err = answer.reading(os.Getuid())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if askedAt < s.latest && !reading.Locked {
		return
	}
	s.latest, reading.At = max(askedAt, s.latest), askedAt
	switch failure, failed := errors.AsType[gate.Failure](err); {
	case !failed:
		s.emit(gate.TrialReading{Reading: reading, Version: s.version})
	case failure == gate.WrongSession:
		s.emit(gate.LogindFailed{Failure: failure, Cause: gate.CauseNoDesktop})
	default:
		s.emit(gate.LogindFailed{Failure: failure})
	}
}
