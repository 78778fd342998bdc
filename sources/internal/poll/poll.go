// Package poll is for evidence that announces no change, and that a live view must not
// wait for. It looks in the background, and wakes the view only when the answer differs.
package poll

import (
	"maps"
	"reflect"
	"sync"
	"time"

	"interlock/model/crash"
	"interlock/model/evidence"
)

const (
	// firstPause is doubled after each look, up to a Poller's LongestPause.
	firstPause = 25 * time.Millisecond
	// lease is how long the looks go on after the view last asked. A view asks at each
	// of its rescans.
	lease = time.Minute
)

// Poller runs any number of jobs of one kind.
type Poller[V any] struct {
	// Patience is how long a pass waits for the answer to a new question.
	Patience     time.Duration
	LongestPause time.Duration

	mu   sync.Mutex
	jobs map[jobKey]*job[V]
}

// Look gives an answer, and whether that may change while the question stays the
// same. It must end well within evidence.Deadline.
type Look[V any] func() (answer V, again bool)

type jobKey struct {
	cache *evidence.Cache
	name  string
}

// job is guarded by Poller.mu.
type job[V any] struct {
	question string
	look     Look[V]
	askedAt  time.Time
	running  bool
	// hurry ends a pause, and answered is closed by the first look at the question.
	hurry, answered chan struct{}

	answer V
	// version counts the different answers, and so is 0 before the first.
	version int
}

// Latest gives the latest answer of the job of that name, which may be to an earlier
// question. It looks anew whenever question changes. In a cache that is not live, it
// looks once and waits for that.
func (p *Poller[V]) Latest(cache *evidence.Cache, name, question string, look Look[V]) (answer V, known bool) {
	if cache.Wake() == nil {
		answer, err := evidence.Unwatched(cache, name+question, func(string) (V, error) {
			answer, _ := look()
			return answer, nil
		})
		return answer, err == nil
	}
	j, answered := p.ask(jobKey{cache, name}, question, look)
	if answered != nil && p.Patience > 0 {
		select {
		case <-answered:
		case <-time.After(p.Patience):
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	version := j.version
	cache.DependOn(func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return j.version == version
	})
	return j.answer, version > 0
}

// ask starts the job, or gives it a new question. answered is nil if it has neither to do.
func (p *Poller[V]) ask(key jobKey, question string, look Look[V]) (j *job[V], answered chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.jobs, func(_ jobKey, j *job[V]) bool { return time.Since(j.askedAt) > lease })
	j, known := p.jobs[key]
	if !known {
		j = &job[V]{hurry: make(chan struct{}, 1)}
		if p.jobs == nil {
			p.jobs = map[jobKey]*job[V]{}
		}
		p.jobs[key] = j
	}
	j.askedAt = time.Now()
	if known && j.question == question {
		return j, nil
	}
	j.question, j.look, j.answered = question, look, make(chan struct{})
	if j.running {
		select {
		case j.hurry <- struct{}{}:
		default:
		}
	} else {
		j.running = true
		crash.Go(func() { p.run(j, key.cache.Wake()) })
	}
	return j, j.answered
}

func (p *Poller[V]) run(j *job[V], wake func()) {
	for pause := firstPause; p.lookOnce(j, wake); pause = min(2*pause, p.LongestPause) {
		select {
		case <-j.hurry:
			pause = firstPause / 2
		case <-time.After(pause):
		}
	}
}

// lookOnce reports whether the job goes on.
func (p *Poller[V]) lookOnce(j *job[V], wake func()) bool {
	p.mu.Lock()
	question, look, answered := j.question, j.look, j.answered
	j.answered = nil
	p.mu.Unlock()
	answer, again := look()

	p.mu.Lock()
	defer p.mu.Unlock()
	if j.version == 0 || !reflect.DeepEqual(answer, j.answer) {
		j.answer = answer
		j.version++
		wake()
	}
	if answered != nil {
		close(answered)
	}
	j.running = (again || j.question != question || j.answered != nil) && time.Since(j.askedAt) <= lease
	return j.running
}
