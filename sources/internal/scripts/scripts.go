// Package scripts looks at the files that hooks would run. It runs none of them.
package scripts

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"interlock/model/evidence"
	"interlock/model/hookcheck"
	"interlock/model/verdict"
	"interlock/sources/internal/file"
	"interlock/sources/internal/gitdir"
)

// Place looks through the cache, so that a finding comes and goes with its file.
func Place(cache *evidence.Cache, home, project, searchPath string) hookcheck.Place {
	return hookcheck.Place{
		Home: home, Project: project,
		File: func(path string) hookcheck.File {
			read := evidence.File[hookcheck.File]
			if isSystemFile(path) {
				read = evidence.Unwatched[hookcheck.File]
			}
			found, _ := read(cache, filepath.Clean(path), look)
			return found
		},
		Repository: func() (top string) {
			if project != "" {
				top, _ = gitdir.Top(cache, project, ".git")
			}
			return top
		},
		LacksProgram: func(name string) bool {
			lacks, _ := evidence.Unwatched(cache, name+" on PATH", func(string) (bool, error) { return lacksProgram(searchPath, name), nil })
			return lacks
		},
	}
}

// Check adds to each hook the findings on its command.
func Check(hooks []verdict.Declared, place hookcheck.Place) {
	for i, hook := range hooks {
		hooks[i] = hookcheck.Check(hook, place)
	}
}

// isSystemFile reports whether a path lies in one of the large folders that seldom
// change, and so are not worth watching.
func isSystemFile(path string) bool {
	return slices.ContainsFunc([]string{"/bin/", "/usr/", "/nix/", "/opt/homebrew/"}, func(dir string) bool { return strings.HasPrefix(path, dir) })
}

func lacksProgram(searchPath, name string) bool {
	return searchPath != "" && !slices.ContainsFunc(filepath.SplitList(searchPath), func(dir string) bool {
		return unix.Access(filepath.Join(dir, name), unix.X_OK) == nil
	})
}

// look tries again while the folder has only just changed, since an editor may save
// a file by moving it away first.
func look(path string) (hookcheck.File, error) {
	const fresh, pause = 40 * time.Millisecond, 5 * time.Millisecond
	for tries := fresh / pause; ; tries-- {
		found := lookOnce(path)
		if found.Kind == hookcheck.Regular && found.Executable {
			return found, nil
		}
		if dir, err := os.Stat(filepath.Dir(path)); err != nil || tries == 0 || time.Since(dir.ModTime()).Abs() > fresh {
			return found, nil
		}
		time.Sleep(pause)
	}
}

func lookOnce(path string) (found hookcheck.File) {
	var info unix.Stat_t
	switch err := unix.Stat(path, &info); {
	case file.Missing(err):
		found.Kind = hookcheck.Missing
	case err != nil:
	case info.Mode&unix.S_IFMT == unix.S_IFDIR:
		found.Kind = hookcheck.Folder
	case info.Mode&unix.S_IFMT == unix.S_IFREG:
		found = hookcheck.File{
			Kind: hookcheck.Regular, Executable: unix.Access(path, unix.X_OK) == nil, FirstLine: firstLine(path), Changed: time.Unix(info.Ctim.Unix()),
		}
	}
	return found
}

// firstLine reads as much as the kernel reads of a #! line.
func firstLine(path string) string {
	f, _, err := file.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	start := make([]byte, 256)
	n, _ := f.Read(start)
	line, _, _ := bytes.Cut(start[:n], []byte("\n"))
	return string(line)
}
