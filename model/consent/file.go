// Package consent decides whether an agent session accepts pushed
// instructions. It is pure: evidence in, a decision and its reason out.
package consent

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"
)

// Key names an arm file: "sess-" for a socket or "repo-" for a directory,
// then 16 hex digits.
type Key string

// KeyOf is the key of the session with this socket, or without one, of the
// sessions in this directory.
func KeyOf(socket, dir string) Key {
	prefix, name := "sess-", socket
	if socket == "" {
		prefix, name = "repo-", dir
	}
	sum := sha256.Sum256([]byte(name))
	return Key(prefix + hex.EncodeToString(sum[:8]))
}

// Headless reports whether k belongs to a directory.
func (k Key) Headless() bool { return strings.HasPrefix(string(k), "repo-") }

// Record is the content of an arm file. The order of the fields is pad's.
type Record struct {
	Armed       bool   `json:"armed"`
	Disarmed    bool   `json:"disarmed,omitempty"`
	Booted      bool   `json:"booted,omitempty"`
	PID         int    `json:"pid"`
	Socket      string `json:"socket,omitempty"`
	SocketMtime int64  `json:"socket_mtime_unix_nano,omitempty"`
	SocketIno   uint64 `json:"socket_ino,omitempty"`
	SocketDev   uint64 `json:"socket_dev,omitempty"`
	ProcStart   string `json:"proc_start,omitempty"`
	Cwd         string `json:"cwd"`
	StartedAt   string `json:"started_at"`

	// Newer pad has these. Generation is new at each arm, and a chat consent lasts only as long as it.
	// MountNamespace, with a socket, and else PIDNamespace are the inode numbers of the writer's.
	Generation     string `json:"generation,omitempty"`
	MountNamespace uint64 `json:"mnt_ns,omitempty"`
	PIDNamespace   uint64 `json:"pid_ns,omitempty"`
	PIDSource      string `json:"session_pid_source,omitempty"`

	// Ours, in headless files only: a pid means nothing in another boot or
	// pid domain. pad ignores both.
	BootID    string `json:"boot_id,omitempty"`
	PIDDomain string `json:"pid_domain,omitempty"`
	// A file that is bound to a thread lasts only while ThreadFile has the
	// modification time ThreadStart, in milliseconds since 1970.
	ThreadFile  string `json:"thread_file,omitempty"`
	ThreadStart int64  `json:"thread_start,omitempty"`
	// Threads has the marks of the threads that were live in the directory when it
	// was armed, with spaces between them.
	Threads string `json:"threads,omitempty"`
}

// Namespaces are the inode numbers of a process's namespaces. Each is 0 where there is none.
type Namespaces struct{ Mount, PID uint64 }

// IsFromOutside reports whether its writer saw other sockets, or other pids, than a reader in ours.
func (r Record) IsFromOutside(ours Namespaces) bool {
	if r.Socket != "" {
		return r.MountNamespace != 0 && r.MountNamespace != ours.Mount
	}
	return r.PIDNamespace != 0 && r.PIDNamespace != ours.PID
}

// Covers reports whether the thread was live when the record was written.
func (r Record) Covers(thread *Registration) bool {
	return slices.Contains(strings.Fields(r.Threads), thread.ThreadMark())
}

// OutlastsThread reports whether the thread that the record is bound to has ended.
// threadFile is what lies at ThreadFile now.
func (r Record) OutlastsThread(threadFile Socket) bool {
	return threadFile.Node == NodeGone || (threadFile.Exists() && threadFile.Mtime/int64(time.Millisecond) != r.ThreadStart)
}

// Flaw says why r is ill-formed, or returns "".
func (r Record) Flaw() string {
	switch {
	case r == Record{}:
		return "it holds no arm record"
	case r.Armed == r.Disarmed:
		return "it must say exactly one of armed and disarmed"
	case r.PID <= 0:
		return "it has no pid"
	case r.StartedAt == "":
		return "it has no started_at"
	}
	return ""
}

// FileState is what lies at an arm file's path. The zero value is the one
// that permits nothing.
type FileState int

// The states of an arm file.
const (
	FileUnreadable FileState = iota
	FileAbsent
	FileValid
)

// File is one reading of an arm file.
type File struct {
	State  FileState
	Record Record // only when valid
	Fault  string // why it is unreadable
	// PadMayRead is set where we refuse a file that pad might obey: a link,
	// an oversized file, one under the wrong key.
	PadMayRead bool
	// Aside is where it was found, if a reap had moved it from its place.
	Aside string
	// Version differs between any two writes of the file.
	Version string
	// Written is when it was last written, in nanoseconds since 1970.
	Written int64
}

// ErrChanged says that somebody wrote the file after it was read.
var ErrChanged = errors.New("the file was written meanwhile")
