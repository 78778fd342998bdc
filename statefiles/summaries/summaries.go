// Package summaries keeps what has been worked out from long transcripts, so that the
// next process need not read them again. It is only a cache: any of its files may be
// deleted at any time. Whether a summary still fits its transcript is for its reader to check.
package summaries

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"interlock/model"
	"interlock/statefiles/internal/disk"
)

const (
	format   = "interlock summary 1"
	maxFiles = 256
	maxSize  = 512 << 10
	maxAge   = 30 * 24 * time.Hour
)

// Store is the summaries in one state folder.
type Store struct {
	StateDir string
	ReadOnly bool
}

func (s Store) dir() string { return filepath.Join(s.StateDir, "summaries") }

func (s Store) path(transcript string) string {
	return filepath.Join(s.dir(), model.Digest(transcript))
}

// program tells this build from any other, which might read a transcript in another way.
// It is "" if that cannot be told.
var program = sync.OnceValue(func() string {
	info, err := os.Stat("/proc/self/exe") // Unlike the path, this outlasts an upgrade.
	if path, pathErr := os.Executable(); err != nil && pathErr == nil {
		info, err = os.Stat(path)
	}
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), " ", disk.Version(info, nil))
})

// checksum covers the format and the program too, so a summary of another version fails
// it just as a damaged one does.
func checksum(transcript string, summary []byte) []byte {
	sum := sha256.New()
	fmt.Fprintf(sum, "%s\x00%s\x00%s\x00", format, program(), transcript)
	sum.Write(summary)
	return sum.Sum(nil)
}

// Load gives what this very program has saved for a transcript, or nil.
func (s Store) Load(transcript string) []byte {
	data, _, err := disk.Read(s.path(transcript))
	if err != nil || len(data) < sha256.Size || !bytes.Equal(data[:sha256.Size], checksum(transcript, data[sha256.Size:])) {
		return nil
	}
	return data[sha256.Size:]
}

// Save replaces a transcript's summary. It does not sync, since the checksum shows what a
// crash has damaged.
func (s Store) Save(transcript string, summary []byte) error {
	if s.ReadOnly || len(summary) > maxSize || program() == "" {
		return nil
	}
	path := s.path(transcript)
	if _, err := os.Lstat(path); err != nil {
		disk.Prune(s.dir(), 0, maxFiles-1, time.Now().Add(-maxAge)) // This also takes what a crashed writer has left.
	}
	return disk.ReplaceUnsynced(path, "new-*", append(checksum(transcript, summary), summary...))
}
