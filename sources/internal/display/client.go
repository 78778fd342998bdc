package display

import (
	"context"

	"interlock/sources/logind"
)

// Client is what every sensor needs to follow the desktop's display.
type Client struct {
	Getenv func(string) string
	// Life bounds the sensor's connections, and ends at Close.
	Life context.Context
	// Session is the desktop session that logind last named. Only the open question may use it.
	Session logind.Desktop

	findSession func(context.Context) logind.Desktop
	close       context.CancelFunc
	asker       Asker
}

// NewClient makes one. findSession waits at most until logind has been asked once.
func NewClient(getenv func(string) string, findSession func(context.Context) logind.Desktop) *Client {
	c := &Client{Getenv: getenv, findSession: findSession}
	c.Life, c.close = context.WithCancel(context.Background())
	return c
}

// Close ends every connection that was made under Life.
func (c *Client) Close() { c.close() }

// Ask runs a question, which is told whether Session has changed since the last one.
// A question that ctx cuts short has not timed out, since that is no fault of the display.
func (c *Client) Ask(ctx context.Context, question func(isNewSession bool)) (timedOut bool) {
	session := c.findSession(ctx)
	answered := c.asker.Ask(ctx, func() {
		isNew := session.ID != "" && session != c.Session // While logind is away, the display stays the same.
		if isNew {
			c.Session = session
		}
		question(isNew)
	})
	return !answered && ctx.Err() == nil
}
