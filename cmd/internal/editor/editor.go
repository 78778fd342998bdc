// Package editor opens the user's editor on a file.
package editor

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// At prepares a run of $EDITOR on a file, at a line unless that is 0. The variable is
// the user's own shell text. The file's name is only ever an argument.
func At(file string, line int) *exec.Cmd {
	editor := cmp.Or(strings.TrimSpace(os.Getenv("EDITOR")), strings.TrimSpace(os.Getenv("VISUAL")), "vi")
	args := []string{file}
	if number := strconv.Itoa(line); line > 0 {
		switch filepath.Base(strings.Fields(editor)[0]) {
		case "code", "codium", "cursor":
			args = []string{"--goto", file + ":" + number}
		case "hx", "subl", "zed":
			args = []string{file + ":" + number}
		default:
			args = []string{"+" + number, file}
		}
	}
	return exec.Command("/bin/sh", append([]string{"-c", editor + ` "$@"`, "editor"}, args...)...)
}
