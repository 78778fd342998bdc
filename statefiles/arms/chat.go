package arms

import (
	"path/filepath"
	"strings"

	"interlock/model/consent"
	"interlock/statefiles/internal/disk"
)

// A chat consent has the fields of an arm file, and is named after the same digest of the socket.
const chatPrefix, socketKey = "chat-direction-dir-", "sess-"

// ChatPath is where the chat consent of a session with a socket lies.
func (s Store) ChatPath(key consent.Key) string {
	return s.Dir + "/" + chatPrefix + strings.TrimPrefix(string(key), socketKey) + suffix
}

// ChatKeys lists the chat consents.
func (s Store) ChatKeys() (keys []consent.Key, err error) {
	paths, err := disk.Matching(s.Dir, chatPrefix+"*"+suffix)
	for _, path := range paths {
		keys = append(keys, consent.Key(socketKey+strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), chatPrefix), suffix)))
	}
	return keys, err
}

// ReadChat is like Read.
func (s Store) ReadChat(key consent.Key) consent.File { return readSettled(s.ChatPath(key), key) }
