package sim

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"time"
)

// RateLimit answers 429, with Retry-After, to requests beyond a quota that
// all clients and APIs share. The zero value has no limit.
type RateLimit struct {
	Requests int
	Per      time.Duration // default 1s
	// Burst, if set, makes the quota a bucket of this size that refills
	// steadily. Otherwise it starts afresh with each period.
	Burst int
	// NoHeaders leaves out X-RateLimit-*, so that only a 429 tells of the limit.
	NoHeaders bool
}

type limitStyle int

const (
	noLimitHeaders limitStyle = iota
	resetHeaders              // Limit, Remaining and Reset, a Unix time
	burstHeaders              // Limit a minute, Burst and Remaining
)

type limiter struct {
	left float64
	at   time.Time // of the last request
}

// SetRateLimit replaces [Options.RateLimit], with a full quota.
func (s *layer) SetRateLimit(l RateLimit) {
	defer s.lock()()
	s.opts.RateLimit, s.limiter = l, limiter{}
}

// limit counts one request against the quota. The refusal has a status of 0 if there is none.
func (s *layer) limit(a *api) (headers http.Header, refusal reply) {
	cfg, l := s.opts.RateLimit, &s.limiter
	if cfg.Requests <= 0 {
		return nil, reply{}
	}
	per := cmp.Or(max(cfg.Per, 0), time.Second)
	perSecond := float64(cfg.Requests) / per.Seconds()
	size := cmp.Or(cfg.Burst, cfg.Requests)
	next := s.now.Truncate(per).Add(per)
	switch {
	case l.at.IsZero(), cfg.Burst == 0 && l.at.Before(next.Add(-per)):
		l.left = float64(size)
	case cfg.Burst > 0:
		l.left = min(l.left+s.now.Sub(l.at).Seconds()*perSecond, float64(size))
	}
	l.at = s.now
	allowed := l.left >= 1
	if allowed {
		l.left--
	}
	if cfg.Burst > 0 {
		next = s.now.Add(time.Duration(max(1-l.left, 0)/perSecond*float64(time.Second)) + 1)
	}
	if !allowed {
		refusal = a.tooMany(next.Sub(s.now), false)
	}
	if cfg.NoHeaders || a.limitHeaders == noLimitHeaders {
		return nil, refusal
	}
	headers = http.Header{"X-Ratelimit-Remaining": {strconv.Itoa(int(l.left))}}
	if a.limitHeaders == burstHeaders {
		headers.Set("X-Ratelimit-Limit", strconv.Itoa(int(math.Ceil(perSecond*60))))
		headers.Set("X-Ratelimit-Burst", strconv.Itoa(size))
	} else {
		headers.Set("X-Ratelimit-Limit", strconv.Itoa(size))
		headers.Set("X-Ratelimit-Reset", strconv.FormatInt(next.Add(time.Second-1).Unix(), 10))
	}
	return headers, refusal
}
