package resilient

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// RetryPolicy configures a [Transport]. A zero field means its default.
//
// When a host is down, callers wait for it for 150 times MinWait or three times
// MaxWait, whichever is shorter. By default that is 30 seconds. Probes that are
// sent meanwhile do not count against MaxAttempts. A host that has never answered,
// and takes no connection, is not waited for.
type RetryPolicy struct {
	// MaxAttempts counts the first attempt, so 1 turns retries off. Default 5.
	MaxAttempts int
	// MinWait and MaxWait bound the jittered, doubling pause between attempts.
	// Defaults 200ms and 10s. A Retry-After overrides MaxWait.
	MinWait, MaxWait time.Duration
	// AttemptTimeout bounds one attempt, body included. Default 1m. For
	// streams and long polls, see [Transport.Kind].
	AttemptTimeout time.Duration
	// MaxRetryAfter is the longest pause that a server may impose. A call that
	// is asked to wait longer fails at once. Default 1h.
	MaxRetryAfter time.Duration
	// RequestsPerSecond limits the requests to each host. Default: no limit.
	RequestsPerSecond float64
	// MaxBodyBytes is the largest reply accepted, other than a stream. Default 32 MiB.
	MaxBodyBytes int64
}

const defaultMaxBodyBytes = 32 << 20

// Validate refuses negative fields and a MinWait above MaxWait.
func (p RetryPolicy) Validate() error {
	switch {
	case p.MaxAttempts < 0, p.MinWait < 0, p.MaxWait < 0, p.AttemptTimeout < 0, p.MaxRetryAfter < 0,
		p.MaxBodyBytes < 0, p.RequestsPerSecond < 0, math.IsNaN(p.RequestsPerSecond):
		return &ValidationError{"RetryPolicy", "no field may be negative"}
	case p.MaxWait > 0 && p.MinWait > p.MaxWait:
		return &ValidationError{"RetryPolicy", "MinWait is above MaxWait"}
	}
	return nil
}

func (p RetryPolicy) withDefaults() RetryPolicy {
	p.MaxAttempts = cmp.Or(p.MaxAttempts, 5)
	p.MaxWait = cmp.Or(p.MaxWait, max(10*time.Second, p.MinWait))
	p.MinWait = cmp.Or(p.MinWait, min(200*time.Millisecond, p.MaxWait))
	p.AttemptTimeout = cmp.Or(p.AttemptTimeout, time.Minute)
	p.MaxRetryAfter = cmp.Or(p.MaxRetryAfter, time.Hour)
	p.MaxBodyBytes = min(cmp.Or(p.MaxBodyBytes, defaultMaxBodyBytes), math.MaxInt64-1)
	return p
}

// pause is the wait after the given number of failed attempts.
func (p RetryPolicy) pause(failures int) time.Duration {
	high := min(float64(p.MinWait)*math.Exp2(float64(failures)), float64(p.MaxWait), float64(longestPause))
	low := max(high/2, float64(p.MinWait))
	return time.Duration(low + rand.Float64()*max(high-low, 0))
}

// outageWait is how long callers wait for a host that is down.
func (p RetryPolicy) outageWait() time.Duration {
	return min(150*min(p.MinWait, longestPause/150), 3*min(p.MaxWait, longestPause))
}

// longestPause stands in for absurd waits, which would overflow a Duration.
const longestPause = 365 * 24 * time.Hour

// retryAfter reads Retry-After, as seconds, a date or a Unix time. It is zero if the header is absent or unusable.
func retryAfter(h http.Header) time.Duration {
	v := strings.TrimSpace(h.Get("Retry-After"))
	if v == "" {
		return 0
	}
	number, err := strconv.ParseFloat(v, 64)
	if err == nil && isRecentUnixTime(number) {
		return untilServerTime(h, unixTime(inSeconds(number)))
	}
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return seconds(number)
	}
	if at, err := http.ParseTime(v); err == nil {
		return untilServerTime(h, at)
	}
	return 0
}

// isRecentUnixTime reports whether a number is a Unix time within a year of now. Any other
// large number, such as 999999999 for "never", stays the long pause that it says it is.
func isRecentUnixTime(number float64) bool {
	if number <= unixThreshold || math.IsNaN(number) || math.IsInf(number, 0) {
		return false
	}
	return time.Until(unixTime(inSeconds(number))).Abs() < longestPause
}

func seconds(s float64) time.Duration {
	if math.IsNaN(s) || s <= 0 {
		return 0
	}
	return time.Duration(min(s, longestPause.Seconds()) * float64(time.Second))
}

// untilServerTime is the time left until the server's clock shows at. Date has
// whole seconds only, so it is used just where the two clocks plainly differ.
func untilServerTime(h http.Header, at time.Time) time.Duration {
	now := time.Now()
	if date, err := http.ParseTime(h.Get("Date")); err == nil && now.Sub(date).Abs() > 2*time.Second {
		now = date
	}
	return min(max(at.Sub(now), 0), longestPause)
}
