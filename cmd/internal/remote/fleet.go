package remote

import (
	"context"
	"io"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/crash"
)

// Fleet is a set of hosts. Each connects on its own, and none waits for another.
type Fleet struct {
	Mode     Mode
	ReadOnly bool

	onChange atomic.Pointer[func()]
	running  crash.Group

	mu     sync.Mutex
	config config.Remote
	hosts  []*host
	closed bool
}

// Connect makes these the hosts, and returns at once. The names have passed config.CheckHost.
// A host that the Fleet has already keeps its connection, unless its ssh command has changed.
func (f *Fleet) Connect(names []string, cfg config.Remote) {
	before := f.current()
	defer func() {
		if !slices.Equal(before, f.current()) {
			f.changed()
		}
	}()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	if len(cfg.SSH) == 0 {
		cfg.SSH = config.Default().Remote.SSH
	}
	command := func(cfg config.Remote, name string) []string {
		return append(sshArguments(cfg, name, "", "", false), cfg.SSH[0])
	}
	var hosts []*host
	for _, name := range names {
		at := slices.IndexFunc(f.hosts, func(h *host) bool { return h.name == name && slices.Equal(command(h.config, name), command(cfg, name)) })
		if at >= 0 {
			hosts = append(hosts, f.hosts[at])
		} else {
			hosts = append(hosts, f.start(name, cfg))
		}
	}
	for _, h := range f.hosts {
		if !slices.Contains(hosts, h) {
			h.stop()
		}
	}
	f.hosts, f.config = hosts, cfg
}

func (f *Fleet) start(name string, cfg config.Remote) *host {
	ctx, stop := context.WithCancel(context.Background())
	h := &host{
		name: name, config: cfg, fleet: f, stop: stop, stopped: ctx.Done(),
		retry: make(chan struct{}, 1), settled: make(chan struct{}), state: model.Host{Name: name, State: model.Connecting},
	}
	f.running.Go(func() { h.run(ctx) })
	return h
}

// Close returns when every ssh has ended.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	for _, h := range f.current() {
		h.stop()
	}
	f.running.Wait()
}

func (f *Fleet) current() []*host {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.hosts
}

// Visit gives the ssh that shows one of a host's sessions on our terminal. word names the session.
func (f *Fleet) Visit(host, word string) *exec.Cmd {
	f.mu.Lock()
	defer f.mu.Unlock()
	// ssh's farewell would hide the reason for a failure.
	return exec.Command(f.config.SSH[0], append([]string{"-o", "LogLevel=ERROR"}, sshArguments(f.config, host, "-t", VisitCommand+" "+word, f.ReadOnly)...)...)
}

// OnChange has changed called whenever List would differ.
func (f *Fleet) OnChange(changed func()) { f.onChange.Store(&changed) }

func (f *Fleet) changed() {
	if changed := f.onChange.Load(); changed != nil {
		(*changed)()
	}
}

// List is the state of each host. Unless the Fleet is live it first waits until
// each has answered or failed.
func (f *Fleet) List() []model.Host {
	hosts := f.current()
	list := make([]model.Host, len(hosts))
	for i, h := range hosts {
		if f.Mode != Live {
			h.await(false)
		}
		h.mu.Lock()
		list[i] = h.state
		h.mu.Unlock()
	}
	return list
}

// Do sends an action to one host's core.
func (f *Fleet) Do(name string, a model.Action) (res model.Result) {
	for _, h := range f.current() {
		if h.name == name {
			return h.do(a)
		}
	}
	res.Add(model.Refused.Because(model.CodeUsage, "%q is not one of the hosts", name))
	return res
}

// readHook calls got after each read that yields anything.
type readHook struct {
	io.Reader
	got func()
}

func (r readHook) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.got()
	}
	return n, err
}
