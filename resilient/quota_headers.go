package resilient

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// quotaHeaders are the rate-limit headers of one reply.
type quotaHeaders struct {
	remaining float64
	limit     float64 // It is 0 if the server does not say, as is burst.
	burst     float64
	reset     float64 // It is in seconds from now, or a Unix time.
	hasReset  bool
}

// quotaSpellings holds the names in each spelling that servers use, in net/http's canonical form.
var quotaSpellings = [...]struct{ remaining, limit, reset, burst string }{
	{"X-Ratelimit-Remaining", "X-Ratelimit-Limit", "X-Ratelimit-Reset", "X-Ratelimit-Burst"},
	{"Ratelimit-Remaining", "Ratelimit-Limit", "Ratelimit-Reset", "Ratelimit-Burst"},
	{"X-Rate-Limit-Remaining", "X-Rate-Limit-Limit", "X-Rate-Limit-Reset", "X-Rate-Limit-Burst"},
}

// unixThreshold tells a reset given as a Unix time from one given as seconds to wait.
const unixThreshold = 1e8

func readQuotaHeaders(h http.Header) (q quotaHeaders, ok bool) {
	for _, names := range quotaSpellings {
		q.remaining, ok = headerNumber(h, names.remaining)
		if ok {
			q.limit, _ = headerNumber(h, names.limit)
			q.burst, _ = headerNumber(h, names.burst)
			q.reset, q.hasReset = headerNumber(h, names.reset)
			return q, true
		}
	}
	return q, false
}

func headerNumber(h http.Header, name string) (float64, bool) {
	values := h[name]
	if len(values) == 0 {
		return 0, false
	}
	v, err := strconv.ParseFloat(values[0], 64)
	if err != nil || math.IsNaN(v) || v < 0 || v >= 1e12 {
		return 0, false
	}
	return v, true
}

// untilReset is the time left until the reset, by the clock of the server that sent h.
func (q quotaHeaders) untilReset(h http.Header) time.Duration {
	if q.reset <= unixThreshold {
		return seconds(q.reset)
	}
	whole, fraction := math.Modf(q.reset)
	return untilServerTime(h, time.Unix(int64(whole), int64(fraction*1e9)))
}
