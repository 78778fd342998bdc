package keyboard

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// arrival is some bytes that came together, and that wait in the terminal.
type arrival struct {
	size int
	at   time.Time
}

// backlog says when the bytes that wait in the terminal came. Without it, the keys
// that are typed while the console is busy would look like one burst.
type backlog struct {
	arrivals []arrival
	size     int
}

// measure notes what has come since the last call, and reads none of it.
func (b *backlog) measure(fd int) error {
	size, err := unix.IoctlGetInt(fd, countUnread)
	if errors.Is(err, unix.EINTR) {
		return nil
	}
	if size < b.size { // Another program has read from the terminal.
		*b = backlog{}
	}
	if size > b.size {
		b.arrivals, b.size = append(b.arrivals, arrival{size - b.size, time.Now()}), size
	}
	return err
}

// take removes the oldest arrival. With none, it gives one byte to try for, since a
// terminal that is readable and empty has an error to tell.
func (b *backlog) take() arrival {
	if len(b.arrivals) == 0 {
		return arrival{size: 1, at: time.Now()}
	}
	oldest := b.arrivals[0]
	b.arrivals, b.size = b.arrivals[1:], b.size-oldest.size
	return oldest
}

// watch keeps the backlog between Reads, until stopped is readable. It sleeps for as long
// as the terminal is empty. It also notices a terminal that goes while an editor has it.
func (r *Reader) watch(stopped int) {
	const (
		often, seldom = time.Millisecond, 100 * time.Millisecond
		// neglected is the time after which bytes are not likely to be read soon.
		neglected = 10 * time.Second
	)
	for {
		ready, err := awaitInput(forever, stopped, r.fd)
		if ready[0] {
			return
		}
		for began, waiting := time.Now(), true; waiting && err == nil; {
			r.mu.Lock()
			err = r.backlog.measure(r.fd)
			waiting = r.backlog.size > 0
			r.mu.Unlock()
			pause := often
			if time.Since(began) > neglected {
				pause = seldom
			}
			if ready, _ := awaitInput(pause, stopped); ready[0] {
				return
			}
		}
		if err != nil {
			r.gone()
			return
		}
	}
}

const forever time.Duration = -1

// awaitInput waits until a descriptor is readable, and says which are. It uses select,
// because neither poll nor kqueue works on /dev/tty on macOS.
func awaitInput(timeout time.Duration, fds ...int) (ready []bool, err error) {
	ready = make([]bool, len(fds))
	for end := time.Now().Add(timeout); ; {
		var set unix.FdSet
		for _, fd := range fds {
			set.Set(fd)
		}
		var limit *unix.Timeval
		if timeout != forever {
			limit = new(unix.NsecToTimeval(max(time.Until(end), 0).Nanoseconds()))
		}
		_, err = unix.Select(slices.Max(fds)+1, &set, nil, nil, limit)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		for i, fd := range fds {
			ready[i] = err == nil && set.IsSet(fd)
		}
		return ready, err
	}
}
