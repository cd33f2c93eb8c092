package sim

import (
	"container/heap"
	"context"
	"time"
)

// lock takes the server's mutex, runs the events that are due, and returns the
// unlock. Nothing runs in the background: state catches up when it is looked at.
func (s *layer) lock() (unlock func()) {
	s.mu.Lock()
	now := s.opts.Now().Add(s.offset)
	for len(s.events.list) > 0 && !s.events.list[0].at.After(now) {
		e := heap.Pop(&s.events).(event)
		s.now = e.at
		e.run()
	}
	s.now = now
	return s.mu.Unlock
}

// after runs f, under the lock and with s.now at its due time, once d has passed.
func (s *layer) after(d time.Duration, f func()) {
	s.events.added++
	heap.Push(&s.events, event{s.now.Add(d), s.events.added, f})
}

// Advance moves the simulator's clock forward, so that pending work finishes without a wait.
func (s *layer) Advance(d time.Duration) {
	defer s.lock()()
	s.offset += max(d, 0)
}

type event struct {
	at    time.Time
	order int
	run   func()
}

type eventQueue struct {
	list  []event
	added int
}

func (q *eventQueue) Len() int      { return len(q.list) }
func (q *eventQueue) Swap(i, j int) { q.list[i], q.list[j] = q.list[j], q.list[i] }
func (q *eventQueue) Push(e any)    { q.list = append(q.list, e.(event)) }

func (q *eventQueue) Less(i, j int) bool {
	a, b := q.list[i], q.list[j]
	return a.at.Before(b.at) || (a.at.Equal(b.at) && a.order < b.order)
}

func (q *eventQueue) Pop() any {
	last := q.list[len(q.list)-1]
	q.list = q.list[:len(q.list)-1]
	return last
}

// pause waits for d, or until the client has gone.
func pause(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
