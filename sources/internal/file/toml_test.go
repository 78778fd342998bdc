package file

import (
	"errors"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

var dotted = strings.Repeat("a.", 100) + "a"

var tooNested = []string{
	dotted + " = 1",
	"[" + dotted + "]",
	"[[" + dotted + "]]",
	strings.Repeat(`"a" . `, 100) + "a = 1",
	"a = " + strings.Repeat("[", 100),
	"a = " + strings.Repeat("{a = ", 100),
	"a = [{b = 1, " + dotted + " = 1}]",
	"a = {\n" + dotted + " = 1}",
	"[" + dotted[:19] + "]\n" + dotted[:19] + " = 1",
	"[" + strings.Repeat("a", 600) + "]",
	"a = '''x''''\n" + dotted + " = 1",
	`a = 'x\'` + "\n" + dotted + " = 1",
}

var harmless = []string{
	"# " + dotted + "\n[push]\r\nauto_arm = true",
	`a = "\"` + dotted + `[[[["`,
	"a = '''\n" + dotted + " = 1\n'''",
	"a = [" + strings.Repeat("1.5, [2.5], ", 99) + "]",
	"a = [" + strings.Repeat("{b.c = 1},\n", 99) + "]",
	strings.Repeat("[[a.b]]\nc.d = 1.5\n", 300),
}

func TestTOMLThatIsTooNestedIsRefusedAndNoOther(t *testing.T) {
	for _, content := range tooNested {
		if err := CheckTOML([]byte(content)); !errors.Is(err, ErrTooNested) {
			t.Errorf("%.60q gave %v", content, err)
		}
	}
	for _, content := range harmless {
		if err := CheckTOML([]byte(content)); err != nil {
			t.Errorf("%.60q gave %v", content, err)
		}
	}
}

func FuzzCheckTOML(f *testing.F) {
	for _, content := range append(tooNested, harmless...) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if CheckTOML([]byte(content)) != nil {
			return
		}
		meta, _ := toml.Decode(content, &struct{}{})
		for _, key := range meta.Keys() {
			if len(key) > maxTOMLDepth {
				t.Fatalf("%q has the key %v", content, key)
			}
		}
	})
}
