package steadytest

import (
	"maps"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

// Workers that share state decide by the order in which their replies come: one that finds
// a cache filled sends fewer reads. So with WithAnyOrder a client gets one reply at a time,
// each when it has done all that it can with the last, and a replay keeps the recorded order.

// realTicks follows the real clock even under testing/synctest, because it is made outside any test. Fake
// time would not do: it stands still while one worker waits for a mutex that another holds during a request.
// A ticker costs nothing while nobody waits for it.
var realTicks = time.NewTicker(time.Millisecond).C

const (
	// maxSettleTicks bounds the wait for a process that is busy with something else, such as another test.
	maxSettleTicks = 10
	// maxAbsentTicks bounds the wait for the request whose turn it is.
	maxAbsentTicks = 500
)

// letClientSettle returns when no other goroutine has work to do.
func letClientSettle() {
	for range maxSettleTicks {
		runtime.Gosched()
		if isProcessIdle() {
			return
		}
		<-realTicks
	}
}

func isProcessIdle() bool {
	samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(samples)
	var busy uint64
	for _, sample := range samples {
		if sample.Value.Kind() != metrics.KindUint64 {
			return false
		}
		busy += sample.Value.Uint64()
	}
	return busy <= 1 // The caller is running.
}

// turns lets the replies of a replay go in the order of their file. The zero value is ready.
type turns struct {
	mu      sync.Mutex
	waiting map[int]chan struct{} // It is keyed by the exchange's index in the file.
	next    int
	// isOrderLost says that a request did not come in its turn. None is waited for from then on.
	isOrderLost bool
	isServing   bool
}

// wait returns when it is the turn of the exchange with this index.
func (t *turns) wait(index int) {
	turn := make(chan struct{})
	t.mu.Lock()
	if t.waiting == nil {
		t.waiting = map[int]chan struct{}{}
	}
	t.waiting[index] = turn
	if !t.isServing {
		t.isServing = true
		go t.serve()
	}
	t.mu.Unlock()
	<-turn
}

// serve runs until nobody waits.
func (t *turns) serve() {
	for {
		t.awaitNext()
		letClientSettle()
		othersWait := t.releaseFirst()
		if !othersWait {
			return
		}
	}
}

func (t *turns) awaitNext() {
	for range maxAbsentTicks {
		if t.canGoOn() {
			return
		}
		<-realTicks
	}
}

func (t *turns) canGoOn() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.isOrderLost || t.waiting[t.next] != nil
}

func (t *turns) releaseFirst() (othersWait bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	first := t.next
	if t.waiting[first] == nil {
		t.isOrderLost = true
		first = slices.Min(slices.Collect(maps.Keys(t.waiting)))
	}
	close(t.waiting[first])
	delete(t.waiting, first)
	t.next = first + 1
	t.isServing = len(t.waiting) > 0
	return t.isServing
}
