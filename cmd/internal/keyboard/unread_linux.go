package keyboard

import "golang.org/x/sys/unix"

// countUnread is the ioctl that counts the bytes that wait to be read.
const countUnread = unix.TIOCINQ
