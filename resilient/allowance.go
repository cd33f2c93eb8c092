package resilient

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// allowance follows what a server says is left of its rate limit, in either of
// two conventions. With X-RateLimit-Reset, the count starts afresh at that
// time. With X-RateLimit-Burst, it refills steadily at X-RateLimit-Limit a minute.
type allowance struct {
	known     bool
	remaining float64 // at asOf, not counting requests in flight
	asOf      time.Time
	full      float64   // the most that can be left
	perSecond float64   // zero for a count that resets
	window    float64   // the Reset header that the count belongs to
	resetAt   time.Time // the same on our clock
}

// unixThreshold tells a Reset given as a Unix time from one given as seconds to wait.
const unixThreshold = 1e8

func headerNumber(h http.Header, name string) (float64, bool) {
	s := h.Get(name)
	if s == "" {
		return 0, false
	}
	v, err := strconv.ParseFloat(s, 64)
	return v, err == nil && v >= 0 && v < 1e12
}

func (a *allowance) observe(now time.Time, h http.Header) {
	remaining, ok := headerNumber(h, "X-Ratelimit-Remaining")
	if !ok {
		return
	}
	limit, _ := headerNumber(h, "X-Ratelimit-Limit")
	if reset, ok := headerNumber(h, "X-Ratelimit-Reset"); ok {
		a.observeWindow(now, h, remaining, limit, reset)
	} else if burst, _ := headerNumber(h, "X-Ratelimit-Burst"); burst >= 1 && limit > 0 {
		// Replies come out of order, so a higher count than ours may be old news,
		// and the header drops the fraction that our own count keeps.
		if left := a.left(now); a.known {
			remaining = min(max(left-1, min(remaining, left)), remaining+1)
		}
		*a = allowance{known: true, remaining: remaining, asOf: now, full: burst, perSecond: limit / 60}
	}
}

func (a *allowance) observeWindow(now time.Time, h http.Header, remaining, limit, reset float64) {
	wait := seconds(reset)
	if reset > unixThreshold {
		whole, fraction := math.Modf(reset)
		wait = untilServerTime(h, time.Unix(int64(whole), int64(fraction*1e9)))
	}
	if current := a.known && now.Before(a.resetAt); current {
		if reset > unixThreshold && reset < a.window {
			return // a late reply from the window before
		}
		if reset <= a.window {
			remaining = min(remaining, a.remaining)
		}
	}
	*a = allowance{known: true, remaining: remaining, full: max(limit, remaining, 1), window: reset, resetAt: now.Add(wait)}
}

func (a *allowance) left(now time.Time) float64 {
	switch {
	case a.perSecond > 0:
		return min(a.remaining+now.Sub(a.asOf).Seconds()*a.perSecond, a.full)
	case now.Before(a.resetAt):
		return a.remaining
	}
	return a.full
}

// delay is how long to wait until one more request fits beside those in flight.
func (a *allowance) delay(now time.Time, inFlight int) time.Duration {
	if !a.known {
		return 0
	}
	short := float64(inFlight) + 1 - a.left(now)
	switch {
	case short <= 0:
		return 0
	case a.perSecond > 0:
		return seconds(short/a.perSecond) + 1
	case now.Before(a.resetAt):
		return a.resetAt.Sub(now)
	}
	return stallLimit // a whole window's worth is in flight; the next reply will say more
}
