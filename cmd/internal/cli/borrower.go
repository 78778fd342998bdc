package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"interlock/model/text"
)

// borrower is a program that has the console's terminal while it runs.
type borrower struct {
	cmd *exec.Cmd
	// signals, if set, is where the console hears of SIGINT.
	signals chan<- os.Signal
	// until, if set, ends the program when the console is to end. An editor has none, since it may hold unsaved work.
	until context.Context
}

// lender is a wrapper around the terminal. A program needs the terminal itself: behind
// a wrapper it would get a pipe.
type lender interface{ Lend() *os.File }

func (b borrower) SetStdin(r io.Reader) {
	b.cmd.Stdin = r
	if wrapper, ok := r.(lender); ok {
		b.cmd.Stdin = wrapper.Lend()
	}
}

func (b borrower) SetStdout(w io.Writer) {
	b.cmd.Stdout = w
	if wrapper, ok := w.(lender); ok {
		b.cmd.Stdout = wrapper.Lend()
	}
}

// SetStderr does nothing. The console would draw over an error at once, so Run returns it.
func (borrower) SetStderr(io.Writer) {}

// Run fails with the program's own last words, if it has any.
func (b borrower) Run() error {
	// A pipe would be held open by whatever the program leaves running.
	stderr, err := os.CreateTemp("", "interlock-")
	if b.cmd.Stderr == nil && err == nil {
		b.cmd.Stderr = stderr
	}
	if err == nil {
		os.Remove(stderr.Name())
		defer stderr.Close()
	}
	if err := b.cmd.Start(); err != nil {
		return err
	}
	if b.until != nil {
		defer context.AfterFunc(b.until, func() { _ = b.cmd.Process.Signal(syscall.SIGTERM) })()
	}
	signal.Ignore(syscall.SIGINT) // Ctrl+C is meant for the program alone.
	if b.signals != nil {
		defer signal.Notify(b.signals, syscall.SIGINT)
	}
	if err = b.cmd.Wait(); err == nil {
		return nil
	}
	said, _ := io.ReadAll(io.NewSectionReader(stderr, 0, 1<<20))
	if said = bytes.TrimSpace(said); len(said) > 0 {
		return errors.New(text.Cut(string(said[bytes.LastIndexByte(said, '\n')+1:]), 200))
	}
	return err
}
