package testrig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// Password unlocks the screen of a home from Login. passwordHash is its crypt(3).
const (
	Password     = "sesame"
	passwordHash = "$6$interlock$PxgZ5Ja334yDJ34jBJdIlsvdGojxHsGLFbVVDQ5pKAgFEOPyM6Y/b1XFMazvmKbmgPQ782dQkwdXo48dhKEMq/"
)

var logins atomic.Uint32

// Login is the same home, isolated, for a plain user who exists only there. Each has
// a uid of its own, so tests do not see each other's lockers. The user nobody has
// the same password.
func (h *Home) Login() *Home {
	h.T.Helper()
	h = h.Isolated()
	uid := 1_000_000 + uint32(os.Getpid()%1000)*1000 + logins.Add(1)%1000
	read := func(path string) string {
		data, err := os.ReadFile(path)
		Must(h.T, err)
		return string(data)
	}
	helper, err := os.Stat("/sbin/unix_chkpwd")
	if err != nil {
		Skip(h.T, "needs PAM's unix_chkpwd")
	}
	h.Cover("/etc/passwd", read("/etc/passwd")+fmt.Sprintf("user:x:%[1]d:%[1]d::%[2]s:/bin/sh\n", uid, h.Dir))
	h.Cover("/etc/group", read("/etc/group")+fmt.Sprintf("user:x:%d:\n", uid))
	h.Cover("/etc/shadow", fmt.Sprintf("user:%[1]s:19000::::::\nnobody:%[1]s:19000::::::\n", passwordHash))
	h.Cover("/etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\n") // systemd's module would give nobody no password.
	Must(h.T, os.MkdirAll(h.Path("run"), 0o700))
	Must(h.T, os.MkdirAll("/tmp/.X11-unix", 0o777|os.ModeSticky))
	h.inside(func() error {
		// Without a folder to write in, the X servers of all tests would compile their keymaps to one file in /tmp.
		_ = unix.Mount("tmpfs", "/var/lib/xkb", "tmpfs", 0, "mode=1777")
		return errors.Join(
			os.Chmod("/etc/passwd", 0o644), os.Chmod("/etc/group", 0o644), os.Chmod("/etc/nsswitch.conf", 0o644), os.Chmod("/etc/shadow", 0o640),
			os.Chown("/etc/shadow", 0, int(helper.Sys().(*syscall.Stat_t).Gid)), // PAM's helper reads it by its group.
			unix.Mount("tmpfs", "/tmp/.X11-unix", "tmpfs", 0, "mode=1777"),
		)
	})
	h = h.With("USER=user", "LOGNAME=user").AsUser(uid)
	h.owner = uid
	h.GiveToUser()
	return h
}

// GiveToUser hands the user from Login all that the test itself has made in the home.
func (h *Home) GiveToUser() {
	h.T.Helper()
	Must(h.T, filepath.WalkDir(h.Dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || strings.HasPrefix(path, h.Path("covers")) {
			return err
		}
		return os.Lchown(path, int(h.owner), int(h.owner))
	}))
}

// GreenX starts an X server that asks for a cookie, and paints its desktop green.
func (h *Home) GreenX(size string) (*Home, *Process) {
	h.T.Helper()
	Need(h.T, "xauth", "xsetroot", "xdotool")
	cookies := h.Write(".Xauthority", "")
	h.Do("xauth", "-f", cookies, "add", ":0", ".", "00112233445566778899aabbccddeeff")
	h, server := h.xvfbWith("-auth", cookies, "-screen", "0", size+"x24")
	h.Do("xsetroot", "-solid", "#00ff00")
	return h, server
}

// GreenSway starts sway without a screen, and waits until its desktop is green.
func (h *Home) GreenSway() (*Home, *Process) {
	h.T.Helper()
	Need(h.T, "sway", "swaybg", "swaylock", "grim", "wtype")
	config := h.Write("sway.conf", "output HEADLESS-1 resolution 320x240 bg #00ff00 solid_color\nxwayland disable\n")
	headless := h.With("WLR_BACKENDS=headless", "WLR_RENDERER=pixman", "WLR_LIBINPUT_NO_DEVICES=1")
	sway := h.Background(headless.Program("sway", "-c", config))
	h = h.With("WAYLAND_DISPLAY=wayland-1")
	Until(h.T, "sway's green desktop", h.LooksGreen)
	return h, sway
}

// Do runs a program that must succeed, and returns all that it printed.
func (h *Home) Do(program string, args ...string) string {
	h.T.Helper()
	p := h.Background(h.Program(program, args...))
	if p.Wait() != 0 {
		h.T.Fatalf("%s %q: %s", program, args, p.Output())
	}
	return p.Output()
}

// Screenshot is a command that saves the screen as a PNG in the file.
func (h *Home) Screenshot(file string) []string {
	if h.Getenv("WAYLAND_DISPLAY") != "" {
		return []string{"grim", file}
	}
	return []string{"ffmpeg", "-y", "-loglevel", "error", "-probesize", "32", "-f", "x11grab", "-draw_mouse", "0", "-i", h.Getenv("DISPLAY"), "-frames:v", "1", file}
}

// LooksGreen reports whether the screen shows the desktop just now.
func (h *Home) LooksGreen() bool {
	h.T.Helper()
	argv := h.Screenshot(h.Path("screen.png"))
	return h.Background(h.Program(argv[0], argv[1:]...)).Wait() == 0 && IsGreenPicture(h.T, h.Path("screen.png"))
}
