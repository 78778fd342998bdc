// Package configfile reads config.toml.
package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"interlock/model"
	"interlock/model/config"
	"interlock/sources/internal/file"
)

// Path is where the file is looked for.
func Path(home string, getenv func(string) string) string {
	dir := getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(home, ".config")
	}
	return filepath.Join(dir, "interlock", "config.toml")
}

// Load reads the settings. An error names the file, the line and the key. Beside
// it come the settings that could be read, so that one mistake hides no session.
func Load(path string) (config.Config, error) {
	data, err := Read(path)
	if err != nil {
		return config.Default(), err
	}
	return Parse(path, data)
}

// Read is the first half of Load. A file that does not exist is empty.
func Read(path string) ([]byte, error) {
	data, _, err := file.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, linkErr := os.Lstat(path); linkErr != nil {
			return nil, nil
		}
		err = errors.New("it is a link to a file that does not exist")
	}
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		err = errors.New("it is saved as UTF-16, and must be UTF-8")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return data, nil
}

// Parse is the second half of Load. path is only for its error.
func Parse(path string, data []byte) (config.Config, error) {
	cfg, meta, err := decode(data)
	if err != nil {
		message := strings.Replace(strings.TrimPrefix(err.Error(), "toml: "), "(last key ", "(key ", 1)
		return salvage(data, err), fmt.Errorf("%s: %s", path, message)
	}
	faults := cfg.Check()
	unknown := meta.Undecoded()
	if len(unknown) > 0 {
		faults = []config.Fault{{Key: unknown[0].String(), Message: "there is no such setting; `interlock config` lists them"}}
	}
	if len(faults) == 0 {
		return cfg, nil
	}
	err = fmt.Errorf("%s: line %d (key %q): %s", path, lineOf(data, faults[0].Key), faults[0].Key, faults[0].Message)
	if len(unknown) > 0 || slices.ContainsFunc(faults, config.Fault.HidesSessions) {
		return cfg, err
	}
	return cfg, config.ValueError{Err: err}
}

func decode(data []byte) (cfg config.Config, meta toml.MetaData, err error) {
	cfg = config.Default()
	if err := file.CheckTOML(data); err != nil {
		return cfg, meta, err
	}
	meta, err = toml.Decode(string(data), &cfg)
	if cfg.Notify && !meta.IsDefined("alert_on") { // Whoever asks for notifications wants to hear that a session waits.
		cfg.AlertOn = append(cfg.AlertOn, model.AlertWaiting)
	}
	return cfg, meta, err
}

// salvage decodes data without the lines that the decoder rejects, if those are few.
func salvage(data []byte, err error) config.Config {
	const mostLines = 5
	lines := bytes.Split(data, []byte("\n"))
	for range mostLines {
		var number int
		_, _ = fmt.Sscanf(strings.TrimPrefix(err.Error(), "toml: "), "line %d", &number)
		// A mistake at the end of a line may be blamed on the line before or after it.
		number = max(number, 1)
		for number > 0 && (number > len(lines) || len(lines[number-1]) == 0) {
			number--
		}
		if number <= 0 {
			break
		}
		lines[number-1] = nil
		var cfg config.Config
		cfg, _, err = decode(bytes.Join(lines, []byte("\n")))
		if err == nil {
			return cfg
		}
	}
	return config.Default()
}

// refusal makes the decoder fail on a value, which is the only way to have it
// tell where a key stands.
type refusal struct{}

func (refusal) UnmarshalTOML(any) error { return errors.New("refused") }

// lineOf finds the line of a dotted key, or of the nearest table around it that
// is written down.
func lineOf(data []byte, key string) int {
	var table map[string]toml.Primitive
	meta, _ := toml.Decode(string(data), &table)
	line := 1
	for part := range strings.SplitSeq(key, ".") {
		var value toml.Primitive
		found := false
		for name, v := range table {
			if strings.EqualFold(name, part) {
				value, found = v, true
			}
		}
		if !found {
			break
		}
		if at, ok := errors.AsType[toml.ParseError](meta.PrimitiveDecode(value, &refusal{})); ok {
			line = max(line, at.Position.Line)
		}
		table = nil
		var array []map[string]toml.Primitive
		if meta.PrimitiveDecode(value, &array) == nil && len(array) > 0 {
			table = array[len(array)-1]
		} else if meta.PrimitiveDecode(value, &table) != nil {
			break
		}
	}
	return line
}
