package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"interlock/model/verdict"
)

// These bound the hooks in front matter, whose aliases could otherwise grow without end.
const longestFrontMatter, deepestFrontMatter = 64 << 10, 16

var (
	errTooLong = errors.New("they are over 64 KiB")
	errTooDeep = errors.New("they are nested too deeply")
)

// ParseFrontMatter reads the hooks at the top of a Markdown file. Whatever else stands there is not
// parsed, since the agent forgives much in it that is no YAML.
func ParseFrontMatter(path string, content []byte, modified time.Time) Content {
	block, line := hooksBlock(string(content))
	if block == "" {
		return Content{}
	}
	var root yaml.Node
	err, converted := errTooLong, jsonByLine{line: 1}
	if len(block) <= longestFrontMatter {
		err = yaml.Unmarshal([]byte(strings.Repeat("\n", line-1)+block), &root)
	}
	if err == nil && (len(root.Content) == 0 || root.Content[0].Kind != yaml.MappingNode) {
		err = errors.New("a space must follow the colon")
	}
	if err == nil {
		err = converted.write(root.Content[0], 0)
	}
	var parsed Content
	if err == nil {
		parsed, _ = Parse(path, []byte(converted.String()), modified, FrontMatter) // Only faulty JSON would be rejected.
		if hooks := gjson.Get(converted.String(), "hooks"); len(parsed.Hooks) == 0 && !hooks.IsObject() && len(hooks.Array()) > 0 {
			err = errors.New("they must have a list for each event")
		}
	}
	if err != nil {
		doubt := verdict.LevelWarning.Because("bad-front-matter", "the hooks in its front matter cannot be read, and may never run: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		doubt.File, doubt.Line = path, line
		return Content{Doubts: []verdict.Finding{doubt}}
	}
	for i := range parsed.Hooks {
		parsed.Hooks[i].Conditional = true // It runs only while its subagent or skill is in use.
	}
	return Content{Settings: verdict.Settings{File: path, Modified: modified, Hooks: parsed.Hooks}}
}

// hooksBlock gives the key "hooks" of the front matter with all that belongs to it, and its line.
func hooksBlock(content string) (block string, firstLine int) {
	var number, start, end int
	for line := range strings.Lines(content) {
		number++
		key, _, _ := strings.Cut(line, ":")
		isFence := strings.TrimSpace(line) == "---"
		switch {
		case number == 1 && !isFence:
			return "", 0
		case number > 1 && isFence:
			return block, firstLine
		case firstLine == 0 && strings.Trim(strings.TrimRight(key, " "), `"'`) == "hooks" && key != line:
			start, firstLine, block = end, number, line
		case firstLine > 0 && start+len(block) == end && strings.ContainsAny(line[:1], " \t\r\n#-]}"):
			block = content[start : end+len(line)]
		}
		end += len(line)
	}
	return "", 0 // Without its second fence it is no front matter.
}

// jsonByLine writes YAML as JSON that has each value on the same line, so that findings name the right one.
type jsonByLine struct {
	strings.Builder
	line int
}

func (j *jsonByLine) write(node *yaml.Node, depth int) error {
	switch {
	case depth > deepestFrontMatter:
		return errTooDeep
	case j.Len() > 4*longestFrontMatter:
		return errTooLong
	case node.Kind == yaml.AliasNode:
		return j.write(node.Alias, depth+1)
	}
	for ; j.line < node.Line; j.line++ {
		j.WriteByte('\n')
	}
	if node.Kind == yaml.ScalarNode {
		j.WriteString(scalarJSON(node))
		return nil
	}
	isMapping := node.Kind == yaml.MappingNode
	brackets := map[bool]string{true: "{}", false: "[]"}[isMapping]
	j.WriteByte(brackets[0])
	for i, child := range node.Content {
		switch {
		case isMapping && i%2 == 1:
			j.WriteByte(':')
		case i > 0:
			j.WriteByte(',')
		}
		if isMapping && i%2 == 0 {
			if child.Kind != yaml.ScalarNode || child.Value == "<<" {
				return fmt.Errorf("line %d: a key is no plain text", child.Line)
			}
			child = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: child.Value, Line: child.Line}
		}
		if err := j.write(child, depth+1); err != nil {
			return err
		}
	}
	j.WriteByte(brackets[1])
	return nil
}

func scalarJSON(node *yaml.Node) string {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return "null"
	case tag != "!!str" && json.Valid([]byte(strings.ToLower(node.Value))):
		return strings.ToLower(node.Value)
	}
	quoted, _ := json.Marshal(node.Value) // A string never fails.
	return string(quoted)
}
