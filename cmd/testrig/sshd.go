package testrig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
)

const sshd = "/usr/sbin/sshd"

// Server is a real sshd on the loopback, whose logins land in a scratch home.
type Server struct {
	*Home
	// Name is the Host entry in the client's config.
	Name string

	mu    sync.Mutex
	down  bool
	links []*net.TCPConn
}

// SSHConfig is the line of config.toml that has interlock use the home's own ssh
// config. ssh would otherwise read the real user's, whatever HOME says.
func (h *Home) SSHConfig() string {
	return fmt.Sprintf("remote.ssh = [\"ssh\", \"-F\", %q]\n", h.Path("ssh/config"))
}

// Serve makes far reachable from h under a name. Its login prints a greeting, and
// finds interlock only in ~/.local/bin.
func (h *Home) Serve(name string, far *Home) *Server {
	h.T.Helper()
	Need(h.T, sshd, "ssh", "ssh-keygen")
	if _, err := os.Stat("/run/sshd"); os.Getuid() == 0 && err != nil {
		Skip(h.T, "as root, sshd needs the folder /run/sshd")
	}
	key := h.Path("ssh/key") // serves as the host's and as the user's
	if !h.Exists(key) {
		h.Write("ssh/config", "")
		Must(h.T, h.Program("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
		h.Write("ssh/known_hosts", "* "+h.Read(key+".pub"))
	}
	Must(h.T, errors.Join(os.MkdirAll(far.Path(".local/bin"), 0o700), os.Symlink(Binary(h.T), far.Path(".local/bin/interlock"))))
	env := ""
	for _, name := range []string{"HOME", "LANG", "XDG_RUNTIME_DIR", "DBUS_SYSTEM_BUS_ADDRESS", "DBUS_SESSION_BUS_ADDRESS", "GORACE"} {
		env += fmt.Sprintf(" %q", name+"="+far.Getenv(name))
	}
	config := far.Write("sshd_config", strings.Join([]string{
		"HostKey " + key, "AuthorizedKeysFile " + key + ".pub", "StrictModes no", "UsePAM no", "PermitUserRC no", "SetEnv" + env,
		`ForceCommand printf 'Welcome {"schema": 0}'; eval "$SSH_ORIGINAL_COMMAND"`, "",
	}, "\n"))

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	Must(h.T, err)
	h.Write("ssh/config", h.Read("ssh/config")+fmt.Sprintf(
		"Host %s\nHostName 127.0.0.1\nPort %d\nIdentityFile %s\nIdentitiesOnly yes\nIdentityAgent none\n"+
			"UserKnownHostsFile %s\nGlobalKnownHostsFile none\nKexAlgorithms curve25519-sha256\n",
		name, listener.Addr().(*net.TCPAddr).Port, key, h.Path("ssh/known_hosts")))

	s := &Server{Home: far, Name: name}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			serving.Go(func() { s.serve(conn, config) })
		}
	})
	h.T.Cleanup(func() {
		listener.Close()
		s.Cut()
		serving.Wait()
	})
	if os.Getuid() != 0 { // a service account may have no shell, or be locked
		if out, err := h.Program("ssh", "-F", h.Path("ssh/config"), "-o", "BatchMode=yes", name, "true").CombinedOutput(); err != nil {
			Skip(h.T, "this user cannot log in through sshd: "+string(out))
		}
	}
	return s
}

// serve runs sshd as inetd would, which leaves the link in the test's hands.
func (s *Server) serve(conn *net.TCPConn, config string) {
	defer conn.Close()
	s.mu.Lock()
	down := s.down
	s.links = append(s.links, conn)
	s.mu.Unlock()
	socket, err := conn.File()
	if down || err != nil {
		socket.Close()
		return
	}
	defer socket.Close()
	cmd := exec.Command(sshd, "-i", "-e", "-f", config)
	cmd.Env, cmd.Stdin, cmd.Stdout = []string{}, socket, socket
	_ = cmd.Run()
}

// Cut ends every connection, and refuses new ones until Mend.
func (s *Server) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.links {
		_, _ = conn.CloseRead(), conn.CloseWrite()
	}
	s.down, s.links = true, nil
}

// Mend accepts connections again.
func (s *Server) Mend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = false
}
