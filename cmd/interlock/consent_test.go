package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
	"interlock/sources/procs"
)

// subject is one agent in a home of its own, with pad's record for it.
type subject struct {
	*testrig.Home
	agent *standin.Agent
	rec   consent.Record
}

func newSubject(t *testing.T, headless bool) *subject {
	s := &subject{Home: testrig.NewHome(t)}
	socket := ""
	if !headless {
		socket = s.NewSocketPath()
	}
	s.agent = s.Unregistered("api", "api", socket)
	s.rec = consent.Record{PID: s.agent.PID, Socket: socket, Cwd: s.agent.Cwd, StartedAt: "2030-01-01T12:00:00Z"}
	if node := (procs.System{}).Socket(socket); headless {
		s.rec.ProcStart = s.agent.ProcStart
	} else {
		s.rec.SocketMtime, s.rec.SocketIno, s.rec.SocketDev = node.Mtime, node.Ino, node.Dev
	}
	return s
}

func (s *subject) path() string { return s.ArmPath(s.agent.Key()) }

func (s *subject) write(armed bool) {
	s.rec.Armed, s.rec.Disarmed = armed, !armed
	data, err := json.Marshal(s.rec)
	testrig.Must(s.T, err)
	s.Write(s.path(), string(data))
}

func (s *subject) row() model.Session { return testrig.Session(s.Status(), string(s.agent.Key())) }

func (s *subject) register(change func(*standin.Entry)) {
	change(&s.agent.Entry)
	testrig.Must(s.T, s.agent.Register())
}

func (s *subject) removeSocket() { testrig.Must(s.T, os.Remove(s.agent.Socket)) }

func inContainer(e *standin.Entry) { e.PID, e.PIDDomain = 1<<22+7, "linux:other:pid:[1]" }

var ownerTable = []struct {
	name     string
	headless bool
	arrange  func(*subject)
	want     consent.Reason
	owner    consent.Owner
}{
	{"listener and identity match", false, func(*subject) {}, consent.Listening, consent.Alive},
	{"mtime alone", false, func(s *subject) { s.rec.SocketIno, s.rec.SocketDev = 0, 0 }, consent.Listening, consent.Alive},
	{"container within reach", false, func(s *subject) { s.register(inContainer) }, consent.Listening, consent.Alive},
	{"path gone", false, (*subject).removeSocket, consent.SocketGone, consent.Dead},
	{"not a socket", false, func(s *subject) { s.removeSocket(); s.Write(s.agent.Socket, "") }, consent.NotASocket, consent.Dead},
	{"killed", false, func(s *subject) { s.Kill(s.agent) }, consent.NoListener, consent.Dead},
	{"another inode", false, func(s *subject) {
		testrig.Must(s.T, os.Rename(s.Unregistered("next", "api", s.NewSocketPath()).Socket, s.agent.Socket))
	}, consent.OtherSocket, consent.Dead},
	{"another device", false, func(s *subject) { s.rec.SocketDev++ }, consent.OtherSocket, consent.Dead},
	{"registry names a process that is gone", false, func(s *subject) {
		gone := s.Unregistered("gone", "api", "")
		gone.Kill()
		s.register(func(e *standin.Entry) { e.PID = gone.PID })
	}, consent.ProcessGone, consent.Dead},
	{"stat refused", false, func(s *subject) {
		s.write(true)
		s.Home = s.Unprivileged()
		dir := filepath.Dir(s.agent.Socket)
		testrig.Must(s.T, os.Chmod(dir, 0))
		s.T.Cleanup(func() { _ = os.Chmod(dir, 0o700) })
	}, consent.Refused, consent.Unknown},
	{"no identity", false, func(s *subject) { s.rec.SocketMtime, s.rec.SocketIno, s.rec.SocketDev = 0, 0, 0 }, consent.NoIdentity, consent.Unknown},
	{"same inode, another mtime", false, func(s *subject) {
		testrig.Must(s.T, os.Chtimes(s.agent.Socket, time.Time{}, time.Unix(1, 0)))
	}, consent.OtherMtime, consent.Unknown},
	{"container out of reach", false, func(s *subject) { s.register(inContainer); s.removeSocket() }, consent.OtherDomain, consent.Unknown},

	{"pid and start match", true, func(*subject) {}, consent.Running, consent.Alive},
	{"bare pid", true, func(s *subject) { s.rec.ProcStart = "" }, consent.Running, consent.Alive},
	{"pid gone", true, func(s *subject) { s.agent.Kill() }, consent.ProcessGone, consent.Dead},
	{"zombie", true, func(s *subject) {
		testrig.Must(s.T, syscall.Kill(s.agent.PID, syscall.SIGKILL))
		s.AwaitGone(s.agent.PID)
	}, consent.Zombie, consent.Dead},
	{"another start time", true, func(s *subject) { s.rec.ProcStart = "1" }, consent.PIDReused, consent.Dead},
	{"another boot", true, func(s *subject) { s.rec.BootID = "before" }, consent.Rebooted, consent.Dead},
	{"another machine", true, func(s *subject) { s.rec.BootID, s.rec.PIDDomain = "its", "linux:other:pid:[1]" }, consent.OtherDomain, consent.Unknown},
}

// Every row of the owner table, crossed with every row of the consent table
// that has a file.
func TestOwnerAndConsentTables(t *testing.T) {
	t.Parallel()
	type verdict struct {
		Owner        consent.Owner
		OwnerReason  consent.Reason
		Consent      consent.State
		Armed, Stale bool
	}
	for _, tc := range ownerTable {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, tc.headless)
			tc.arrange(s)
			for _, armed := range []bool{true, false} {
				want := verdict{tc.owner, tc.want, consent.Off, false, true}
				switch {
				case armed && tc.owner == consent.Alive:
					want.Consent, want.Armed, want.Stale = consent.Armed, true, false
				case !armed && tc.owner != consent.Dead:
					want.Consent, want.Stale = consent.Disarmed, false
				}
				s.write(armed)
				row := s.row()
				if diff := cmp.Diff(want, verdict{row.Owner, row.OwnerReason, row.Consent, row.Armed, row.Stale}); diff != "" {
					t.Errorf("armed file is %t (-want +got):\n%s", armed, diff)
				}
				if armed && !want.Armed {
					s.As(s.agent).Exits(1, "--read-only", "should-arm")
				}
			}
		})
	}
}

func TestOwnerIsUnknownWhenProcHidesIt(t *testing.T) {
	t.Parallel()
	testrig.NeedRoot(t, "to mount a /proc that hides processes")
	testrig.Need(t, "unshare", "setpriv")
	s := newSubject(t, true)
	s.write(true)
	s.Unprivileged()
	out, err := s.Program("unshare", "--mount", "sh", "-c",
		"mount -t proc -o hidepid=2 proc /proc && exec setpriv --reuid 65534 --regid 65534 --clear-groups $0 status --json",
		testrig.Binary(t)).Output()
	if err != nil {
		testrig.Skip(t, "cannot mount /proc: "+err.Error())
	}
	var snap model.Snapshot
	testrig.Must(t, json.Unmarshal(out, &snap))
	if row := snap.Sessions[0]; row.OwnerReason != consent.ProcHidden || row.Owner != consent.Unknown || row.Armed {
		t.Errorf("got %+v", row)
	}
}

func TestAutoArmDecidesOnlyWithoutAFileInForce(t *testing.T) {
	t.Parallel()
	s := newSubject(t, false)
	s.register(func(*standin.Entry) {})
	check := func(what string, want consent.State, stale bool) {
		t.Helper()
		if row := s.row(); row.Consent != want || row.Stale != stale {
			t.Errorf("%s: consent %s, stale %t; want %s, %t", what, row.Consent, row.Stale, want, stale)
		}
	}
	check("no file", consent.Off, false)
	s.AutoArm("api")
	check("no file, auto_arm", consent.Auto, false)
	s.write(false)
	check("disarmed", consent.Disarmed, false)
	s.rec.SocketMtime++
	s.write(false)
	check("disarmed, owner unknown", consent.Disarmed, false)
	s.write(true)
	check("armed, owner unknown", consent.Auto, true)
	s.rec.SocketIno++
	s.write(false)
	check("a predecessor's disarm", consent.Auto, true)

	testrig.Must(t, os.Remove(s.path()))
	s.Kill(s.agent)
	s.As(s.agent).Exits(1, "should-arm")
	if rows := s.Status().Sessions; len(rows) != 0 {
		t.Errorf("a dead session without a file is listed: %+v", rows)
	}
}

func TestUnreadableFilesNeverArmAndAreKept(t *testing.T) {
	t.Parallel()
	content := func(text string) func(*subject) { return func(s *subject) { s.Write(s.path(), text) } }
	edit := func(change func(valid string) string) func(*subject) {
		return func(s *subject) { s.write(true); s.Write(s.path(), change(s.Read(s.path()))) }
	}
	replace := func(from, to string) func(*subject) {
		return edit(func(v string) string { return strings.Replace(v, from, to, 1) })
	}
	for cause, arrange := range map[string]func(*subject){
		"empty":             content(""),
		"no arm record":     content("{}"),
		"not a JSON object": content("[]"),
		"unexpected end":    edit(func(v string) string { return v[:len(v)/2] }),
		"larger than 1 MiB": edit(func(v string) string { return v + strings.Repeat(" ", 1<<20) }),
		"byte-order mark":   edit(func(v string) string { return "\ufeff" + v }),
		"exactly one":       replace(`"armed":true`, `"armed":true,"disarmed":true`),
		"wrong type":        replace(`true`, `"true"`),
		"no pid":            replace(`"pid"`, `"pad"`),
		"no started_at":     replace(`"started_at"`, `"started"`),
		"another session's": replace(`.sock`, `2.sock`),
		"FIFO":              func(s *subject) { testrig.Must(s.T, syscall.Mkfifo(s.path(), 0o600)) },
		"folder":            func(s *subject) { s.Write(s.path()+"/inside", "") },
		"symbolic link": func(s *subject) {
			s.write(true)
			testrig.Must(s.T, os.Rename(s.path(), s.Path("real")))
			testrig.Must(s.T, os.Symlink(s.Path("real"), s.path()))
		},
		"permission denied": func(s *subject) {
			s.write(true)
			s.Home = s.Unprivileged()
			testrig.Must(s.T, os.Chmod(s.path(), 0))
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, false)
			s.register(func(*standin.Entry) {})
			s.AutoArm("api")
			testrig.Must(t, os.MkdirAll(filepath.Dir(s.path()), 0o700))
			arrange(s)
			s.As(s.agent).Exits(1, "should-arm")
			s.Run("reap")
			snap := s.Status()
			if row := snap.Sessions[0]; row.Consent != consent.Unreadable || row.Armed || row.Stale || !strings.Contains(row.Fault, cause) {
				t.Errorf("got %+v", row)
			}
			if diff := cmp.Diff([]string{"unreadable-arm-file"}, testrig.Codes(snap)); diff != "" {
				t.Error(diff)
			}
			if cause == "folder" {
				s.Exits(1, "disarm", "api")
			} else if s.Run("disarm", "api"); s.row().Consent != consent.Disarmed {
				t.Error("a disarm did not replace the file")
			}
		})
	}
}

func TestFilesAreWhatPadWrites(t *testing.T) {
	t.Parallel()
	s := newSubject(t, false)
	s.As(s.agent).Run("disarm")
	s.As(s.agent).Run("first-connect")
	got := s.Read(s.path())
	_, stamp, _ := strings.Cut(got, `"started_at": "`)
	stamp, _, _ = strings.Cut(stamp, `"`)
	if _, err := time.Parse("2006-01-02T15:04:05Z", stamp); err != nil {
		t.Error(err)
	}
	want := fmt.Sprintf(`{
  "armed": false,
  "disarmed": true,
  "booted": true,
  "pid": %d,
  "socket": %q,
  "socket_mtime_unix_nano": %d,
  "socket_ino": %d,
  "socket_dev": %d,
  "cwd": %q,
  "started_at": "%s"`, s.agent.PID, s.rec.Socket, s.rec.SocketMtime, s.rec.SocketIno, s.rec.SocketDev, s.rec.Cwd, stamp)
	if namespace, err := os.Readlink("/proc/self/ns/mnt"); err == nil {
		want += ",\n  \"mnt_ns\": " + strings.Trim(namespace, "mnt:[]")
	}
	want += "\n}"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWherePadFailsOpenNeedsAttentionUntilABulkDisarm(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*subject){
		"killed with SIGKILL":         func(s *subject) { s.write(true); s.Kill(s.agent) },
		"new socket on the old inode": func(s *subject) { s.rec.SocketMtime--; s.write(true) },
		"regular file at the socket's path": func(s *subject) {
			s.removeSocket()
			node := procs.System{}.Socket(s.Write(s.agent.Socket, ""))
			s.rec.SocketIno, s.rec.SocketMtime = node.Ino, node.Mtime
			s.write(true)
		},
		"pad's disarm without an identity": func(s *subject) {
			s.AutoArm("api")
			s.rec.SocketMtime, s.rec.SocketIno = 0, 0
			s.write(false)
		},
		"running agent whose socket was deleted": func(s *subject) {
			s.AutoArm("api")
			s.register(func(*standin.Entry) {})
			s.removeSocket()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, false)
			arrange(s)
			if row := s.row(); row.Armed || !row.PadArmed {
				t.Fatalf("got %+v", row)
			}
			s.Exits(1, "status", "--check")
			s.Run("disarm", "--all")
			if row := s.row(); row.Armed || row.PadArmed {
				t.Errorf("after the disarm: %+v", row)
			}
		})
	}
}

func TestDisarmWhileTheSocketIsMissingStillHolds(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("api")
	socket := h.NewSocketPath()
	hook := h.In("api").With("CLAUDE_CODE_MESSAGING_SOCKET=" + socket)
	if out := hook.Run("disarm"); !strings.Contains(out, "with an empty file") {
		t.Errorf("said %q", out)
	}
	h.Unregistered("api", "api", socket)
	hook.Exits(1, "should-arm")
}

func TestPadsRegistryListsASession(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("api")
	a := h.Unregistered("", "api", h.NewSocketPath())
	h.Write(".pad/sessions/77.json", fmt.Sprintf("\ufeff{\"pid\":77,\r\n\"cwd\":%q,\"messaging_socket_path\":%q}\r\n", a.Cwd, a.Socket))
	watch := h.Watch()
	watch.Until("the session", func(s model.Snapshot) bool { return testrig.Session(s, "api").Armed })
	h.Run("reap")
	h.Kill(a) // no pid is known and no file changes, so only the probe can tell
	watch.Until("its end", func(s model.Snapshot) bool { return len(s.Sessions) == 0 })
	if !h.Exists(".pad/sessions/77.json") {
		t.Error("a living session's entry was reaped")
	}
}

func TestAnAgentInNoRegistryIsAProblem(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	stray := h.Named(h.Tag + "-agent")
	watch := h.Watch()
	watch.Until("the problem", func(s model.Snapshot) bool {
		return len(s.Problems) == 1 && s.Problems[0].ID == fmt.Sprint("unregistered-agent:", stray.PID)
	})
	entry := &standin.Agent{Profile: h.Path(".claude"), Entry: standin.Entry{PID: stray.PID, Cwd: h.Dir}}
	testrig.Must(t, entry.Register())
	watch.Until("its registration", func(s model.Snapshot) bool { return len(s.Problems) == 0 && len(s.Sessions) == 1 })
}
