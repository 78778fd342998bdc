// Package editor opens the user's editor on a file.
package editor

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Command is a run of the editor, which gets the terminal from the console.
type Command struct{ *exec.Cmd }

// At prepares a run of $EDITOR on a file, at a line unless that is 0. The variable is
// the user's own shell text. The file's name is only ever an argument.
func At(file string, line int) Command {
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
	return Command{exec.Command("/bin/sh", append([]string{"-c", editor + ` "$@"`, "editor"}, args...)...)}
}

// lender is a wrapper around the terminal. An editor needs the terminal itself: behind
// a wrapper it would get a pipe.
type lender interface{ Lend() *os.File }

// SetStdin gives the editor the keyboard.
func (c Command) SetStdin(r io.Reader) {
	c.Stdin = r
	if wrapper, ok := r.(lender); ok {
		c.Stdin = wrapper.Lend()
	}
}

// SetStdout gives the editor the screen.
func (c Command) SetStdout(w io.Writer) {
	c.Stdout = w
	if wrapper, ok := w.(lender); ok {
		c.Stdout = wrapper.Lend()
	}
}

// SetStderr says where the editor's errors go.
func (c Command) SetStderr(w io.Writer) { c.Stderr = w }
