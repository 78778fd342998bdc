package display

import (
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"interlock/sources/internal/file"
	"interlock/sources/logind"
)

const xSockets = "/tmp/.X11-unix/X"

// IsWayland reports whether the session is no X11 desktop. One that was started by
// hand from a terminal is known by its compositor's socket.
func IsWayland(getenv func(string) string, session logind.Desktop) bool {
	return session.Type == "wayland" || session.Type == "mir" || (session.Type != "x11" && len(WaylandSockets(getenv, session)) > 0)
}

// XDisplays are the candidates for the session's X display. On Wayland there are
// none, since Xwayland sees only its own clients.
func XDisplays(getenv func(string) string, session logind.Desktop) []string {
	if session.ID == "" || IsWayland(getenv, session) {
		return nil
	}
	list := []string{session.Display}
	if !overSSH(getenv) {
		list = []string{getenv("DISPLAY"), session.Display}
	}
	if session.Display == "" { // GDM does not tell logind, but runs the server as the user
		sockets, _ := filepath.Glob(xSockets + "*")
		for _, socket := range sockets {
			if isOurs(socket) {
				list = append(list, ":"+strings.TrimPrefix(socket, xSockets))
			}
		}
	}
	return slices.Compact(slices.DeleteFunc(list, func(d string) bool { return !strings.HasPrefix(d, ":") }))
}

// XAuthorities are the cookie files: our own, and where GDM and SDDM keep theirs.
func XAuthorities(getenv func(string) string) []string {
	list := []string{cmp.Or(getenv("XAUTHORITY"), filepath.Join(getenv("HOME"), ".Xauthority"))}
	for _, pattern := range []string{"gdm/Xauthority", "xauth_*"} {
		found, _ := filepath.Glob(filepath.Join(file.RuntimeDir(getenv), pattern))
		list = append(list, found...)
	}
	// Anybody can put a file where newer SDDM keeps its own.
	shared, _ := filepath.Glob("/tmp/xauth_*")
	return append(list, slices.DeleteFunc(shared, func(path string) bool { return !isOurs(path) })...)
}

func isOurs(path string) bool {
	var st syscall.Stat_t
	return syscall.Lstat(path, &st) == nil && int(st.Uid) == os.Getuid()
}

const cookieScheme = "MIT-MAGIC-COOKIE-1"

// cookies are those for a local display of that number, whatever the host was called
// when they were written.
func cookies(getenv func(string) string, number string) (found []string) {
	const local, anyFamily, most = 256, 65535, 8
	for _, path := range XAuthorities(getenv) {
		data, _, _ := file.Read(path)
		// An entry is a family, and four strings that each start with their length.
		for len(data) >= 2 {
			family := binary.BigEndian.Uint16(data)
			data = data[2:]
			var fields []string
			for len(fields) < 4 && len(data) >= 2 && len(data) >= 2+int(binary.BigEndian.Uint16(data)) {
				end := 2 + int(binary.BigEndian.Uint16(data))
				fields, data = append(fields, string(data[2:end])), data[end:]
			}
			if len(fields) < 4 {
				break
			}
			display, scheme, cookie := fields[1], fields[2], fields[3]
			fits := (family == local || family == anyFamily) && (display == number || display == "") && scheme == cookieScheme
			if fits && !slices.Contains(found, cookie) {
				found = append(found, cookie)
			}
		}
	}
	return found[:min(len(found), most)]
}

// WaylandSockets are the candidates for the session's compositor. A session that
// logind calls x11 has one only if our own environment names it.
func WaylandSockets(getenv func(string) string, session logind.Desktop) (sockets []string) {
	if session.ID == "" {
		return nil
	}
	var candidates []string
	if name := getenv("WAYLAND_DISPLAY"); name != "" && !overSSH(getenv) {
		candidates = []string{name}
		if !filepath.IsAbs(name) {
			candidates[0] = filepath.Join(file.RuntimeDir(getenv), name)
		}
	}
	if session.Type != "x11" {
		found, _ := filepath.Glob(filepath.Join(file.RuntimeDir(getenv), "wayland-[0-9]*"))
		candidates = append(candidates, found...)
	}
	for _, path := range candidates {
		info, err := os.Stat(path)
		if err == nil && info.Mode().Type() == os.ModeSocket && !slices.Contains(sockets, path) {
			sockets = append(sockets, path)
		}
	}
	return sockets
}
