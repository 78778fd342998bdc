package idle

import (
	"context"
	"errors"
	"sync"
	"time"

	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/internal/display"
	"interlock/sources/logind"
	"interlock/sources/sensor"
)

// displaySensor asks the desktop's own X server or compositor, and keeps the connection.
type displaySensor struct {
	about  gate.Sensor
	emit   func(gate.Event)
	client *display.Client
	dial   func(*display.Client) (server, error)
	// Only the open question uses server.
	server server
}

// server is a connection over which the idle time can be had.
type server interface {
	// idleTime sets atLeast if the true time may be longer.
	idleTime() (idleFor time.Duration, atLeast bool, err error)
	Err() error
	Close()
}

// X11Sensor asks the X server's screen-saver extension. session waits at most until
// logind has been asked once.
func X11Sensor(keeper sensor.Keeper, getenv func(string) string, session func(context.Context) logind.Desktop) sensor.Sensor {
	about := gate.Sensor{ID: gate.SourceX11, Kind: gate.IdleSensor, Optional: true, About: "The X server tells how long ago your last input was."}
	return &displaySensor{about: about, emit: keeper.Emit, client: display.NewClient(getenv, session), dial: dialX}
}

// WaylandSensor asks the compositor, by either of the two idle protocols.
func WaylandSensor(keeper sensor.Keeper, getenv func(string) string, session func(context.Context) logind.Desktop) sensor.Sensor {
	about := gate.Sensor{ID: gate.SourceWayland, Kind: gate.IdleSensor, Optional: true, About: "The compositor tells when your input stops, and when it begins again."}
	return &displaySensor{about: about, emit: keeper.Emit, client: display.NewClient(getenv, session), dial: dialWayland}
}

func (s *displaySensor) Describe() []gate.Sensor { return []gate.Sensor{s.about} }
func (s *displaySensor) Close()                  { s.client.Close() }

func (s *displaySensor) Read(ctx context.Context, _ sensor.Request) {
	timedOut := s.client.Ask(ctx, func(isNewSession bool) {
		report := gate.IdleReport{Source: s.about.ID, At: clock.Uptime()}
		err := s.connect(isNewSession)
		if err == nil {
			report.For, report.AtLeast, err = s.server.idleTime()
		}
		report.Known, report.Failure = err == nil, display.Code(err)
		s.emit(report)
	})
	if timedOut {
		s.emit(gate.IdleReport{Source: s.about.ID, Failure: gate.Timeout})
	}
}

func (s *displaySensor) connect(isNewSession bool) (err error) {
	if s.server != nil && (isNewSession || s.server.Err() != nil) {
		s.server.Close()
		s.server = nil
	}
	if s.server == nil {
		s.server, err = s.dial(s.client)
	}
	return err
}

type xServer struct {
	*display.X
	// extension is 0 if the server has none.
	extension byte
}

func dialX(client *display.Client) (server, error) {
	x, err := display.DialX(client.Life, client.Getenv, client.Session, nil)
	if err != nil {
		return nil, err
	}
	extension, err := x.Extension("MIT-SCREEN-SAVER")
	if err != nil && !errors.Is(err, gate.Unavailable) {
		x.Close()
		return nil, err
	}
	return xServer{x, extension}, nil
}

func (x xServer) idleTime() (idleFor time.Duration, atLeast bool, err error) {
	if x.extension == 0 {
		return 0, false, gate.Unavailable
	}
	idleFor, err = x.IdleTime(x.extension)
	return idleFor, false, err
}

// lull is the timer that we ask a compositor for. It has no idle time to read, but
// says when there has been no input for that long, and when there is some again.
const lull = 500 * time.Millisecond

type compositor struct {
	*display.Wayland
	hasTimer bool

	mu sync.Mutex
	// quietSince is the last input, or when we began to watch. It counts while quiet is set.
	quietSince time.Duration
	quiet      bool
	sawInput   bool
}

func dialWayland(client *display.Client) (server, error) {
	const seatFace, extFace, kdeFace = "wl_seat", "ext_idle_notifier_v1", "org_kde_kwin_idle"
	const getIdleNotification, getInputIdleNotification, getIdleTimeout = 1, 2, 0
	w, err := display.DialWayland(client.Life, client.Getenv, client.Session)
	if err != nil {
		return nil, err
	}
	c := &compositor{Wayland: w, quietSince: clock.Uptime()}
	c.hasTimer = w.Offers(seatFace) > 0 && w.Offers(extFace)+w.Offers(kdeFace) > 0
	if !c.hasTimer {
		return c, nil
	}
	// A request that fails shows at the next Sync.
	seat, ms := w.Bind(seatFace, 1), uint32(lull.Milliseconds())
	switch version := w.Offers(extFace); {
	case version >= 2: // Only this one counts input alone, and not a video player's wish to stay awake.
		_ = w.Request(w.Bind(extFace, 2), getInputIdleNotification, w.NewObject(c.onEvent), ms, seat)
	case version == 1:
		_ = w.Request(w.Bind(extFace, 1), getIdleNotification, w.NewObject(c.onEvent), ms, seat)
	default:
		_ = w.Request(w.Bind(kdeFace, 1), getIdleTimeout, w.NewObject(c.onEvent), seat, ms)
	}
	return c, nil
}

func (c *compositor) onEvent(opcode uint16) {
	const idled, resumed = 0, 1
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case opcode == idled && !c.quiet:
		c.quiet, c.quietSince = true, max(c.quietSince, clock.Uptime()-lull)
	case opcode == resumed:
		c.quiet, c.sawInput = false, true
	}
}

func (c *compositor) idleTime() (idleFor time.Duration, atLeast bool, err error) {
	if !c.hasTimer {
		return 0, false, gate.Unavailable
	}
	asked := clock.Uptime()
	if err := c.Sync(); err != nil {
		return 0, false, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.quiet {
		return max(asked-c.quietSince, 0), !c.sawInput, nil
	}
	c.sawInput = c.sawInput || asked-c.quietSince > 3*lull // Only input can have held the timer back so long.
	return 0, !c.sawInput, nil
}
