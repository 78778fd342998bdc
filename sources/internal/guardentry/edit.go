package guardentry

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"interlock/model/verdict"
	"interlock/sources/internal/file"
	"interlock/sources/internal/jsonedit"
)

// settings is the content of a file.
type settings struct {
	// mark is a byte-order mark, or "".
	mark, body string
	own        []verdict.Declared
}

// parse refuses what is no JSON object. A file that holds only white space passes.
func (f Format) parse(content []byte) (settings, error) {
	s := settings{body: strings.TrimPrefix(string(content), file.ByteOrderMark)}
	s.mark = string(content[:len(content)-len(s.body)])
	if strings.TrimSpace(s.body) == "" {
		return s, nil
	}
	plain := []byte(s.body)
	if f.AllowsComments {
		plain = []byte(jsonedit.WithoutComments(s.body))
	}
	err := file.ExplainJSON(json.Unmarshal(plain, &json.RawMessage{}), plain)
	if err == nil && !jsonedit.Root(s.body).IsObject() {
		err = errors.New("it must hold a JSON object")
	}
	if err != nil {
		return settings{}, fmt.Errorf("it does not parse: %w", err)
	}
	s.own, _ = f.Split(f.Read(s.body))
	return s, nil
}

// Add gives the content of a settings file with the guard's hooks in it. nil is no file.
func (f Format) Add(content []byte, binary string) ([]byte, error) {
	s, err := f.parse(content)
	if err != nil || (len(s.own) == len(f.Entries) && f.fault(s.own) == "" && f.BinaryOf(s.own[0].Command) == binary) {
		return content, err
	}
	content, _ = f.Remove(content)
	s, _ = f.parse(content)
	if first := f.Entries[0]; strings.TrimSpace(s.body) == "" {
		// A blank file gets a line break before the new object, by which Remove tells it
		// from a file that was not there.
		root := jsonedit.Format(fmt.Sprintf(`{"hooks": {%q: [%s]}}`, first.Event, f.group(first, binary)))
		if content == nil {
			s.body = root + "\n"
		} else {
			s.body = "\n" + root + s.body
		}
	}
	for _, entry := range f.Entries {
		s.body, err = f.addGroup(s.body, entry.Event, f.group(entry, binary))
		if err != nil {
			return nil, err
		}
	}
	return []byte(s.mark + s.body), nil
}

func (f Format) addGroup(body, event, group string) (string, error) {
	root := jsonedit.Root(body)
	hooks := root.Member("hooks")
	list := hooks.Member(event)
	switch {
	case !hooks.Exists():
		return jsonedit.Append(body, root, "hooks", fmt.Sprintf(`{%q: [%s]}`, event, group)), nil
	case !hooks.IsObject():
		return "", errors.New(`its "hooks" must be a JSON object`)
	case !list.Exists():
		return jsonedit.Append(body, hooks, event, "["+group+"]"), nil
	case !list.IsArray():
		return "", fmt.Errorf("its %q must be a JSON array", event)
	case strings.Contains(list.Raw, f.Mark()):
		return body, nil
	}
	return jsonedit.Append(body, list, "", group), nil
}

// Remove undoes Add. It gives nil for a file that Add has made.
func (f Format) Remove(content []byte) ([]byte, error) {
	s, err := f.parse(content)
	if err != nil || len(s.own) == 0 {
		return content, err
	}
	var gone bool
	for path := f.lastHook(s.body); path != nil; path = f.lastHook(s.body) {
		item, siblings := path[len(path)-1], path[len(path)-2].Items()
		if f.KeepsPlaces && item.Member("hooks").Exists() && item.Index != siblings[len(siblings)-1].Index {
			s.body = jsonedit.Replace(s.body, item, `{"hooks": []}`)
		} else {
			s.body, gone = jsonedit.Remove(s.body, path)
		}
	}
	if blank, wasBlank := strings.CutPrefix(s.body, "\n{}"); gone && wasBlank {
		return append([]byte{}, s.mark+blank...), nil
	}
	if gone && s.mark+s.body == "{}\n" {
		return nil, nil
	}
	return []byte(s.mark + s.body), nil
}

// lastHook is the path to one of the guard's hooks, or to the whole group if that
// holds no other. It is nil if there is none.
func (f Format) lastHook(body string) (path []jsonedit.Node) {
	root := jsonedit.Root(body)
	hooks := root.Member("hooks")
	for _, list := range hooks.Items() {
		for _, group := range list.Items() {
			handlers := group.Member("hooks")
			for _, handler := range handlers.Items() {
				if !strings.Contains(handler.Get("command").Str, f.Mark()) {
					continue
				}
				path = []jsonedit.Node{root, hooks, list, group}
				if len(handlers.Items()) > 1 {
					path = append(path, handlers, handler)
				}
			}
		}
	}
	return path
}
