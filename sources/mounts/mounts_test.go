package mounts

import (
	"slices"
	"testing"
)

func TestFUSEMountsAreFoundInTheTable(t *testing.T) {
	got := fusePoints(`/dev/sda1 / ext4 rw 0 0
fusectl /sys/fs/fuse/connections fusectl rw 0 0
build1:/src /mnt/build\0401 fuse.sshfs rw 0 0
/dev/sdb1 /media/disk fuseblk rw 0 0
`)
	if !slices.Equal(got, []string{"/mnt/build 1", "/media/disk"}) {
		t.Errorf("got %q", got)
	}
}
