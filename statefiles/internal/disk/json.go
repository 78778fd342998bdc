package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Versioned is a small state file: its format's version, and its content.
type Versioned[T any] struct {
	Version int `json:"version"`
	Content T   `json:"content"`
}

// ReadJSON reads what WriteJSON wrote with that version. It gives nil if there
// is no file.
func ReadJSON[T any](path string, version int) (*T, error) {
	data, _, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	var file Versioned[T]
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err == nil && file.Version != version {
		err = errors.New("another version of interlock wrote it")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return &file.Content, nil
}

// WriteJSON replaces a file atomically.
func WriteJSON[T any](path string, version int, content T) error {
	data, err := json.Marshal(Versioned[T]{version, content})
	if err != nil {
		return err
	}
	return Replace(path, TempPattern, append(data, '\n'), nil)
}

// TempPattern names the temporary files of WriteJSON and WriteJSONUnsynced.
const TempPattern = ".new-*.tmp"

// WriteJSONUnsynced is WriteJSON for what a crash of the machine may lose.
func WriteJSONUnsynced[T any](path string, version int, content T) error {
	data, err := json.Marshal(Versioned[T]{version, content})
	if err != nil {
		return err
	}
	return ReplaceUnsynced(path, TempPattern, append(data, '\n'))
}
