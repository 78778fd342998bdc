// Package arms reads and writes pad's arm files, in ~/.pad/sessions.
package arms

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"interlock/model/consent"
	"interlock/model/text"
	"interlock/statefiles/internal/disk"
)

// Store is a folder of arm files.
type Store struct{ Dir string }

const (
	prefix      = "arm-"
	asidePrefix = ".reap-"
	suffix      = ".json"
	tempPattern = ".arm-*.tmp"
)

// Path is where the arm file of key lies.
func (s Store) Path(key consent.Key) string { return s.Dir + "/" + prefix + string(key) + suffix }

// aside is where Remove inspects a file before it deletes it.
func (s Store) aside(key consent.Key) string { return s.Dir + "/" + asidePrefix + string(key) + suffix }

// Keys lists the arm files.
func (s Store) Keys() (keys []consent.Key, err error) {
	names, err := disk.Names(s.Dir)
	for _, name := range names {
		for _, p := range []string{prefix, asidePrefix} {
			if strings.HasPrefix(name, p) && strings.HasSuffix(name, suffix) {
				keys = append(keys, consent.Key(name[len(p):len(name)-len(suffix)]))
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// Read never fails and never hangs: what cannot be read is FileUnreadable.
func (s Store) Read(key consent.Key) consent.File {
	if f := readSettled(s.Path(key), key); f.State != consent.FileAbsent {
		return f
	}
	// A file that has been set aside still counts: it may be a disarm that a
	// reap caught by accident, and is about to put back or died holding.
	if f := readSettled(s.aside(key), key); f.State != consent.FileAbsent {
		f.Aside = s.aside(key)
		return f
	}
	return readSettled(s.Path(key), key)
}

// readSettled tries again while a file that does not parse is very new, since
// it may be in the middle of a write in place.
func readSettled(path string, key consent.Key) consent.File {
	const fresh, pause = 20 * time.Millisecond, 2 * time.Millisecond
	for tries := fresh / pause; ; tries-- {
		data, info, err := disk.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			return consent.File{State: consent.FileAbsent}
		}
		if err != nil {
			f := consent.File{Fault: err.Error(), PadMayRead: errors.Is(err, disk.ErrLink) || errors.Is(err, disk.ErrTooLarge)}
			if info, err := os.Lstat(path); err == nil {
				f.Version = disk.Version(info, nil)
			}
			return f
		}
		f := parse(data, key)
		f.Version, f.Written = disk.Version(info, data), info.ModTime().UnixNano()
		if f.State == consent.FileValid || len(data) == 0 || tries == 0 || time.Since(info.ModTime()).Abs() > fresh {
			return f
		}
		time.Sleep(pause)
	}
}

// parse is exactly as strict as pad's reader, and then checks the key.
func parse(data []byte, key consent.Key) consent.File {
	var rec consent.Record
	err := json.Unmarshal(data, &rec)
	typeErr, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case len(data) == 0:
		return consent.File{Fault: "it is empty"}
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return consent.File{Fault: "it starts with a byte-order mark, which pad rejects"}
	case wrongType && typeErr.Field == "":
		return consent.File{Fault: "it is not a JSON object"}
	case wrongType:
		const unknownToSomePad = "boot_id pid_domain thread_file thread_start threads generation mnt_ns pid_ns session_pid_source"
		return consent.File{Fault: fmt.Sprintf("its field %s has the wrong type", typeErr.Field), PadMayRead: text.IsOneOf(unknownToSomePad, typeErr.Field)}
	case err != nil:
		return consent.File{Fault: fmt.Sprintf("it is not valid JSON (%v)", err)}
	case rec.Flaw() != "":
		return consent.File{Fault: rec.Flaw()}
	case consent.KeyOf(rec.Socket, rec.Cwd) != key:
		return consent.File{Fault: "it is filed under another session's key", PadMayRead: true}
	}
	return consent.File{State: consent.FileValid, Record: rec}
}

func encode(rec consent.Record) []byte {
	data, _ := json.MarshalIndent(rec, "", "  ") // a Record holds nothing that can fail
	return data
}
