package alert

// This file sends desktop notifications through the terminal, so that they cross ssh.

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"

	"interlock/cmd/internal/tmux"
	"interlock/model"
	"interlock/model/crash"
	"interlock/model/text"
)

// Notifier returns a function to show each snapshot to, which never blocks. If notify is
// set, it sends one notification for all that is new in a snapshot.
func Notifier(terminal io.Writer) (see func(model.Snapshot)) {
	var before *model.Snapshot
	opened := time.Now()
	return func(s model.Snapshot) {
		if s.Notify && before != nil {
			if alerts := s.NewAlerts(before, opened); len(alerts) > 0 {
				crash.Go(func() { notify(terminal, headline(alerts)) })
			}
		}
		before = &s
	}
}

// headline may show on a lock screen. So of a problem it has only the code, since the message may
// quote a hook's command or its output.
func headline(alerts []model.Problem) string {
	words := alerts[0].Message
	if !alerts[0].IsNews {
		words = "there is a new problem, " + alerts[0].Code
	}
	if host := alerts[0].Host; host != "" {
		words = host + ": " + words
	}
	if words = text.Cut(words, 160); len(alerts) > 1 {
		words += fmt.Sprintf(" (and %d more)", len(alerts)-1)
	}
	return words
}

// notify writes to the terminals of tmux's clients themselves where it can. tmux passes nothing
// on by default, and even with allow-passthrough nothing from a pane that is out of sight.
func notify(terminal io.Writer, words string) {
	kind, sent := os.Getenv("TERM"), false
	if server := tmux.Parse(os.Getenv("TMUX")); server.Socket != "" {
		kind = "tmux"
		clients, _ := server.Run("list-clients", "-F", "#{client_control_mode} #{client_tty} #{client_termname}")
		for _, client := range clients {
			if parts := strings.Fields(client); len(parts) == 3 && parts[0] == "0" && writeTo(parts[1], sequence(parts[2], words)) == nil {
				sent = true
			}
		}
	}
	if !sent {
		_, _ = io.WriteString(terminal, sequence(kind, words)) // A terminal that has gone ends the console.
	}
}

func writeTo(device, sequence string) error {
	f, err := os.OpenFile(device, os.O_WRONLY|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(sequence)
	return err
}

// sequence goes by TERM, which alone is sure to cross ssh. The text begins with our name,
// since some terminals take one that begins with a digit for a command.
func sequence(term, words string) string {
	switch common := ansi.Notify("interlock: " + words); {
	case strings.HasPrefix(term, "tmux"), strings.HasPrefix(term, "screen"):
		return ansi.TmuxPassthrough(common)
	case strings.Contains(term, "kitty"):
		return ansi.DesktopNotification("interlock: " + words)
	case strings.HasPrefix(term, "foot"), strings.HasPrefix(term, "rxvt"):
		return ansi.URxvtExt("notify", "interlock", strings.ReplaceAll(words, ";", ","))
	default:
		return common
	}
}
