package tokens

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"interlock/statefiles/internal/disk"
)

// Prepare creates dir in a project that exists. With protect it needs root.
func (s Store) Prepare(dir string, protect bool) error {
	if protect && os.Geteuid() != 0 {
		return errors.New("only root can protect a folder: run the same command with sudo")
	}
	mkdirErr := os.Mkdir(dir, 0o755)
	if mkdirErr != nil && !errors.Is(mkdirErr, fs.ErrExist) {
		return disk.Cause(mkdirErr)
	}
	f, err := openDir(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if mkdirErr != nil {
		return nil
	}
	return disk.Cause(s.handOver(f, filepath.Dir(dir)))
}

// openDir follows no link, so that root takes over no folder elsewhere.
func openDir(dir string) (*os.File, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if _, notLink := os.Readlink(dir); err != nil && notLink == nil {
		return nil, disk.ErrLink
	}
	return f, disk.Cause(err)
}

// handOver gives what root has made to the project's user, who must write it.
func (s Store) handOver(f *os.File, project string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	var st unix.Stat_t
	if err := unix.Stat(project, &st); err != nil {
		return err
	}
	if st.Uid == 0 {
		return f.Chown(s.SudoUID, s.SudoGID)
	}
	return f.Chown(int(st.Uid), int(st.Gid))
}

// Create makes a state file. It gives fs.ErrExist if a fit one is there.
func (s Store) Create(path, content string) error {
	err := s.create(path, content, filepath.Dir(filepath.Dir(path)), 0o600)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	f, openErr := disk.OpenSole(path, os.O_RDONLY)
	if openErr == nil {
		f.Close()
	} else if !errors.Is(openErr, fs.ErrPermission) {
		return openErr
	}
	return err
}

func (s Store) create(path, content, project string, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return disk.Cause(err)
	}
	_, err = f.WriteString(content)
	err = cmp.Or(err, s.handOver(f, project), f.Sync(), f.Close())
	if err != nil {
		os.Remove(path) // a zero-byte file is corrupt, and the next run would keep it
		return disk.Cause(err)
	}
	return disk.Cause(disk.SyncDir(filepath.Dir(path)))
}

// Ignore appends the lines that a .gitignore lacks, with its own line ending.
func (s Store) Ignore(path string, lines []string) (added int, err error) {
	f, err := disk.OpenSole(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return len(lines), s.create(path, strings.Join(lines, "\n")+"\n", filepath.Dir(path), 0o644)
	}
	if err != nil {
		return 0, err
	}
	old, _, _, err := f.Content()
	f.Close()
	if err != nil {
		return 0, err
	}
	more, added := lacking(string(old), lines)
	if added == 0 {
		return 0, nil
	}
	f, err = disk.OpenSole(path, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return 0, err
	}
	_, err = f.WriteString(more)
	return added, disk.Cause(cmp.Or(err, f.Sync(), f.Close()))
}

func lacking(old string, lines []string) (more string, n int) {
	has, eol := map[string]bool{}, "\n"
	for line := range strings.Lines(strings.TrimPrefix(old, "\ufeff")) {
		has[strings.TrimPrefix(strings.TrimRight(line, " \r\n"), "/")] = true
	}
	if strings.Contains(old, "\r\n") {
		eol = "\r\n"
	}
	if old != "" && !strings.HasSuffix(old, "\n") {
		more = eol
	}
	for _, line := range lines {
		if !has[line] {
			more, n = more+line+eol, n+1
		}
	}
	return more, n
}

// Protect makes dir root's, with mode 1755. Its files keep their owners.
func (Store) Protect(dir string) error {
	f, err := openDir(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Chown(0, 0); err != nil {
		return disk.Cause(err)
	}
	return disk.Cause(cmp.Or(f.Chmod(fs.ModeSticky|0o755), f.Sync()))
}
