package resilient

const (
	// rampStep is how many successes earn one more request in flight.
	rampStep = 8
	// rampLimit is the number in flight at which the ramp is over.
	rampLimit = 64
)

// ramp keeps the callers from all rushing back after a 429. Three quarters of
// the requests that were served before it go out freely and the rest a few at a
// time, so that the next 429 hits few.
type ramp struct {
	on         bool
	last       int // So many requests were served before the pause.
	sent, done int // So many were sent and served since.
}

func (r *ramp) refused() { *r = ramp{on: true, last: r.done} }

// served counts a reply. One that comes during a pause was sent before it.
func (r *ramp) served(paused bool) {
	if paused {
		r.last++
		return
	}
	r.done++
	if r.done > r.last+rampStep*rampLimit {
		r.on = false
	}
}

// full reports whether no more requests may be in flight.
func (r *ramp) full(inFlight int) bool {
	free := r.last - r.last/4
	return r.on && r.sent >= free && inFlight > max(r.done-free, 0)/rampStep
}
