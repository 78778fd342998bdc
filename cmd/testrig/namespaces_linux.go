package testrig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Isolated is the same home, whose commands have their own mounts and host name,
// and no network but their own loopback. They keep the machine's pids. All of
// them, and all that they leave behind, are killed when the test ends.
func (h *Home) Isolated() *Home {
	h.T.Helper()
	NeedRoot(h.T, "to make namespaces")
	other := *h
	other.namespaces = &namespaces{calls: make(chan func())}
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with this goroutine.
		if unix.Gettid() == os.Getpid() {
			// The main thread cannot end, and /proc/self would show its mounts.
			defer runtime.UnlockOSThread()
			done := make(chan struct{})
			go func() {
				runtime.LockOSThread()
				close(done)
				other.namespaces.serve()
			}()
			<-done
			return
		}
		other.namespaces.serve()
	}()
	h.T.Cleanup(func() { close(other.namespaces.calls) })

	var network string
	err := other.namespaces.do(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWUTS); err != nil {
			return err
		}
		network, err = os.Readlink("/proc/thread-self/ns/net")
		return errors.Join(err, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), raiseLoopback())
	})
	if err != nil {
		Skip(h.T, "needs mount and network namespaces: "+err.Error())
	}
	h.T.Cleanup(func() {
		Until(h.T, "the namespace to be empty", func() bool { return killAllIn(network) == 0 })
	})
	return &other
}

func (n *namespaces) serve() {
	for call := range n.calls {
		call()
	}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// killAllIn kills the processes of a network namespace that a test has made.
func killAllIn(network string) (found int) {
	links, _ := filepath.Glob("/proc/[0-9]*/ns/net")
	for _, link := range links {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(filepath.Dir(link))))
		if target, _ := os.Readlink(link); target == network && pid != os.Getpid() {
			_ = unix.Kill(pid, unix.SIGKILL)
			found++
		}
	}
	return found
}

// inside runs f in the namespaces of an isolated home.
func (h *Home) inside(f func() error) {
	h.T.Helper()
	if h.namespaces == nil {
		h.T.Fatal("this needs a home that is Isolated")
	}
	Must(h.T, h.namespaces.do(f))
}

// Cover makes the commands of an isolated home see content in the file at path.
func (h *Home) Cover(path, content string) {
	h.T.Helper()
	*h.sockets++
	source := h.Write(fmt.Sprint("covers/", *h.sockets), content)
	h.inside(func() error { return unix.Mount(source, path, "", unix.MS_BIND, "") })
}

// SetHostName renames the machine, for the commands of an isolated home.
func (h *Home) SetHostName(name string) {
	h.T.Helper()
	h.inside(func() error { return unix.Sethostname([]byte(name)) })
}

// MakeReadOnly has the commands of an isolated home fail to write under dir,
// even as root, until undo is called.
func (h *Home) MakeReadOnly(dir string) (undo func()) {
	h.T.Helper()
	dir = h.Path(dir)
	h.inside(func() error {
		return errors.Join(os.MkdirAll(dir, 0o700), unix.Mount(dir, dir, "", unix.MS_BIND, ""), unix.Mount("", dir, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	})
	return func() { h.inside(func() error { return unix.Unmount(dir, unix.MNT_DETACH) }) }
}

// SmallDisk gives the commands of an isolated home a small file system at dir. It returns
// the path by which the test itself reaches that.
func (h *Home) SmallDisk(dir string) (fromOutside string) {
	h.T.Helper()
	dir = h.Path(dir)
	h.inside(func() error {
		fromOutside = fmt.Sprintf("/proc/%d/task/%d/root%s", os.Getpid(), unix.Gettid(), dir)
		return errors.Join(os.MkdirAll(dir, 0o700), unix.Mount("tmpfs", dir, "tmpfs", 0, "size=4m,nr_inodes=1024"))
	})
	return fromOutside
}

// WithOwnPIDs runs a test again in a process that has private pid and mount namespaces. So
// what it ends can only be its own, and nothing that it leaves outlives it.
func WithOwnPIDs(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	if os.Getenv(builtVariable) != "" {
		test(t)
		return
	}
	t.Parallel()
	Binary(t)
	NeedRoot(t, "to make a pid namespace")
	Need(t, "unshare", "bash")
	unshare := []string{"--pid", "--fork", "--kill-child", "--mount-proc"}
	if out, err := exec.Command("unshare", append(unshare, "true")...).CombinedOutput(); err != nil {
		Skip(t, "needs pid namespaces: "+string(out))
	}
	self, err := os.Executable()
	Must(t, err)
	// The shell is the first process there, and takes up the orphans.
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.Command("unshare", append(unshare, "bash", "-c", `"$@"; exit $?`, "bash", self, "-test.v", "-test.timeout=5m", "-test.run", only)...)
	cmd.Env = append(os.Environ(), builtVariable+"="+binDir)
	switch out, err := cmd.CombinedOutput(); {
	case err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
		Skip(t, string(out))
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Fatalf("in its own pid namespace: %v\n%s", err, out)
	}
}
