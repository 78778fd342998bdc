package toolinput

import (
	"testing"

	"github.com/tidwall/gjson"

	"interlock/model/activity"
)

func TestOnlyACommandOrAPathCountsAsTheCommand(t *testing.T) {
	for input, want := range map[string]activity.Input{
		`{"description": "d", "command": "a\nb"}`:          {Command: "a⏎b"},
		`{"command": ["bash", "-lc", "ls"]}`:               {Command: "ls"},
		`{"content": "secret", "file_path": "/a"}`:         {Command: "/a"},
		`{"prompt": "secret", "subagent_type": "Explore"}`: {Command: "Explore"},
		`{"message": "secret"}`:                            {Other: `{"message": "secret"}`},
		`{"questions": [{"question": "Which?"}]}`:          {Other: "Which?"},
		`{}`: {},
	} {
		if got := Describe(gjson.Parse(input)); got != want {
			t.Errorf("%s: got %+v", input, got)
		}
	}
}
