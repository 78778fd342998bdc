package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
)

// Each benchmark takes its own fixed number of samples, in turn with its
// baseline, and reports medians. docs/performance.md has the figures and the method.
// The targets stand here, above each benchmark.

// samples are in milliseconds.
type samples []float64

func (s *samples) add(d time.Duration) { *s = append(*s, d.Seconds()*1000) }

func (s samples) at(quantile float64) float64 {
	return slices.Sorted(slices.Values(s))[int(quantile*float64(len(s)-1)+0.5)]
}

func (s samples) median() float64 { return s.at(0.5) }

// once runs a benchmark's body a single time, whatever b.N is.
func once(b *testing.B, body func()) {
	testrig.Binary(b)
	for first := true; b.Loop(); first = false {
		if first {
			body()
		}
	}
	b.ReportMetric(0, "ns/op")
}

func compare(b *testing.B, unit string, ours float64, baseline string, theirs float64) {
	b.ReportMetric(ours, unit)
	b.ReportMetric(theirs, baseline+"-"+unit)
	b.ReportMetric(ours/theirs, "ratio")
}

// crowd adds sessions up to n, each in its own project with a hook and a
// transcript. Half of them have an arm file, and a quarter auto_arm.
func crowd(h *testrig.Home, agents []*standin.Agent, n int) []*standin.Agent {
	script(h, "relay.sh", "#!/bin/sh\n")
	h.Write(".claude/settings.json", `{"hooks":{"PostToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"~/relay.sh"}]}]}}`)
	arm := model.Action{Verb: model.Arm}
	for i := len(agents); i < n; i++ {
		name := fmt.Sprintf("s%05d", i)
		c := &chat{Home: h, agent: h.Agent(name, "src/"+name)}
		c.add(c.path(), c.tool(saysHealthy))
		if agents = append(agents, c.agent); i%2 == 0 {
			arm.Targets = append(arm.Targets, model.Target{Name: string(c.agent.Key())})
		} else if i%4 == 1 {
			h.AutoArm(c.agent.Cwd)
		}
	}
	if res := h.Place().Open(noOptions).Do(arm); !res.OK() {
		h.T.Fatal(res.Outcomes[0])
	}
	return agents
}

func firstFrame(h *testrig.Home, cmd *exec.Cmd, pattern string) time.Duration {
	screen := h.OnTerminal(cmd, 120, 60)
	took := screen.When(pattern, func() {}).Sub(screen.Began)
	screen.Signal(syscall.SIGKILL) // on q it would wait for this terminal's replies
	screen.Wait()
	return took
}

// The target of BenchmarkFirstFrame is at most 0.6 times htop's time.
func BenchmarkFirstFrame(b *testing.B) {
	testrig.Need(b, "htop")
	once(b, func() {
		h := testrig.NewHome(b).Desktop().Home
		crowd(h, nil, 40)
		compareFirstFrameWithHtop(b, h, "s00039")
	})
}

func compareFirstFrameWithHtop(b *testing.B, h *testrig.Home, lastRow string) {
	var ours, htop samples
	for range 21 {
		ours.add(firstFrame(h, h.Command(), lastRow))
		htop.add(firstFrame(h, h.Program("htop"), `PID(?s:.*)\d:\d\d(?s:.*)Quit`))
	}
	compare(b, "ms", ours.median(), "htop", htop.median())
}

func (c *chat) addHalfAGigabyte() {
	megabyte := strings.Repeat(stamped(`"type":"assistant","message":{"content":[{"type":"text","text":%q}]}`, strings.Repeat("x", 9900)), 100)
	for range 500 {
		c.add(c.path(), megabyte)
	}
	syscall.Sync()
}

// The target of BenchmarkFirstFrameBesideAHugeTranscript is at most 1.1 times the time without it.
func BenchmarkFirstFrameBesideAHugeTranscript(b *testing.B) {
	once(b, func() {
		homes := []*testrig.Home{testrig.NewHome(b), testrig.NewHome(b)}
		crowd(homes[0], nil, 40)
		c := &chat{Home: homes[1], agent: crowd(homes[1], nil, 40)[0]}
		c.addHalfAGigabyte()
		var times [2]samples
		// Frames are drawn on a tick of 8 ms, so a few samples would make the median
		// jump by more than the difference that is looked for.
		for n := range 402 {
			i := (n + n/2) % 2 // neither always goes first
			times[i].add(firstFrame(homes[i], homes[i].Command(), "s00039"))
		}
		compare(b, "ms", times[1].median(), "without", times[0].median())
	})
}

// cpu is the time that a process and its reaped children have run for.
func cpu(h *testrig.Home, pid int) time.Duration {
	var own unix.Timespec
	testrig.Must(h.T, unix.ClockGettime(int32(^pid<<3|2), &own))
	stat := h.Read(fmt.Sprintf("/proc/%d/stat", pid))
	var user, system time.Duration
	_, err := fmt.Sscan(strings.Join(strings.Fields(stat[strings.LastIndex(stat, ")"):])[14:16], " "), &user, &system)
	testrig.Must(h.T, err)
	return time.Duration(own.Nano()) + (user+system)*10*time.Millisecond
}

// mebibytes is a figure of /proc/PID/status, such as VmRSS.
func mebibytes(h *testrig.Home, pid int, name string) float64 {
	kb, _ := strconv.ParseFloat(regexp.MustCompile(name + `:\s+(\d+)`).FindStringSubmatch(h.Read(fmt.Sprintf("/proc/%d/status", pid)))[1], 64)
	return kb / 1024
}

// The target of BenchmarkIdle is at most half of htop's CPU, no output between the ticks of the ages, and 25
// MiB.
func BenchmarkIdle(b *testing.B) {
	once(b, func() {
		h, _ := testrig.NewHome(b).SessionBus()
		h = h.Desktop().Home
		crowd(h, nil, 40)
		compareIdleWithHtop(b, h, "s00039.*healthy")
	})
}

// BenchmarkIdleWithEverySensor has idle detection on, and a real display to ask.
// The target is at most half of htop's CPU.
func BenchmarkIdleWithEverySensor(b *testing.B) {
	for _, desktop := range []string{"x11", "wayland"} {
		b.Run(desktop, func(b *testing.B) {
			once(b, func() {
				h := testrig.NewHome(b).Login()
				if desktop == "x11" {
					h, _ = h.GreenX("320x240")
					h.Background(h.Program("xscreensaver", "-no-splash"))
				} else {
					h, _ = h.GreenSway()
				}
				h.ConfigWithLocker("swaylock", "[capture.idle]\nenabled = true\nthreshold_seconds = 3600\n")
				h, _ = h.SessionBus()
				d := h.Desktop()
				d.SetType(desktop)
				crowd(d.Home, nil, 40)
				d.GiveToUser()
				compareIdleWithHtop(b, d.Home, "s00039.*healthy")
			})
		})
	}
}

func compareIdleWithHtop(b *testing.B, h *testrig.Home, lastRow string) {
	const window = time.Minute
	testrig.Need(b, "htop")
	ours, htop := h.Console(120, 60).See("● OPEN", lastRow), h.OnTerminal(h.Program("htop"), 120, 60)
	time.Sleep(7 * time.Second)
	ourStart, htopStart, written := cpu(h, ours.PID), cpu(h, htop.PID), len(ours.Raw())
	time.Sleep(window)
	percent := func(pid int, start time.Duration) float64 {
		return 100 * (cpu(h, pid) - start).Seconds() / window.Seconds()
	}
	compare(b, "cpu-%", percent(ours.PID, ourStart), "htop", percent(htop.PID, htopStart))
	b.ReportMetric(float64(len(ours.Raw())-written), "bytes")
	b.ReportMetric(mebibytes(h, ours.PID, "VmRSS"), "MiB")
}

// The target of BenchmarkShouldArm is at most 3 times an empty Go program.
func BenchmarkShouldArm(b *testing.B) {
	once(b, func() {
		h := testrig.NewHome(b)
		hook := h.As(crowd(h, nil, 40)[0])
		compareWithEmpty(b, hook, func() *exec.Cmd { return hook.Command("should-arm") })
	})
}

// compareWithEmpty times a command in turn with an empty Go program that has the same input.
func compareWithEmpty(b *testing.B, h *testrig.Home, command func() *exec.Cmd) {
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", h.Path("empty"), h.Write("empty.go", "package main\nfunc main() {}"))
	testrig.Must(b, build.Run())
	var times [2]samples
	for range 1001 {
		ours, empty := command(), h.Program(h.Path("empty"))
		empty.Stdin = ours.Stdin
		for i, cmd := range []*exec.Cmd{ours, empty} {
			began := time.Now()
			testrig.Must(b, cmd.Run())
			times[i].add(time.Since(began))
		}
	}
	compare(b, "ms", times[0].median(), "empty", times[1].median())
}

// latency is from cause to the screen showing pattern, after a pause in which the
// console falls idle.
func latency(screen *testrig.Screen, pattern string, cause func()) time.Duration {
	time.Sleep(100 * time.Millisecond)
	var began time.Time
	return screen.When(pattern, func() { began = time.Now(); cause() }).Sub(began)
}

func keyLatency(screen *testrig.Screen) (keys samples) {
	screen.Press("g")
	for i := 1; i < 32; i++ {
		keys.add(latency(screen, fmt.Sprintf(`^>.* s%05d `, i), func() { screen.Press("j") }))
	}
	return keys
}

// The target of BenchmarkToScreen is at most 30 ms for a change or a death and 16 ms for a key, and that only
// the changed session's files are read again.
func BenchmarkToScreen(b *testing.B) {
	for _, n := range []int{40, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			once(b, func() {
				h := testrig.NewHome(b)
				agents := crowd(h, nil, n)
				screen := h.Console(120, 60).See("s00039.*healthy")
				time.Sleep(time.Second)
				b.ReportMetric(keyLatency(screen).median(), "key-ms")
				var changes, deaths samples
				opened := spyOnOpens(h)
				for _, a := range agents[:31] {
					a.Status = "busy"
					changes.add(latency(screen, a.Name+" .*busy", func() { testrig.Must(b, a.Register()) }))
					if a == agents[0] {
						b.ReportMetric(float64(len(opened())), "files-reread")
					}
				}
				for i := 0; i < 40; i += 2 {
					deaths.add(latency(screen, agents[i].Name+" .*dead", func() { _ = syscall.Kill(agents[i].PID, syscall.SIGKILL) }))
				}
				b.ReportMetric(changes.median(), "change-ms")
				b.ReportMetric(deaths.median(), "death-ms")
			})
		})
	}
}

// BenchmarkToScreenAgainstTheLastRelease times a change among 1,000 sessions, in one console after the other.
func BenchmarkToScreenAgainstTheLastRelease(b *testing.B) {
	once(b, func() {
		h := testrig.NewHome(b)
		agents := crowd(h, nil, 1000)
		var times [2]samples
		for round := range 4 {
			binary := []string{testrig.Binary(b), testrig.SecondRelease.Binary(b)}[round%2]
			screen := h.OnTerminal(h.Program(binary), 120, 60).See("s00039.*healthy")
			time.Sleep(3 * time.Second)
			for _, a := range agents[round*10:][:10] {
				a.Status = "busy"
				times[round%2].add(latency(screen, a.Name+" .*busy", func() { testrig.Must(b, a.Register()) }))
			}
			screen.Signal(syscall.SIGKILL)
			screen.Wait()
		}
		compare(b, "ms", times[0].median(), "released", times[1].median())
	})
}

// The target of BenchmarkLockToSIGTERM is at most 1.5 times the bare signal.
func BenchmarkLockToSIGTERM(b *testing.B) {
	once(b, func() {
		d := testrig.NewHome(b).Desktop()
		d.Start("daemon").Await("capture is open")
		cmd := d.Command("capture", "run", "--", "sh", "-c", `trap 'echo term; exit' TERM; sleep 1000 & echo up; wait`)
		stdout, err := cmd.StdoutPipe()
		testrig.Must(b, err)
		d.Background(cmd)
		says, session, listener := bufio.NewScanner(stdout), d.SessionObject("2"), d.Bus("DBUS_SYSTEM_BUS_ADDRESS")
		testrig.Must(b, listener.AddMatchSignal(dbus.WithMatchMember("Lock")))
		signals, heard := make(chan *dbus.Signal, 1), make(chan time.Time, 1)
		listener.Signal(signals)
		go func() {
			for signal := range signals {
				if strings.HasSuffix(signal.Name, ".Lock") {
					heard <- time.Now()
				}
			}
		}()
		var ours, bare samples
		for range 301 {
			says.Scan()
			time.Sleep(20 * time.Millisecond)
			began := time.Now()
			session.Go(testrig.Logind+".Session.Lock", dbus.FlagNoReplyExpected, nil)
			if says.Scan(); says.Text() != "term" {
				b.Fatalf("the recorder said %q", says.Text())
			}
			ours.add(time.Since(began))
			bare.add((<-heard).Sub(began))
			testrig.Must(b, session.Call(testrig.Logind+".Session.Unlock", 0).Err)
		}
		compare(b, "ms", ours.median(), "signal", bare.median())
		b.ReportMetric(ours.at(0.99), "p99-ms")
	})
}

// The target of BenchmarkStatusScaling is at most 12 times the time and the memory for ten times the sessions.
func BenchmarkStatusScaling(b *testing.B) {
	testrig.Need(b, "/usr/bin/time")
	once(b, func() {
		h := testrig.NewHome(b)
		var agents []*standin.Agent
		var lastTime, lastMemory float64
		for _, n := range []int{100, 1000, 10000} {
			agents = crowd(h, agents, n)
			var times samples
			for range 7 {
				began := time.Now()
				// A child of ours would inherit our own peak memory; time's child does not.
				testrig.Must(b, h.Program("/usr/bin/time", "-f", "%M", "-o", "peak", testrig.Binary(b), "status", "--json").Run())
				times.add(time.Since(began))
			}
			memory := float64(h.PIDs("peak")[0]) / 1024
			b.ReportMetric(times.median(), fmt.Sprint(n, "-ms"))
			b.ReportMetric(memory, fmt.Sprint(n, "-MiB"))
			if lastTime > 0 {
				b.ReportMetric(times.median()/lastTime, fmt.Sprint(n, "-time-ratio"))
				b.ReportMetric(memory/lastMemory, fmt.Sprint(n, "-memory-ratio"))
			}
			lastTime, lastMemory = times.median(), memory
		}
	})
}

// The target of BenchmarkTwentyHosts is at most 16 ms for a key.
func BenchmarkTwentyHosts(b *testing.B) {
	once(b, func() {
		near := testrig.NewHome(b)
		near.Config(near.SSHConfig())
		var args []string
		for i := range 20 {
			far := near.Serve(fmt.Sprint("host", i), testrig.NewHome(b))
			crowd(far.Home, nil, 40)
			args = append(args, "--host", far.Name)
		}
		screen := near.Console(120, 60, args...)
		b.ReportMetric(screen.When("800 sessions", func() {}).Sub(screen.Began).Seconds(), "s-until-all-shown")
		time.Sleep(2 * time.Second)
		b.ReportMetric(keyLatency(screen).median(), "key-ms")
	})
}

// spyOnOpens returns a function that lists the files under the home that anybody
// has opened for reading since the last call.
func spyOnOpens(h *testrig.Home) func() []string {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testrig.Must(h.T, err)
	h.T.Cleanup(func() { unix.Close(fd) })
	dirs := []string{".claude", ".claude/sessions", ".claude/projects/p", ".pad/sessions"}
	projects, _ := os.ReadDir(h.Path("src"))
	for _, project := range projects {
		dirs = append(dirs, "src/"+project.Name())
	}
	for _, dir := range dirs {
		_, err := unix.InotifyAddWatch(fd, h.Path(dir), unix.IN_CLOSE_NOWRITE)
		testrig.Must(h.T, err)
	}
	return func() []string {
		buf := make([]byte, 1<<20)
		n, _ := unix.Read(fd, buf)
		names := regexp.MustCompile(`[\w.-]+\.(jsonl?|toml)`).FindAllString(string(buf[:max(n, 0)]), -1)
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
}

func TestOneChangedFileIsAllThatIsReadAgain(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	agents := crowd(h, nil, 12)
	watch, opened := h.Watch(), spyOnOpens(h)
	// The first changes may still share their turn with the start-up.
	testrig.Until(t, "a change that is read alone", func() bool {
		opened()
		agents[5].Status += "."
		testrig.Must(t, agents[5].Register())
		watch.Until("the change", func(s model.Snapshot) bool { return s.Sessions[5].Status == agents[5].Status })
		return slices.Equal(opened(), []string{fmt.Sprint(agents[5].PID, ".json")})
	})
}
