package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/gate"
)

// screen is a plain user's green desktop, with a real display server and a keeper.
type screen struct {
	*kept
	server *testrig.Process
}

func newScreen(k *kept, server *testrig.Process) screen {
	k.T.Cleanup(func() {
		if k.T.Failed() {
			k.T.Logf("the keeper said:\n%s\nthe display server said:\n%s", k.daemon.Output(), server.Output())
		}
	})
	return screen{k, server}
}

func onX(t testing.TB, locker, size, config string) screen {
	t.Helper()
	testrig.Need(t, "ffmpeg")
	h, server := testrig.NewHome(t).Login().GreenX(size)
	h.ConfigWithLocker(locker, config)
	return newScreen(keep(h.Desktop()), server)
}

func onSway(t testing.TB, config string) screen {
	t.Helper()
	h, server := testrig.NewHome(t).Login().GreenSway()
	h.ConfigWithLocker("swaylock", config)
	d := h.Desktop()
	d.SetType("wayland")
	d.Home = d.With("WAYLAND_DISPLAY=") // As under systemd: the keeper must find the compositor itself.
	k := keep(d)
	d.Home = d.With("WAYLAND_DISPLAY=wayland-1")
	return newScreen(k, server)
}

func (s screen) spawn(argv ...string) *testrig.Process {
	return s.Background(s.Program(argv[0], argv[1:]...))
}

func (s screen) awaitLockScreen() {
	s.T.Helper()
	testrig.Until(s.T, "the lock screen", func() bool { return !s.LooksGreen() })
}

// unlock types the password until the desktop is back, since a locker may not be listening yet.
func (s screen) unlock() {
	s.T.Helper()
	var tries int
	testrig.UntilWithin(s.T, 5*testrig.Patience, "the password to unlock", func() bool {
		tries++
		if s.Getenv("WAYLAND_DISPLAY") != "" {
			s.Home.Do("wtype", "-s", "400", "-d", "20", "-k", "Escape", testrig.Password, "-k", "Return")
		} else {
			s.callUpDialog()
			s.Home.Do("xdotool", "sleep", fmt.Sprint(1+tries), "type", "--delay", "40", testrig.Password+"\r")
		}
		for wrongPassword := time.Now().Add(4 * time.Second); time.Now().Before(wrongPassword); {
			if s.LooksGreen() {
				return true
			}
		}
		return false
	})
}

// callUpDialog presses Shift, which xscreensaver may ignore at first.
func (s screen) callUpDialog() {
	s.T.Helper()
	testrig.Until(s.T, "the password dialog", func() bool {
		s.Home.Do("xdotool", "sleep", "0.3", "key", "shift")
		return len(s.pidsOf("xscreensaver")) == 0 || len(s.pidsOf("xscreensaver-au")) > 0
	})
}

func (s screen) pidsOf(name string) (pids []int) {
	pgrep := s.spawn("pgrep", "-xu", fmt.Sprint(s.UID), name)
	pgrep.Wait()
	for field := range strings.FieldsSeq(pgrep.Output()) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

// takeFrames publishes screenshots as fast as it can. The check says that more have
// come since the last one, and that none shows anything but the desktop.
func (s screen) takeFrames() (check func()) {
	s.Start(append([]string{"capture", "run", "--every", "10ms", "--out", "shots", "--"}, s.Screenshot("{}")...)...)
	seen := 0
	return func() {
		s.T.Helper()
		before := len(s.files("shots/*.png"))
		testrig.Until(s.T, "more frames", func() bool { return len(s.files("shots/*.png")) > before+1 })
		frames := s.files("shots/*.png")
		for _, frame := range frames[seen:] {
			if !testrig.IsGreenPicture(s.T, frame) {
				s.T.Errorf("%s shows the lock screen", frame)
			}
		}
		seen = len(frames)
	}
}

// recording is a continuous recorder's latest file.
type recording struct {
	screen
	file  string
	began time.Time
}

// awaitRecording waits for the nth file, and until that would be worth having.
func (s screen) awaitRecording(n int) recording {
	s.T.Helper()
	testrig.Until(s.T, fmt.Sprint("recording ", n), func() bool { return len(s.files("rec/*")) >= n })
	r := recording{s, s.files("rec/*")[n-1], time.Now()}
	time.Sleep(3 * time.Second) // This is the recording's length, and no wait for anything.
	return r
}

// playsUntil checks the file of a recorder that was stopped at that time.
func (r recording) playsUntil(stop time.Time, program string) testrig.Video {
	r.T.Helper()
	testrig.UntilWithin(r.T, 3*testrig.Patience, program+" to end", func() bool { return len(r.pidsOf(program)) == 0 })
	video := testrig.Play(r.T, r.file)
	if want := stop.Sub(r.began) - 2*time.Second; video.Length < want {
		r.T.Errorf("%s has %+v, and should reach %s", r.file, video, want)
	}
	if codes := testrig.Codes(r.Status()); slices.Contains(codes, "recorder-killed") {
		r.T.Errorf("the problems are %v", codes)
	}
	return video
}

// recipe is the command line that docs/capture.md gives for a recorder.
func (s screen) recipe(program string) []string {
	s.T.Helper()
	manual, err := os.ReadFile(testrig.Root() + "/docs/capture.md")
	testrig.Must(s.T, err)
	for line := range strings.Lines(strings.ReplaceAll(string(manual), "\\\n", "")) {
		if _, command, _ := strings.Cut(line, "interlock capture run --out ~/rec -- "); strings.Contains(command, program) {
			return strings.Split(strings.TrimSpace(s.Home.Do("sh", "-c", `printf '%s\n' `+command)), "\n")
		}
	}
	s.T.Fatalf("the manual has no recipe for %s", program)
	return nil
}

func (s screen) record(argv ...string) *testrig.Process {
	return s.Start(append([]string{"capture", "run", "--out", "rec", "--"}, argv...)...)
}

func (s screen) startXScreenSaver() *testrig.Process {
	s.T.Helper()
	testrig.Need(s.T, "xscreensaver")
	s.Write(".xscreensaver", "mode: blank\nfade: True\nunfade: True\nfadeSeconds: 0:00:01\n")
	daemon := s.spawn("xscreensaver", "-no-splash")
	s.until("xscreensaver's word", func(c model.Capture) bool {
		return slices.ContainsFunc(c.Sources, func(s gate.Source) bool { return s.ID == gate.SourceXScreenSaver && s.Says == "unlocked" })
	})
	return daemon
}
