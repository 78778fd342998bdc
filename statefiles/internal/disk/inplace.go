package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Sole is an open regular file that has no other name. It is the in-place
// discipline: nothing here creates, unlinks or renames. Errors leave the path out.
type Sole struct{ *os.File }

// OpenSole refuses a hard link, whose other name may be a secret's or a
// setting's, as Open refuses a symbolic one.
func OpenSole(path string, flag int) (Sole, error) {
	f, info, err := Open(path, flag)
	if err != nil {
		return Sole{}, err
	}
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		f.Close()
		return Sole{}, errors.New("it is hard-linked to another name")
	}
	return Sole{f}, nil
}

// Lock waits at most Patience for the file's own lock, which Close releases. It
// needs no right to the folder.
func (s Sole) Lock() error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(time.Millisecond) {
		if err := unix.Flock(int(s.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		if time.Now().After(deadline) {
			return ErrBusy
		}
	}
}

// Content is what the file holds, and a stamp that any later write changes.
func (s Sole) Content() (data []byte, stamp string, info fs.FileInfo, err error) {
	var st unix.Stat_t
	info, err = s.Stat()
	if err == nil {
		err = unix.Fstat(int(s.Fd()), &st)
	}
	if err != nil {
		return nil, "", nil, Cause(err)
	}
	data, err = ReadAll(s.File, info)
	return data, fmt.Sprintf("%d.%d.%d", st.Ino, st.Size, st.Ctim.Nano()), info, err
}

// Rewrite puts data in the place of old, then reads it back by its path, where
// a writer that takes no lock may have put another file or other content.
func (s Sole) Rewrite(old, data []byte) (written []byte, err error) {
	if err := Overwrite(s.File, old, data); err != nil {
		return nil, Cause(err)
	}
	ours, _ := s.Stat()
	written, there, err := Read(s.Name())
	if err != nil || !os.SameFile(ours, there) || !bytes.Equal(bytes.TrimRight(written, "\n"), bytes.TrimRight(data, "\n")) {
		return nil, errors.New("something else wrote or replaced it at the same moment: look again")
	}
	return written, nil
}
