package resilient

import (
	"cmp"
	"time"

	"golang.org/x/time/rate"
)

const (
	// probeStep is how many successes beyond the guess earn one more request in flight.
	probeStep = 8
	// probeLimit is the number in flight at which probing is over.
	probeLimit = 64
	// leastQuota keeps a few stray 429s from passing for a limit.
	leastQuota = 10
	// paceLife is for how many periods a pace is kept, before the limit is tested again.
	paceLife = 60
)

// quotaGuess learns the rate limit of a server that tells of it only by 429s.
//
// The requests served in a stretch between two pauses are a guess at the quota.
// After a pause most of that many go out freely and the rest a few at a time, so
// that the next 429 hits few. Two stretches of one size confirm the quota, and
// requests are then spread just below it. Any further 429 drops that pace, so
// 429s that come at random cannot ratchet it down.
type quotaGuess struct {
	probing    bool
	last       int // served in the last stretch
	previous   int // the least served in those before it, rising by a sixteenth with each
	sent, done int // in this one
	pausedAt   time.Time
	period     time.Duration // zero unless the last two stretches are still to be compared

	pace      *rate.Limiter
	paceUntil time.Time
}

// refused ends a stretch.
func (q *quotaGuess) refused(now time.Time, pause time.Duration) {
	next := quotaGuess{probing: true, last: q.done, pausedAt: now}
	if q.probing {
		// Retry-After is rounded up to whole seconds, so a cycle overstates the server's period.
		next.previous, next.period = min(q.last, cmp.Or(q.previous+(q.previous+15)/16, q.last)), max(pause, now.Sub(q.pausedAt).Truncate(time.Second))
	}
	*q = next
}

// served counts a reply. One that comes during a pause belongs to the stretch before.
func (q *quotaGuess) served(paused bool) {
	if paused {
		q.last++
	} else if q.done++; q.done > q.last+probeStep*probeLimit {
		q.probing = false
	}
}

func (q *quotaGuess) send(now time.Time) {
	if least := min(q.last, q.previous); q.period > 0 && least >= leastQuota && max(q.last, q.previous) <= least+least/8 {
		q.pace, q.paceUntil = newLimiter(0.97*float64(least)/q.period.Seconds()), now.Add(paceLife*min(q.period, time.Hour))
		q.probing = false
	}
	if q.period = 0; now.After(q.paceUntil) {
		q.pace = nil
	}
	spendToken(q.pace, now)
	q.sent++
}

// full reports whether probing allows no more requests in flight.
func (q *quotaGuess) full(inFlight int) bool {
	free := q.last - q.last/4 // one stretch is weak evidence
	if q.previous > 0 {
		// A stretch that ran on into the server's next period counted two quotas.
		free = min(q.last, q.previous)
		free -= free / 32
	}
	return q.probing && q.sent >= free && inFlight > max(q.done-free, 0)/probeStep
}
