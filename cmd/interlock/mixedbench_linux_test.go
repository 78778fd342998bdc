package main

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
)

// BenchmarkMixedSessions has 13 real threads of Codex, 13 real sessions of Gemini CLI, 14
// stand-ins for Claude Code, and 2,000 other processes.
// The target is at most 0.6 times htop's first frame, a quarter of its idle CPU, and for should-arm 3 times an
// empty Go program.
func BenchmarkMixedSessions(b *testing.B) {
	const each = 13
	testrig.Need(b, "htop")
	once(b, func() {
		h, _ := testrig.NewHome(b).SessionBus()
		box := h.Desktop().Sandbox()
		var projects []string
		for i := range each {
			projects = append(projects, fmt.Sprint("codex", i))
		}
		box.SetUpCodex(projects...)
		box.SetUpGemini("")
		box.Run("guard", "install", "--agent", "codex", "--agent", "gemini")
		claudes := crowd(box.Home, nil, 40-2*each)
		for i, project := range projects {
			c := box.Codex("src/" + project)
			if i == 0 {
				c.TrustHooks()
			}
			c.Type("RUN:true").Await(`• ok`)
			box.Gemini(fmt.Sprint("src/gemini", i)).Type("hello").Await(`✦ ok`)
		}
		box.Background(box.Program("sh", "-c", "for i in $(seq 2000); do sleep 1000 & done; echo started; wait")).Await("started")
		box.Run("arm", "gemini0")
		syscall.Sync()
		time.Sleep(10 * time.Second)
		watch := box.Watch()
		watch.Until("all to be idle", func(s model.Snapshot) bool { return s.Totals().Live == 40 && s.Totals().Waiting == 0 })
		watch.Signal(syscall.SIGTERM)

		b.Run("FirstFrame", func(b *testing.B) {
			once(b, func() { compareFirstFrameWithHtop(b, box.Home, "40 sessions(?s:.*)s00013") })
		})
		b.Run("Idle", func(b *testing.B) { once(b, func() { compareIdleWithHtop(b, box.Home, "s00013.*healthy") }) })
		for name, hook := range map[string]*testrig.Home{"ShouldArm": box.As(claudes[0]), "ShouldArmByDirectory": box.In("src/gemini0")} {
			b.Run(name, func(b *testing.B) {
				once(b, func() { compareWithEmpty(b, hook, func() *exec.Cmd { return hook.Command("should-arm") }) })
			})
		}
	})
}
