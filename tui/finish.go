package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"interlock/model"
)

// After the operator has quit, a remote host has remoteGrace to answer. An action on
// this machine is waited for until a signal comes, and signalGrace after that.
const (
	remoteGrace = 3 * time.Second
	signalGrace = 1500 * time.Millisecond
)

// finish waits, after the console has closed, for the actions whose answers it has not
// shown. The error names each one that has failed, or has given no answer in time.
func (as *actions) finish(ctx context.Context, out io.Writer) error {
	anyHost, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(signalGrace, giveUp) })()
	remoteHost, cancel := context.WithTimeout(anyHost, remoteGrace)
	defer cancel()

	var errs []error
	for _, c := range as.unanswered {
		limit, where := anyHost, "this machine"
		if c.action.Host != "" {
			limit, where = remoteHost, c.action.Host
		}
		verb := c.action.Verb.Words()
		if !c.await(limit, func() { _, _ = fmt.Fprintf(out, "Waiting for %s to confirm: %s.\n", where, verb) }) {
			errs = append(errs, fmt.Errorf("%s: no answer from %s, so it may not have been done", verb, where))
			continue
		}
		for _, o := range slices.DeleteFunc(c.outcomes(), model.Outcome.OK) {
			errs = append(errs, fmt.Errorf("%s: %s", verb, o.Message))
		}
	}
	return errors.Join(errs...)
}

// await reports whether the reply has come before ctx ended. It calls slow if that
// takes long enough to be noticed.
func (c *call) await(ctx context.Context, slow func()) bool {
	noticed := time.After(300 * time.Millisecond)
	for {
		select {
		case <-c.done:
			return true
		case <-ctx.Done():
			return isClosed(c.done)
		case <-noticed:
			slow()
		}
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
