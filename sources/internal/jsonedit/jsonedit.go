// Package jsonedit adds items to JSON text, and takes them out again, so that every
// other byte stays as it was. The text must be valid JSON, but for comments.
package jsonedit

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	space = " \t\r\n"
	// wasEmpty follows the bracket of a container that was there, empty, before it got
	// its item. So Remove can tell it from one that was made for the item.
	wasEmpty = " "
)

// Node is a value in a text.
type Node struct {
	gjson.Result
	// Key is its name, if it is a member of an object.
	Key string
	// begin is where it begins, with its key, and depth how many containers enclose it.
	begin, depth int
}

// Root is the value that the whole text holds.
func Root(text string) Node {
	root := gjson.Parse(WithoutComments(text))
	root.Raw = strings.TrimRight(root.Raw, space)
	return Node{Result: root, begin: root.Index}
}

// WithoutComments gives the text with spaces in place of its // and /* */ comments. Every
// offset and every line break stays.
func WithoutComments(text string) string {
	blanked := []byte(text)
	for at := 0; at < len(text); at++ {
		var length int
		switch rest := text[at:]; {
		case rest[0] == '"':
			at += len(gjson.Parse(rest).Raw) - 1
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			length = len(line)
		case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			length = strings.Index(rest[2:], "*/") + len("/**/")
		}
		for i := at; i < at+length; i++ {
			if text[i] != '\n' && text[i] != '\r' {
				blanked[i] = ' '
			}
		}
		at += max(length-1, 0)
	}
	return string(blanked)
}

// Begin is the offset of the value in the text, or of its key if it has one.
func (n Node) Begin() int { return n.begin }

func (n Node) end() int { return n.Index + len(n.Raw) }

// Items are the members of an object, or the elements of an array.
func (n Node) Items() (items []Node) {
	if !n.IsObject() && !n.IsArray() {
		return nil
	}
	n.ForEach(func(key, value gjson.Result) bool {
		item := Node{Result: value, begin: value.Index, depth: n.depth + 1}
		if n.IsObject() {
			item.Key, item.begin = key.Str, key.Index
		}
		items = append(items, item)
		return true
	})
	return items
}

// Member is an object's last member of that name, which is the one that counts.
func (n Node) Member(key string) (member Node) {
	if !n.IsObject() {
		return member
	}
	for _, item := range n.Items() {
		if item.Key == key {
			member = item
		}
	}
	return member
}

// style is how a text is laid out.
type style struct{ newline, indent string }

func styleOf(text string) style {
	s := style{newline: "\n", indent: "  "}
	if strings.Contains(text, "\r\n") {
		s.newline = "\r\n"
	}
	if items := Root(text).Items(); len(items) > 0 {
		before := text[:items[0].begin]
		lead := before[strings.LastIndexByte(before, '\n')+1:]
		if lead != "" && strings.Trim(lead, space) == "" {
			s.indent = lead
		}
	}
	return s
}

// lineAt begins a line at that depth.
func (s style) lineAt(depth int) string { return s.newline + strings.Repeat(s.indent, depth) }

// Format lays out a value in the default style.
func Format(value string) string { return styleOf("").format(value, 0) }

func (s style) format(value string, depth int) string {
	var laidOut bytes.Buffer
	_ = json.Indent(&laidOut, []byte(value), "", s.indent) // The caller's value is valid.
	return strings.ReplaceAll(laidOut.String(), "\n", s.lineAt(depth))
}

// Append adds value to the end of a container, in the text's own style. key is for
// an object, and must need no escaping.
func Append(text string, container Node, key, value string) string {
	s := styleOf(text)
	item := s.format(value, container.depth+1)
	if container.IsObject() {
		item = `"` + key + `": ` + item
	}
	item = s.lineAt(container.depth+1) + item
	if items := container.Items(); len(items) > 0 {
		// A comment after the last item stays beside it.
		end := items[len(items)-1].end()
		at := end + len(strings.TrimRight(text[end:container.end()-1], space))
		return text[:end] + "," + text[end:at] + item + text[at:]
	}
	at := container.Index + 1
	return text[:at] + wasEmpty + item + s.lineAt(container.depth) + text[at:]
}

// Replace puts value, as it is, in the place of an element of an array.
func Replace(text string, element Node, value string) string {
	return text[:element.Index] + value + text[element.end():]
}

// Remove takes out the last node of path, which leads down from the root. Each
// container that only held it goes too, unless it was there before Append filled it.
// If that is true even of the root, gone is set and the root is left empty.
func Remove(text string, path []Node) (_ string, gone bool) {
	container, item := path[len(path)-2], path[len(path)-1]
	items := container.Items()
	for i, sibling := range items {
		switch {
		case sibling.Index != item.Index || len(items) == 1:
		case i == 0:
			comma := commaAfter(text, item)
			return text[:item.begin] + strings.TrimLeft(text[item.end():comma]+text[comma+1:], space), false
		default:
			comma := commaAfter(text, items[i-1])
			between, rest := text[comma+1:item.begin], text[item.end():]
			if !endsInLineComment(between) || strings.IndexAny(strings.TrimLeft(rest, " \t"), "\r\n") == 0 {
				between = strings.TrimRight(between, space)
			}
			return text[:comma] + between + rest, false
		}
	}
	inside := container.Index + 1
	if lead, marked := strings.CutPrefix(text[inside:item.begin], wasEmpty); marked && strings.ContainsAny(lead, "\n") && strings.Trim(lead, space) == "" {
		oneIndent := len(strings.TrimLeft(lead, "\r\n")) / item.depth
		closing := lead[:len(lead)-oneIndent]
		return text[:inside] + strings.TrimPrefix(text[item.end():], closing), false
	}
	if around := text[inside:item.begin] + text[item.end():container.end()-1]; strings.Trim(around, space) != "" {
		return text[:item.begin] + text[item.end():], false // The container stays, for its comments.
	}
	if len(path) > 2 {
		return Remove(text, path[:len(path)-1])
	}
	return text[:inside] + text[container.end()-1:], true
}

// commaAfter is the offset of the comma that follows an item which is not the last.
func commaAfter(text string, item Node) int {
	return item.end() + strings.IndexByte(WithoutComments(text[item.end():]), ',')
}

// endsInLineComment reports whether white space and comments end in one that needs its line break.
func endsInLineComment(between string) bool {
	return strings.HasSuffix(WithoutComments(strings.TrimRight(between, space)+"x"), " ")
}
