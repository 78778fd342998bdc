package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/google/go-cmp/cmp"

	"interlock/cmd/testrig"
	"interlock/model/config"
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(filepath.Join(testrig.Root(), path))
	testrig.Must(t, err)
	return string(data)
}

func TestTheReferencesHaveNotDrifted(t *testing.T) {
	for path, want := range pages() {
		if diff := cmp.Diff(want, read(t, path)); diff != "" {
			t.Errorf("%s has drifted; run `make docs`:\n%s", path, diff)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	defaults, err := toml.Marshal(config.Default())
	testrig.Must(t, err)
	meta, err := toml.Decode(string(defaults), &config.Config{})
	testrig.Must(t, err)
	page := read(t, "docs/configuration.md")
	for _, key := range meta.Keys() {
		if name := key[len(key)-1]; meta.Type(key...) != "Hash" && !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/configuration.md lacks %s", key)
		}
	}
}
