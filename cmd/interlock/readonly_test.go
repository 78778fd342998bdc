package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"interlock/cmd/internal/cli"
	"interlock/cmd/testrig"
)

// everyFile describes each file and folder of a home.
func everyFile(h *testrig.Home) (files []string) {
	testrig.Must(h.T, filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		if info, statErr := entry.Info(); statErr == nil {
			files = append(files, fmt.Sprint(path, " ", info.Size(), " ", info.ModTime()))
		}
		return err
	}))
	return files
}

func TestNoCommandWritesWhenItIsReadOnly(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := &chat{Home: h, agent: h.Agent("api", "src/api")}
	c.add(c.path(), strings.Repeat(typedRecord, 5000)) // It is long enough to get a summary.
	h.Run("arm", "api")
	h.Config(`bell = true`)
	h = h.As(c.agent)
	arguments := map[string]string{
		"hook run": "-- true", "lock": "-- true", "while-armed": "-- echo monitoring", "capture run": "-- true", "capture commit": "1.1 a b",
		"ack": "--all", "serve": "once", "token init": ".", "token clear": "--all", "token set": "t.json --ttl 1m", "token consume": "t.json",
	}
	runsUntil := map[string]string{"watch": "sessions", "while-armed": "monitoring"}
	before := everyFile(h)
	var try func(command *cobra.Command)
	try = func(command *cobra.Command) {
		name := strings.TrimSpace(strings.TrimPrefix(command.CommandPath(), "interlock"))
		p := h.Start(strings.Fields("--read-only " + name + " " + arguments[name])...)
		if text, runsOn := runsUntil[name]; runsOn {
			p.Await(text)
			p.Signal(syscall.SIGTERM)
		}
		p.Wait()
		if diff := cmp.Diff(before, everyFile(h)); diff != "" {
			t.Fatalf("%s has written:\n%s", name, diff)
		}
		for _, below := range command.Commands() {
			try(below)
		}
	}
	try(cli.Commands())
}
