package resilient

import (
	"net/http"
	"time"
)

const (
	// resetRounding is by how much a window's reset can seem to move, since it comes in whole seconds.
	resetRounding = 1500 * time.Millisecond
	// longWindow is the wait above which an exhausted window is first tried as a bucket.
	longWindow = 2 * time.Minute
	// refusalsOfAWindow is how many refusals in a row, with a reset that stands still, show that there is no bucket.
	refusalsOfAWindow = 2
)

// quota follows what a server says is left of its rate limit. There are three conventions:
//   - A window has a Reset header, at which the count starts afresh.
//   - A bucket with a Burst header refills steadily, by its Limit each minute.
//   - A bucket with a Reset header is full again at that time. It is told from a
//     window by its reset, which moves later with each request.
type quota struct {
	maxWait time.Duration // A reset that is further off is not believed.

	known     bool
	remaining float64 // It holds at asOf, and does not count the requests in flight.
	asOf      time.Time
	full      float64 // It is the most that can be left.
	perSecond float64 // It is zero for a window.

	// These are for the conventions with a Reset header.
	last         quotaHeaders
	resetAt      time.Time // It is the last reset, on our clock.
	firstResetAt time.Time // It is the first reset that was seen in this window.
	isBucket     bool
	refusals     int
}

func (q *quota) observe(now time.Time, h http.Header, refused bool) {
	headers, ok := tightestQuota(h)
	switch {
	case !ok:
	case headers.hasReset:
		q.observeReset(now, headers, headers.untilReset(h), refused)
	case headers.burst >= 1 && headers.limit > 0:
		q.observeBucket(now, headers.remaining, headers.burst, headers.limit/60)
	}
}

func (q *quota) observeBucket(now time.Time, remaining, size, perSecond float64) {
	if q.known {
		// Replies come out of order, so a higher count than ours may be old news.
		// The header also drops the fraction that our own count keeps.
		left := q.left(now)
		remaining = min(max(left-1, min(remaining, left)), remaining+1)
	}
	q.known, q.remaining, q.asOf, q.full, q.perSecond = true, remaining, now, size, perSecond
}

func (q *quota) observeReset(now time.Time, headers quotaHeaders, untilReset time.Duration, refused bool) {
	resetAt := now.Add(untilReset)
	running := q.known && now.Before(q.resetAt)
	sameLimit := headers.limit == q.last.limit
	if running && sameLimit && headers.reset > unixThreshold && headers.reset < q.last.reset && !q.isBucket {
		return // It is a late reply from the window before.
	}
	q.detectBucket(now, headers, resetAt, refused)

	used := headers.limit - headers.remaining
	switch {
	case q.isBucket && used > 0:
		if refused {
			q.known = false // Our own count was too high.
		}
		// The extra second allows for a reset that was rounded down.
		q.observeBucket(now, headers.remaining, headers.limit, used/(untilReset+time.Second).Seconds())
	case untilReset > q.maxWait:
		q.known = false
	default:
		remaining := headers.remaining
		if running && q.perSecond == 0 && headers.reset <= q.last.reset {
			remaining = min(remaining, q.remaining)
		}
		q.known, q.remaining, q.perSecond = true, remaining, 0
		q.full = max(headers.limit, remaining, 1)
	}
	q.last, q.resetAt = headers, resetAt
}

// detectBucket decides whether the reset is the end of a window, or the time at which a bucket is full.
func (q *quota) detectBucket(now time.Time, headers quotaHeaders, resetAt time.Time, refused bool) {
	sameRun := now.Add(time.Second).Before(q.resetAt) && headers.limit == q.last.limit
	stoodStill := sameRun && resetAt.Sub(q.resetAt).Abs() < resetRounding
	movedOn := resetAt.Sub(q.firstResetAt) > resetRounding
	if !refused || !stoodStill {
		q.refusals = 0
	}
	if refused {
		q.refusals++
	}

	switch {
	case q.refusals >= refusalsOfAWindow:
		q.isBucket, q.firstResetAt = false, resetAt
	case headers.remaining == 0 && resetAt.Sub(now) > longWindow:
		q.isBucket = true // Being wrong costs two requests, and being right saves a long wait.
	case !sameRun, movedOn && headers.remaining > q.last.remaining:
		q.firstResetAt = resetAt // A new window has begun.
	case movedOn:
		q.isBucket = true
	}
}

func (q *quota) left(now time.Time) float64 {
	switch {
	case q.perSecond > 0:
		return min(q.remaining+now.Sub(q.asOf).Seconds()*q.perSecond, q.full)
	case now.Before(q.resetAt):
		return q.remaining
	}
	return q.full
}

// delay is how long to wait until one more request fits beside those in flight.
func (q *quota) delay(now time.Time, inFlight int) time.Duration {
	if !q.known {
		return 0
	}
	short := float64(inFlight) + 1 - q.left(now)
	switch {
	case short <= 0:
		return 0
	case q.perSecond > 0:
		return min(seconds(short/q.perSecond)+1, max(q.asOf.Add(q.maxWait).Sub(now), 0))
	case now.Before(q.resetAt):
		return q.resetAt.Sub(now)
	}
	return stallLimit // A whole window's worth is in flight, and the next reply will say more.
}
