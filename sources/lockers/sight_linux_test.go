package lockers

import "testing"

func TestHidepidBlindsAllButTheExemptGroup(t *testing.T) {
	const plain = "proc /proc proc rw,relatime 0 0\n"
	for options, want := range map[string]bool{
		"rw": false, "rw,hidepid=invisible": true, "hidepid=2,gid=8": true, "rw,gid=7,hidepid=noaccess": false, "gid=7,hidepid=ptraceable": true,
	} {
		mounts := plain + "proc /proc proc " + options + " 0 0\nproc /other proc hidepid=2 0 0\n"
		if got := hidesProcesses(mounts, []int{7}); got != want {
			t.Errorf("%s: got %t", options, got)
		}
	}
}
