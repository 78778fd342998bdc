package keeper

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"interlock/model"
	"interlock/model/crash"
	"interlock/model/gate"
	"interlock/statefiles/instance"
	"interlock/statefiles/staging"
)

// post is a keeper's hold on its role: the lock and the socket in the state folder.
// If that folder is removed the keeper makes them again, and is found at its spare
// address meanwhile, so that nobody takes the gate for unkept.
type post struct {
	Setting
	keeper  *keeper
	life    context.Context
	yield   func()
	serving crash.Group

	mu      sync.Mutex
	unclaim func()
	socket  os.FileInfo
	// unlisten closes the listener on that socket.
	unlisten func()
}

// keep runs a keeper on the real machine until ctx ends. The caller has claimed the
// role, and hands over unclaim.
func keep(ctx context.Context, s Setting, self model.Keeper, duties Duties, unclaim, listening func()) error {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	s.ClaimStateDir()
	p := &post{Setting: s, unclaim: unclaim, unlisten: func() {}}
	p.life, p.yield = context.WithCancel(ctx)
	defer p.leave()

	w := s.world()
	w.Continued, w.Tend = continued, p.tend
	p.keeper = newKeeper(w, self, duties)
	if err := p.listen(); err != nil {
		p.keeper.stop()
		return err
	}
	if address, hasSpare := spareAddress(s.StateDir); hasSpare {
		if spare, err := net.ListenUnix("unix", address); err == nil {
			p.serve(p.life, spare)
		}
	}
	listening()
	p.serving.Go(func() {
		s.state().Sweep()
		staging.Sweep(s.StateDir)
	})
	p.keeper.run(p.life)
	return nil
}

func (p *post) leave() {
	p.yield()
	p.serving.Wait()
	p.unclaim()
}

func (p *post) listen() error {
	listener, err := listen(p.StateDir)
	if err != nil {
		return err
	}
	p.unlisten()
	accepting, unlisten := context.WithCancel(p.life)
	p.unlisten = unlisten
	p.socket, _ = os.Lstat(socketPath(p.StateDir))
	p.serve(accepting, listener)
	return nil
}

// serve accepts until accepting ends. Its connections last as long as the keeper.
func (p *post) serve(accepting context.Context, listener *net.UnixListener) {
	p.serving.Go(func() { p.keeper.serve(p.life, accepting, listener, p.yield) })
}

func (p *post) tend() {
	p.EndLeftovers()
	p.mu.Lock()
	defer p.mu.Unlock()
	if socket, err := os.Lstat(socketPath(p.StateDir)); err != nil || !os.SameFile(socket, p.socket) {
		p.retake()
	}
	if _, err := os.Lstat(p.state().Path()); errors.Is(err, os.ErrNotExist) && p.life.Err() == nil {
		p.keeper.saveAgain()
	}
}

// retake yields if another process has become the keeper. After any other failure
// it is tried again at the next beat.
func (p *post) retake() {
	p.unclaim()
	p.unclaim = func() {}
	p.ClaimStateDir()
	unclaim, err := instance.Claim(p.StateDir, role)
	if _, taken := errors.AsType[instance.Taken](err); taken {
		p.yield()
	}
	if err == nil {
		p.unclaim = unclaim
		_ = p.listen()
	}
}

// saveAgain stores the state anew, because its file has gone.
func (k *keeper) saveAgain() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.saved = gate.Durable{}
	k.apply(gate.Tick{})
}
