package watch

import (
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// A blocking descriptor stays out of the runtime's poller, as a kqueue does on macOS.
func TestAnExitIsAwaitedEvenOutsideThePoller(t *testing.T) {
	cmd := exec.Command("sleep", "0.2")
	must(t, cmd.Start())
	defer func() { _ = cmd.Wait() }()
	fd, err := unix.PidfdOpen(cmd.Process.Pid, 0)
	must(t, err)
	watch := exitWatch{os.NewFile(uintptr(fd), "exit")}
	defer watch.Close()
	must(t, watch.wait())
	if exited, err := hasExited(fd, 0); !exited || err != nil {
		t.Errorf("the wait ended too soon: %v", err)
	}
}
