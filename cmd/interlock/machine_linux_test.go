package main

import (
	"strings"
	"testing"

	"interlock/cmd/testrig"
)

const machineID = "0123456789abcdef0123456789abcdef\n"

func TestAHoldOutlastsANewHostNameWhereThereIsNoMachineID(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Isolated()
	h.Cover("/etc/machine-id", "")
	h.SetHostName("first")
	h.Run("lockdown")
	h.Run("capture", "pause", "--privacy")
	for _, name := range []string{"second", "third"} {
		h.SetHostName(name)
		if holds := h.Status().Capture.Holds; len(holds) != 2 || !strings.Contains(h.Run("log"), "privacy") {
			t.Errorf("as %s the holds are %+v", name, holds)
		}
		h.Cover("/proc/sys/kernel/random/boot_id", "after-"+name) // The machine restarts.
	}
	// It gets an id at last, and with it a new folder.
	h.Cover("/etc/machine-id", machineID)
	wantText(t, h.Run("status", "--line"), "LOCKDOWN")
	h.Run("lockdown", "--release")
	if holds := h.Status().Capture.Holds; len(holds) != 1 {
		t.Errorf("after the release the holds are %+v", holds)
	}
}

func TestAPauseFromWhereTheMachineIDIsHiddenStopsTheRecorder(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	desk, sandboxed := d.Isolated(), d.Isolated()
	desk.Cover("/etc/machine-id", machineID)
	sandboxed.Cover("/etc/machine-id", "")
	sandboxed.SetHostName("sandbox")
	desk.Start("capture", "run", "--", "sh", "-c", monitor)
	pids := awaitStarts(desk, 1)
	wantText(t, sandboxed.Run("status"), "capture is open", "1 recorder")
	sandboxed.Run("capture", "pause")
	desk.AwaitGone(pids...)
}
