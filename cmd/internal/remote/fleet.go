package remote

import (
	"context"
	"io"
	"sync/atomic"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/crash"
)

// Fleet is a set of hosts. Each connects on its own, and none waits for another.
type Fleet struct {
	Config   config.Remote
	Mode     Mode
	ReadOnly bool

	hosts    []*host
	onChange atomic.Pointer[func()]
	closed   <-chan struct{}
}

// Connect starts the connections, and returns at once. The names have passed
// config.CheckHost. stop returns when every ssh has ended.
func (f *Fleet) Connect(names []string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	f.closed = ctx.Done()
	for _, name := range names {
		f.hosts = append(f.hosts, &host{
			name: name, fleet: f, retry: make(chan struct{}, 1), settled: make(chan struct{}), state: model.Host{Name: name, State: model.Connecting},
		})
	}
	var all crash.Group
	for _, h := range f.hosts {
		all.Go(func() { h.run(ctx) })
	}
	return func() {
		cancel()
		all.Wait()
	}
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
	list := make([]model.Host, len(f.hosts))
	for i, h := range f.hosts {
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
	for _, h := range f.hosts {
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
