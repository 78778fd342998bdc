package logind

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/godbus/dbus/v5"

	"interlock/model/gate"
	"interlock/sources/internal/bus"
)

// session is the properties that matter. The user's name, the remote host and
// the like are never kept.
type session struct {
	Desktop
	path dbus.ObjectPath
	// configured is the setting under which it was chosen.
	configured string

	class                         string
	remote                        bool
	locked, active, closing, idle bool
}

func property[T string | bool](all map[string]dbus.Variant, name string, into *T) bool {
	value, ok := all[name].Value().(T)
	*into = value
	return ok
}

func (s *Source) describe(ctx context.Context, owner string, path dbus.ObjectPath) (session, error) {
	all, err := bus.Call[map[string]dbus.Variant](ctx, &s.conn, owner, path, properties+".GetAll", sessionFace)
	if err != nil {
		return session{}, err
	}
	found, state := session{path: path}, ""
	whole := property(all, "Id", &found.ID) && property(all, "Type", &found.Type) && property(all, "State", &state) &&
		property(all, "Remote", &found.remote) && property(all, "Active", &found.active) && property(all, "LockedHint", &found.locked)
	property(all, "Class", &found.class)
	property(all, "Display", &found.Display)
	property(all, "IdleHint", &found.idle)
	found.closing = state == "closing"
	switch {
	case !whole || found.ID == "" || len(found.ID) > 64 || len(found.Display) > 64:
		return session{}, gate.Malformed
	case found.remote: // an ssh session reads unlocked while the desktop is locked
		return session{}, gate.WrongSession
	}
	return found, nil
}

// find looks through the user's sessions itself: from ssh, "auto" and "self" are
// the ssh session, and so is User.Display after a logout.
func (s *Source) find(ctx context.Context, owner, configured string) (best session, err error) {
	if configured != "" {
		path, err := bus.Call[dbus.ObjectPath](ctx, &s.conn, owner, managerPath, manager+".GetSession", configured)
		if err != nil {
			return best, err
		}
		return s.describe(ctx, owner, path)
	}
	list, err := bus.Call[[][]any](ctx, &s.conn, owner, managerPath, manager+".ListSessions")
	if err != nil {
		return best, err
	}
	for _, row := range list {
		var id, user, seat string
		var uid uint32
		var path dbus.ObjectPath
		if dbus.Store(row, &id, &uid, &user, &seat, &path) != nil {
			return session{}, gate.Malformed
		}
		if int(uid) != os.Getuid() {
			continue
		}
		found, err := s.describe(ctx, owner, path)
		if err != nil && !errors.Is(err, gate.WrongSession) {
			return session{}, err
		}
		if found.fitness() > best.fitness() || (found.fitness() == best.fitness() && found.ID == s.Desktop().ID) {
			best = found
		}
	}
	if best.fitness() == 0 {
		return session{}, gate.WrongSession
	}
	return best, nil
}

func (s session) fitness() int {
	switch {
	case !slices.Contains([]string{"x11", "wayland", "mir"}, s.Type) || s.class == "greeter" || s.class == "lock-screen":
		return 0
	case s.closing:
		return 1
	case !s.active:
		return 2
	}
	return 3
}
