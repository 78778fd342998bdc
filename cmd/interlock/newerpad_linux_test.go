package main

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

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
		outside.Run("reap")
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
