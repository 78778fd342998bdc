// Package acks keeps the problems that the operator has silenced, in acks.json.
package acks

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"interlock/model"
	"interlock/statefiles/internal/disk"
)

const version = 1

var errNewer = errors.New("a newer interlock wrote it")

type content struct {
	Version int         `json:"version"`
	Acks    []model.Ack `json:"acks"`
}

// Store is the file in a state folder.
type Store struct{ Dir string }

// Path is where the file lies.
func (s Store) Path() string { return filepath.Join(s.Dir, "acks.json") }

// Read returns the acks. After an error nothing is silenced.
func (s Store) Read() ([]model.Ack, error) {
	data, _, err := disk.Read(s.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var c content
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err == nil && c.Version > version {
		err = errNewer
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", s.Path(), err)
	}
	return c.Acks, nil
}

// Update rewrites the acks under a lock. A corrupt file starts afresh: all that
// is lost is silence.
func (s Store) Update(change func([]model.Ack) []model.Ack) error {
	if err := disk.MakeDir(s.Dir); err != nil {
		return err
	}
	unlock, err := disk.LockFile(filepath.Join(s.Dir, "acks.lock"), disk.Patience)
	defer unlock()
	if err != nil {
		return err
	}
	old, err := s.Read()
	if errors.Is(err, errNewer) {
		return err
	}
	data, err := json.MarshalIndent(content{version, change(old)}, "", "  ")
	if err != nil {
		return err
	}
	return disk.Replace(s.Path(), ".acks-*.tmp", data, nil)
}
