package procs

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/consent"
)

const afterName = " S 7 1 1 0 -1 4194560 100 0 0 0 0 0 0 0 20 0 1 0 4242 1000 100\n"

func FuzzParseStat(f *testing.F) {
	f.Add("agent", "")
	f.Add("a) Z 1 (b\n", "1 (x) S")
	f.Fuzz(func(t *testing.T, name, junk string) {
		got, err := parseStat([]byte("12 (" + name + ")" + afterName))
		if want := (consent.Process{Parent: 7, Group: 1, Leader: 1, Life: consent.LifeRunning, Name: name, Start: "4242"}); err != nil || got != want {
			t.Fatalf("got %+v, %v", got, err)
		}
		if p, err := parseStat([]byte(junk)); (err == nil) != (p.Life != consent.LifeUnknown) {
			t.Fatalf("junk gave %+v, %v", p, err)
		}
	})
}

func TestTheProbeIsInvisibleToTheListener(t *testing.T) {
	t.Chdir(t.TempDir())
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "s"})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if got := (System{}).Socket("s").Node; got != consent.NodeListening {
		t.Fatalf("node is %d", got)
	}
	// Connections queue in order, so ours comes first only if the probe made none.
	ours, err := net.Dial("unix", "s")
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(ours, "x")
	ours.Close()
	_ = listener.SetDeadline(time.Now().Add(time.Minute))
	first, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	if n, _ := first.Read(make([]byte, 1)); n != 1 {
		t.Error("the probe connected")
	}
}

func TestNamedFindsALongNameThatTheKernelCut(t *testing.T) {
	self := System{}.Process(os.Getpid())
	if found, err := (System{}).Named([]string{self.Name}); err != nil || !strings.Contains(fmt.Sprint(found), fmt.Sprint(self)) {
		t.Errorf("%v, %v", found, err)
	}
	if !HasName([]string{"simplescreenrecorder"}, "simplescreenrec") || HasName([]string{"obs"}, "obsidian") {
		t.Error("HasName")
	}
}

func TestLinuxPassesEveryProbe(t *testing.T) {
	probes := Probes(true)
	if len(probes) != 6 || slices.ContainsFunc(probes, func(p model.Probe) bool { return p.Failed }) {
		t.Errorf("got %+v", probes)
	}
}
