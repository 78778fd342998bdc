package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"interlock/cmd/testrig"
	"interlock/model/consent"
	"interlock/model/guard"
)

func armRecord(h *testrig.Home, key consent.Key) (rec consent.Record) {
	h.T.Helper()
	testrig.Must(h.T, json.Unmarshal([]byte(h.Read(h.ArmPath(key))), &rec))
	return rec
}

func TestReapKeepsWhatWasWrittenInAnotherMountNamespace(t *testing.T) {
	t.Parallel()
	outside := testrig.NewHome(t)
	outside.AutoArm("src")
	inside := outside.Isolated()
	disk := inside.SmallDisk("private")
	listener, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	testrig.Must(t, err)
	defer syscall.Close(listener)
	testrig.Must(t, errors.Join(syscall.Bind(listener, &syscall.SockaddrUnix{Name: disk + "/s"}), syscall.Listen(listener, 1)))
	socket := outside.Path("private/s")
	session, key := inside.In("src/web").With("CLAUDE_CODE_MESSAGING_SOCKET="+socket), consent.KeyOf(socket, "")
	for _, verb := range []string{"arm", "disarm"} {
		session.Run(verb)
		if output := outside.Run("reap"); !outside.Exists(outside.ArmPath(key)) {
			t.Fatalf("after %s: %s", verb, output)
		}
		if row := outside.Status().Sessions[0]; row.Owner != consent.Unknown || row.Armed || row.Stale || armRecord(outside, key).MountNamespace == 0 {
			t.Errorf("after %s, got %+v", verb, row)
		}
	}
	session.Exits(1, "should-arm")
	testrig.Must(t, os.Remove(disk+"/s"))
	wantText(t, inside.Run("reap"), "cleaned up")
}

func TestAChatConsentLastsAsLongAsItsGeneration(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	web := h.Agent("web", "src/web")
	h.Run("arm", "web")
	chat := h.Write(".pad/sessions/chat-direction-dir-"+strings.TrimPrefix(string(web.Key()), "sess-")+".json", h.Read(h.ArmPath(web.Key())))
	first := armRecord(h, web.Key()).Generation
	wantChat := func(want guard.RouteState) {
		t.Helper()
		if got := routeOf(testrig.Session(h.Status(), "web"), guard.PadChat); got.State != want {
			t.Errorf("got %+v, want it %s", got, want)
		}
	}
	h.As(web).Run("first-connect")
	h.Run("arm", "web")
	h.Run("reap")
	if rec := armRecord(h, web.Key()); len(first) != 64 || rec.Generation != first || !rec.Booted {
		t.Errorf("got %+v after %q", rec, first)
	}
	wantChat(guard.Open)
	h.Run("disarm", "web")
	if rec := armRecord(h, web.Key()); rec.Generation != "" {
		t.Errorf("got %+v", rec)
	}
	h.Run("arm", "web")
	wantChat(guard.Closed)
	h.Kill(web)
	if wantText(t, h.Run("reap"), "the chat consent of an ended session"); h.Exists(chat) {
		t.Error("it is still there")
	}
}

// namespaceOf is the inode number of one of this process's namespaces.
func namespaceOf(t *testing.T, kind string) uint64 {
	t.Helper()
	var node syscall.Stat_t
	testrig.Must(t, syscall.Stat("/proc/thread-self/ns/"+kind, &node))
	return node.Ino
}

func TestArmFilesNameTheirNamespaceByANumber(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	web, headless := h.Agent("web", "src/web"), h.In("src/api")
	h.Run("arm", "web")
	headless.Run("arm", "--pid", strconv.Itoa(os.Getpid()))
	for key, want := range map[consent.Key]string{
		web.Key():                       fmt.Sprintf(`{"mnt_ns":%d}`, namespaceOf(t, "mnt")),
		consent.KeyOf("", headless.Cwd): fmt.Sprintf(`{"pid_ns":%d}`, namespaceOf(t, "pid")),
	} {
		if got := gjson.Get(h.Read(h.ArmPath(key)), "{mnt_ns,pid_ns}").Raw; got != want {
			t.Errorf("%s has %s, want %s", key, got, want)
		}
	}
}

func TestReapGoesByTheNamespaceInEachOfPadsFiles(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	const unusedPID = 1 << 23
	socket, dir := h.Path("gone.sock"), h.In("src/web").Cwd
	key, ours := consent.KeyOf(socket, ""), map[string]uint64{"mnt": namespaceOf(t, "mnt"), "pid": namespaceOf(t, "pid")}
	withSocket := fmt.Sprintf(`"pid": 1, "socket": %q, "socket_mtime_unix_nano": 1, "socket_ino": 1`, socket)
	for _, file := range []struct{ path, namespace, members string }{
		{h.ArmPath(key), "mnt", `"disarmed": true, ` + withSocket},
		{h.ArmPath(consent.KeyOf("", dir)), "pid", fmt.Sprintf(`"disarmed": true, "pid": %d, "proc_start": "1", "session_pid_source": "CLAUDE_PID"`, unusedPID)},
		{".pad/sessions/chat-direction-dir-" + strings.TrimPrefix(string(key), "sess-") + ".json", "mnt", `"armed": true, "generation": "a", ` + withSocket},
		{".pad/sessions/7.json", "mnt", fmt.Sprintf(`"pid": 7, "session_pid": 7, "messaging_socket_path": %q`, socket)},
	} {
		// pad writes 1 where it cannot tell its namespace.
		for _, namespace := range []uint64{ours[file.namespace] + 1, 1, ours[file.namespace]} {
			h.Write(file.path, fmt.Sprintf(`{%s, "%s_ns": %d, "cwd": %q, "started_at": "2026-01-01T00:00:00Z"}`, file.members, file.namespace, namespace, dir))
			if output := h.Run("reap"); h.Exists(file.path) != (namespace != ours[file.namespace]) {
				t.Errorf("%s, with %s_ns %d: %s", file.path, file.namespace, namespace, output)
			}
		}
	}
}
