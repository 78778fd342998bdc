package keyboard

// countUnread is FIONREAD, the ioctl that counts the bytes that wait to be read.
const countUnread = 0x4004667f
