package settings

import (
	"strings"
	"testing"
	"time"
)

const stopHook = "hooks:\n  Stop:\n  - hooks:\n    - type: command\n\n      command: lint\n      timeout: 5\n      async: True\n"

func TestOnlyTheHooksOfFrontMatterAreRead(t *testing.T) {
	for text, line := range map[string]int{
		"---\n" + stopHook + "---\n": 7, "---\nabout: a: [b\n" + stopHook + "more: {\n  x\n---\nhooks: [\n": 8,
		strings.ReplaceAll("---\n"+stopHook+"---", "\n", "\r\n"):                                     7,
		"---\n\"hooks\": {Stop: [{hooks: [&a {type: command, command: lint, async: true}]}]}\n---\n": 2,
		"---\nabout: [\n  hooks: x\n---\n":                                                           0, stopHook: 0, "---\n" + stopHook: 0, "---\nhooks:\n---\n": 0, "---\nhooks: []\n---\n": 0, "": 0,
	} {
		c := ParseFrontMatter("f", []byte(text), time.Time{})
		if len(c.Doubts) > 0 || len(c.Hooks) != min(line, 1) {
			t.Errorf("%q gave %+v", text, c)
		} else if line > 0 {
			if d := c.Hooks[0]; d.Command != "lint" || d.Line != line || !d.Async || !d.Conditional || len(d.Findings) > 0 {
				t.Errorf("%q gave %+v", text, d)
			}
		}
	}
}

func TestHooksThatCannotBeReadAreOneWarning(t *testing.T) {
	laughs := "hooks:\n  a: &a [x, x, x, x, x, x, x, x, x]\n"
	for name := 'b'; name < 'm'; name++ {
		laughs += "  " + string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 9) + "]\n"
	}
	for _, block := range []string{
		"hooks: [\n", "hooks:\n\tStop: x\n", "hooks:x\n", "hooks: lint.sh\n", "hooks: [lint.sh]\n", "hooks: *gone\n", "hooks: &a [*a]\n", "hooks: {[a]: b}\n", laughs,
		"hooks: " + strings.Repeat("[", 30000) + strings.Repeat("]", 30000) + "\n", "hooks:\n" + strings.Repeat("  # note\n", 20000),
	} {
		c := ParseFrontMatter("f", []byte("---\nname: x\n"+block+"---\n"), time.Time{})
		if len(c.Hooks) > 0 || len(c.Doubts) != 1 || c.Doubts[0].File != "f" || c.Doubts[0].Line != 3 {
			t.Errorf("%.40q gave %+v", block, c)
		}
	}
}
