package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// layer is what stands in front of an API: the clock, the request log, the faults,
// the rate limit and the cache. A [Server] and a [Proxy] each have one.
type layer struct {
	url string

	// mu guards all state, that of the simulated APIs too. Take it through lock.
	mu          sync.Mutex
	opts        Options
	now         time.Time // This is the time of the request or event being handled.
	offset      time.Duration
	dice        *rand.Rand
	events      eventQueue
	faults      []*activeFault
	cache       map[string]*cacheEntry
	cachedBytes int
	limiter     limiter
	log         []*Request
	served      int
}

// hosts numbers the in-memory origins. Each needs a host of its own, since clients
// in one process share locks by URL.
var hosts atomic.Int64

func (s *layer) init(opts Options) {
	opts.MaxLog = cmp.Or(max(opts.MaxLog, 0), 100_000)
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s.url = fmt.Sprintf("http://sim-%d.invalid", hosts.Add(1))
	s.opts = opts
	s.now = opts.Now()
	s.dice = rand.New(rand.NewPCG(opts.Seed, 2))
}

// SetLatency changes [Options.Latency].
func (s *layer) SetLatency(d time.Duration) {
	defer s.lock()()
	s.opts.Latency = d
}
