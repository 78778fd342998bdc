package keeper

import (
	"context"
	"slices"
	"sync"
	"time"

	"interlock/cmd/internal/child"
	"interlock/model"
	"interlock/model/config"
	"interlock/model/crash"
	"interlock/model/gate"
	"interlock/sources/sensor"
)

// sensors asks the lock and idle sensors, at the keeper's pace and whenever an
// answer depends on them.
type sensors struct {
	k          *keeper
	lock, idle []sensor.Sensor
	// readNow asks for a reading of the lock, and idleChanged says that the idle
	// settings are others.
	readNow, idleChanged chan struct{}
	// thoroughAt is when the last thorough reading was. keeper.mu guards it.
	thoroughAt time.Duration
}

// connectSensors makes the keeper's sensors, and tells the gate of them.
func (k *keeper) connectSensors() {
	s := &sensors{k: k, readNow: make(chan struct{}, 1), idleChanged: make(chan struct{}, 1)}
	k.sensors = s
	var described, secondary gate.Sensors
	for _, each := range k.world.Sensors(sensor.Keeper{Emit: k.emit, ReadAgain: s.readAgain, NotGated: k.setNotGated, Probing: k.probing}) {
		sources := each.Describe()
		described, secondary = append(described, sources[0]), append(secondary, sources[1:]...)
		if sources[0].Kind == gate.IdleSensor {
			s.idle = append(s.idle, each)
		} else {
			s.lock = append(s.lock, each)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.machine.Apply(k.world.Uptime(), append(described, secondary...))
}

func (k *keeper) setNotGated(programs []model.Program) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !slices.Equal(programs, k.notGated) {
		k.notGated = programs
		k.notifyFollowers()
	}
}

func (s *sensors) close() {
	for _, each := range slices.Concat(s.lock, s.idle) {
		each.Close()
	}
}

func (s *sensors) readAgain() { nudge(s.readNow) }

// run keeps the sensors going until ctx ends. It makes the keeper ready once
// each has been asked.
func (s *sensors) run(ctx context.Context) {
	defer s.close()
	var all crash.Group
	defer all.Wait()

	s.readLock(ctx)
	asked := make(chan struct{})
	all.Go(func() { s.pollIdle(ctx, sync.OnceFunc(func() { close(asked) })) })
	all.Go(func() {
		select {
		case <-asked:
		case <-time.After(busyPace): // A hung idle sensor delays nothing for long.
		}
		s.k.becomeReady()
	})
	var queues []chan sensor.Request
	for _, each := range s.lock {
		queue := make(chan sensor.Request, 1)
		queues = append(queues, queue)
		all.Go(func() {
			for request := range queue {
				each.Read(ctx, request)
			}
		})
		defer close(queue)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.readNow:
			request := s.request(false)
			for _, queue := range queues {
				enqueue(queue, request)
			}
		}
	}
}

// enqueue replaces the request that a busy sensor has yet to take, so that a hung
// one delays no other.
func enqueue(queue chan sensor.Request, request sensor.Request) {
	select {
	case waiting := <-queue:
		request.Thorough = request.Thorough || waiting.Thorough
	default:
	}
	queue <- request
}

// request makes every tenth reading thorough in any case.
func (s *sensors) request(thorough bool) sensor.Request {
	s.k.mu.Lock()
	defer s.k.mu.Unlock()
	now := s.k.world.Uptime()
	request := sensor.Request{Config: s.k.config, Thorough: thorough || now >= s.thoroughAt+10*s.k.pace(now)}
	if request.Thorough {
		s.thoroughAt = now
	}
	return request
}

// readLock asks all lock sensors at once, thoroughly, and waits for their answers.
func (s *sensors) readLock(ctx context.Context) {
	request := s.request(true)
	var all crash.Group
	for _, each := range s.lock {
		all.Go(func() { each.Read(ctx, request) })
	}
	all.Wait()
}

// pollIdle keeps the idle sensors going under the current settings. It calls
// askedOnce when each has answered, or at once if idle detection is off.
func (s *sensors) pollIdle(ctx context.Context, askedOnce func()) {
	for ctx.Err() == nil {
		select {
		case <-s.idleChanged:
		default:
		}
		round, stop := context.WithCancel(ctx)
		var all crash.Group
		if cfg := s.k.currentConfig(); cfg.Capture.Idle.Enabled {
			all.Go(func() { s.askIdle(round, cfg, askedOnce) })
		} else {
			askedOnce()
		}
		select {
		case <-ctx.Done():
		case <-s.idleChanged:
		}
		stop()
		all.Wait()
	}
}

// askIdle gives each sensor a loop of its own, so that a hung one delays nothing.
func (s *sensors) askIdle(ctx context.Context, cfg config.Config, askedOnce func()) {
	idle := cfg.Capture.Idle
	every := max(min(calmPace, idle.MaxAge.Duration()*2/5, idle.Threshold.Duration()/4), 50*time.Millisecond)
	var all, first crash.Group
	for _, each := range s.idle {
		answered := make(chan struct{})
		first.Go(func() { <-answered })
		all.Go(func() {
			each.Read(ctx, sensor.Request{Config: cfg})
			close(answered)
			for child.Sleep(ctx, untilNext(every, s.k.world.Uptime())) {
				each.Read(ctx, sensor.Request{Config: cfg})
			}
		})
	}
	first.Wait()
	askedOnce()
	all.Wait()
}
