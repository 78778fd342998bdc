package transcript

import (
	"fmt"
	"io/fs"
	"syscall"
)

// stamp differs between any two versions of a file.
type stamp struct {
	// file is its device and inode.
	file                    string
	size, modified, changed int64
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{size: info.Size(), modified: info.ModTime().UnixNano()}
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		s.file, s.changed = fmt.Sprint(st.Dev, st.Ino), changeTime(st)
	}
	return s
}

// mayLeadTo reports whether the file is unchanged, or may have been only appended to.
func (s stamp) mayLeadTo(now stamp) bool {
	return now == s || (now.file == s.file && now.size > s.size)
}
