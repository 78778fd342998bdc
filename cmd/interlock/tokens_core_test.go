package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"interlock/cmd/internal/wire"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/token"
)

// tokenSpy is the real store, with a record of what the core asks of it.
type tokenSpy struct {
	core.TokenWorld
	mu    sync.Mutex
	calls []string
}

func spyOnTokens(h *testrig.Home) (wire.Local, *tokenSpy) {
	w := h.Place().World()
	spy := &tokenSpy{TokenWorld: w.Tokens}
	w.Tokens = spy
	return h.Place().OpenWorld(w, core.Options{}), spy
}

func (s *tokenSpy) record(call string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
}

func (s *tokenSpy) take() (calls []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return calls
}

func (s *tokenSpy) Folder(dir string) (token.Folder, error) {
	s.record(dir)
	return s.TokenWorld.Folder(dir)
}

func (s *tokenSpy) Read(path string, kind token.Kind) token.File {
	s.record(path)
	return s.TokenWorld.Read(path, kind)
}

func (s *tokenSpy) Edit(path string, kind token.Kind, edit token.Edit) (unlocked, err error) {
	return s.TokenWorld.Edit(path, kind, token.Edit{Urgent: edit.Urgent, Values: func(old []byte, identity string) ([][]byte, error) {
		values, err := edit.Values(old, identity)
		s.record(fmt.Sprintf("urgent=%t %.2s", edit.Urgent, values))
		return values, err
	}})
}

func TestOnlyAClearIsUrgentAndASetEmptiesFirst(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(ownKind)
	local, spy := spyOnTokens(h)
	for _, c := range []struct {
		action model.Action
		want   string
	}{
		{model.Action{Verb: model.TokenSet, For: time.Hour, Token: model.TokenOptions{Payload: []byte("{}")}}, `[urgent=false [{} {"]]`},
		{model.Action{Verb: model.TokenSet, Token: model.TokenOptions{Payload: []byte("{}")}}, `[]`},
		{model.Action{Verb: model.TokenConsume}, "[urgent=false [{}]]"},
		{model.Action{Verb: model.TokenConsume, All: true}, "[]"},
		{model.Action{Verb: model.TokenClear, Token: model.TokenOptions{Expired: true}}, "[urgent=false []]"},
		{model.Action{Verb: model.TokenClear}, "[urgent=true [{}]]"},
	} {
		c.action.Targets = []model.Target{{Name: h.Write("p/.claude/deploy.json", `{"expires_at":"2999-01-01"}`)}}
		res := local.Do(c.action)
		if got := fmt.Sprint(spy.take()); got != c.want || res.OK() == (c.want == "[]") {
			t.Errorf("%+v: got %s and %v, want %s", c.action, got, res, c.want)
		}
	}
	if res := local.Do(model.Action{Verb: model.TokenClear, Targets: []model.Target{{Name: "deploy.json"}}}); res.Outcomes[0].Code != model.CodeUsage {
		t.Errorf("a relative path gave %v", res)
	}
}

func TestAChangeAndAnExpiryRereadNoOtherProject(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(`tokens.folders = ["~/a", "~/b", "~/none"]` + "\n" + ownKind)
	path, other := h.Write("a/.claude/deploy.json", "{}"), h.Write("b/.claude/deploy.json", "{}")
	local, spy := spyOnTokens(h)
	ctx, cancel := context.WithTimeout(t.Context(), testrig.Patience)
	defer cancel()
	// Each state brings on the next. The first change waits out the start of the watch.
	steps := map[string]func(){
		"emp emp": func() { h.Write(path, `{"expires_at":"2999-01-01"}`) },
		"act emp": func() { h.Write(other, `{"expires_at":1}`) },
		"act exp": func() {
			spy.take()
			h.Write(path, fmt.Sprintf(`{"expires_at":%d}`, time.Now().Add(300*time.Millisecond).UnixMilli()))
		},
		"exp exp": cancel,
	}
	local.Watch(ctx, func(s model.Snapshot) {
		if step := steps[states(s)]; step != nil {
			delete(steps, states(s))
			step()
		}
	})
	if calls := spy.take(); len(steps) > 0 || !slices.Contains(calls, path) || slices.Contains(calls, h.Path("none/.claude")) || slices.Contains(calls, h.Path("b/.claude")) {
		t.Errorf("%d states never came, and the core read %v", len(steps), calls)
	}
}
