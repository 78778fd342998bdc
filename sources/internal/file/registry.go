package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// PIDFiles lists the files named <pid>.json in a registry folder. Nothing else
// there may be opened: secrets lie beside them.
func PIDFiles(dir string) (paths []string, err error) {
	names, err := Names(dir)
	slices.Sort(names)
	for _, name := range names {
		pid, isJSON := strings.CutSuffix(name, ".json")
		if isJSON && pid != "" && strings.Trim(pid, "0123456789") == "" {
			paths = append(paths, dir+"/"+name)
		}
	}
	return paths, err
}

// ReadEntry decodes a registry's JSON file. It tries again while a file that does
// not parse is very new, because an agent may rewrite its entry in place.
func ReadEntry[T any](path string) (T, fs.FileInfo, error) {
	const fresh, pause = 200 * time.Millisecond, 5 * time.Millisecond
	for tries := fresh / pause; ; tries-- {
		var entry T
		data, info, err := Read(path)
		if err != nil {
			return entry, nil, err
		}
		err = json.Unmarshal(data, &entry)
		if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return entry, nil, fmt.Errorf("its shape is unknown: %q holds a JSON %s", typeErr.Field, typeErr.Value)
		}
		if err == nil || tries == 0 || time.Since(info.ModTime()).Abs() > fresh {
			return entry, info, err
		}
		time.Sleep(pause)
	}
}
