package display

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"interlock/model/gate"
	"interlock/sources/logind"
)

// babble answers each client with the next of the replies, and hangs up.
func babble(t *testing.T, address string, replies <-chan []byte) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			_, _ = conn.Write(<-replies)
			_ = conn.CloseWrite()
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
}

func noise(random *rand.Rand) []byte {
	data := make([]byte, random.IntN(200))
	for i := range data {
		data[i] = byte(random.IntN(256) >> (random.IntN(2) * 7)) // Zeros and ones get further into a parser.
	}
	return data
}

func TestNonsenseFromAnXServerIsAFailureCode(t *testing.T) {
	name := fmt.Sprint("test", os.Getpid())
	replies := make(chan []byte, 1)
	babble(t, "@"+xSockets+name, replies)
	getenv := func(variable string) string {
		return map[string]string{"HOME": t.TempDir(), "XDG_RUNTIME_DIR": t.TempDir()}[variable]
	}
	ask := func(reply []byte) error {
		replies <- reply
		x, err := DialX(t.Context(), getenv, logind.Desktop{ID: "2", Type: "x11", Display: ":" + name}, nil)
		if err == nil {
			defer x.Close()
			_, err = x.Property(x.Root, 1)
		}
		return err
	}
	welcome := slices.Concat([]byte{1, 0, 11, 0, 0, 0, 9, 0}, make([]byte, 20), []byte{1}, make([]byte, 15))
	endless := slices.Concat(welcome, []byte{1, 32, 1, 0, 255, 255, 255, 255}, make([]byte, 24))
	for reply, want := range map[string]gate.Failure{
		"HTTP/1.1 400 Bad Request\r\n":     gate.Malformed,
		"\x00\x00\x0b\x00\x00\x00\x00\x00": gate.PermissionDenied,
		string(welcome):                    gate.Disconnected,
		string(endless):                    gate.Malformed,
	} {
		if err := ask([]byte(reply)); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", reply, err, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		reply := slices.Concat(welcome[:random.IntN(2)*len(welcome)], noise(random))
		if _, isCode := errors.AsType[gate.Failure](ask(reply)); !isCode {
			t.Errorf("%q gave no failure code", reply)
		}
	}
}

func TestNonsenseFromACompositorIsAFailureCode(t *testing.T) {
	dir, err := os.MkdirTemp("", "wl")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	replies := make(chan []byte, 1)
	babble(t, filepath.Join(dir, "wayland-0"), replies)
	getenv := func(variable string) string { return map[string]string{"XDG_RUNTIME_DIR": dir}[variable] }
	random := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		reply := noise(random)
		if random.IntN(2) == 0 { // A registry's event, with nonsense for its arguments.
			reply = pad(reply)
			header, _ := binary.Append(nil, binary.NativeEndian, []uint32{wlRegistry, uint32(wlHeader+len(reply)) << 16})
			reply = append(header, reply...)
		}
		replies <- reply
		_, err := DialWayland(t.Context(), getenv, logind.Desktop{ID: "2", Type: "wayland"})
		if !errors.Is(err, gate.Malformed) && !errors.Is(err, gate.Disconnected) {
			t.Errorf("%q gave %v", reply, err)
		}
	}
}

func TestAFrozenServerCostsOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asker Asker
		thaw, began := make(chan struct{}), time.Now()
		for range 3 {
			if asker.Ask(t.Context(), func() { <-thaw }) || time.Since(began) != Patience {
				t.Errorf("it has taken %s", time.Since(began))
			}
		}
		close(thaw)
		synctest.Wait()
		if !asker.Ask(t.Context(), func() {}) {
			t.Error("there is no answer after the thaw")
		}
	})
}

func TestOnlyOurOwnCookieFilesInTmpCount(t *testing.T) {
	f, err := os.CreateTemp("/tmp", "xauth_")
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(f.Name())
	defer f.Close()
	isListed := func() bool { return slices.Contains(XAuthorities(func(string) string { return "/none" }), f.Name()) }
	if !isListed() {
		t.Error("our own is left out")
	}
	if f.Chown(os.Getuid()+1, -1) == nil && isListed() {
		t.Error("another user's is listed")
	}
}
