package testrig

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// HangMount covers dir, for the commands of an isolated home, with a FUSE mount
// that takes every request and answers none, as sshfs does with its network gone.
// mend takes the mount away, and fails the requests that wait.
func (h *Home) HangMount(dir string) (mend func()) {
	h.T.Helper()
	dir = h.Path(dir)
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		Skip(h.T, "needs /dev/fuse: "+err.Error())
	}
	h.inside(func() error {
		return unix.Mount("hung", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", fd))
	})
	device := os.NewFile(uintptr(fd), "fuse")
	go swallowRequests(device)
	// This comes before any clean-up, which would wait for a process that is stuck.
	context.AfterFunc(h.T.Context(), func() { device.Close() })
	mend = sync.OnceFunc(func() {
		h.inside(func() error { return unix.Unmount(dir, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) })
		device.Close()
	})
	h.T.Cleanup(mend)
	return mend
}

// swallowRequests answers only the kernel's greeting.
func swallowRequests(device *os.File) {
	const opInit, replySize = 26, 80
	request := make([]byte, 1<<20+4096)
	for {
		if _, err := device.Read(request); err != nil {
			return
		}
		if binary.NativeEndian.Uint32(request[4:]) != opInit {
			continue
		}
		reply := make([]byte, replySize)
		binary.NativeEndian.PutUint32(reply, replySize)
		copy(reply[8:], request[8:16])                // the request's id
		binary.NativeEndian.PutUint32(reply[16:], 7)  // the protocol's major version
		binary.NativeEndian.PutUint32(reply[20:], 31) // and its minor one
		_, _ = device.Write(reply)
	}
}
