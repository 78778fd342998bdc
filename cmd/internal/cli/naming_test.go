package cli

import (
	"strings"
	"testing"

	"interlock/model"
)

func TestTheLongestHostTakesAName(t *testing.T) {
	hosts := []string{"vm", "ssh://vm:22", "ssh", "local"}
	for name, want := range map[string]string{
		"vm:etl": "vm etl", "vm:a:b": "vm a:b", "ssh://vm:22:etl": "ssh://vm:22 etl", "local:etl": "local etl",
		"etl": " ", "vm:": " ", "vm2:etl": " ", ":etl": " ",
	} {
		if host, session := cutHost(name, hosts); host+" "+session != want {
			t.Errorf("%q: got %q and %q", name, host, session)
		}
	}
}

func TestAMissingSessionIsLookedForOnTheOtherHosts(t *testing.T) {
	with := func(host, session string) model.Host {
		return model.Host{Name: host, Last: &model.Snapshot{Sessions: []model.Session{{ID: "sess-1", Name: session}}}}
	}
	for want, hosts := range map[string][]model.Host{
		"write 'a:my etl' or 'c:my etl'":       {with("a", "my etl"), with("b", "web"), with("c", "my etl"), {Name: "down"}},
		"on one of those, write 'down:my etl'": {with("b", "web"), {Name: "down"}},
		"":                                     {with("b", "web")},
	} {
		if got := whereElse("my etl", hosts); !strings.HasSuffix(got, want) || (want == "") != (got == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnyTargetBecomesOnePlainWord(t *testing.T) {
	want := model.Target{Name: "-x'; $(kill) #{a}\\;", Identity: "1"}
	word := encodeTarget(want)
	if got, err := decodeTarget(word); err != nil || got != want || strings.Trim(word, "0123456789abcdef") != "" {
		t.Errorf("%q gives %+v and %v", word, got, err)
	}
}
