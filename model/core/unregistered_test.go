package core_test

import (
	"testing"
	"time"
)

func TestAnAgentThatHasRemovedItsEntryGetsTimeToExit(t *testing.T) {
	for _, exits := range []bool{true, false} {
		inMemory(t, func(m *memory) {
			m.config.Processes.Agents = []string{"toy"}
			web, latest := m.start("web"), m.watch()
			m.shows(latest(29*time.Second), "web:off")
			m.change(func() { delete(m.entries, "/toy/web") }, "/toy")
			m.shows(latest(3*time.Second), "") // All processes have been listed again meanwhile.
			if exits {
				m.kill(web)
			}
			if problems := latest(5 * time.Second).Problems; (len(problems) == 0) != exits {
				t.Errorf("with its exit being %t: got %+v", exits, problems)
			}
		})
	}
}
