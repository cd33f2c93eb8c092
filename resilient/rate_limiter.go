package resilient

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// stallLimit keeps one hanging request from holding up all the others.
const stallLimit = time.Second

// rateLimiter paces all the requests to one host. It combines the pause that the
// server asked for, the quota in its headers, the caller's own limit and, for a
// server that sends no such headers, what its 429s have taught.
type rateLimiter struct {
	policy RetryPolicy
	stated *rate.Limiter // It is nil without RequestsPerSecond.
	head   chan struct{} // The first caller in line holds it.
	wake   chan struct{} // It tells the first in line that a request has ended.

	mu          sync.Mutex
	waiting     int
	inFlight    int
	lastAdmit   time.Time
	pausedUntil time.Time
	quota       quota
	ramp        ramp
	learned     learnedRate
}

// limiterResult is how an attempt ended.
type limiterResult struct {
	kind   resultKind
	header http.Header
}

type resultKind int

const (
	resultServed     resultKind = iota // The server answered, whatever it said.
	resultThrottled                    // The server turned the request away for its rate limit.
	resultUnanswered                   // There was a 5xx, or no usable reply.
)

func newRateLimiter(p RetryPolicy) *rateLimiter {
	l := &rateLimiter{policy: p, head: make(chan struct{}, 1), wake: make(chan struct{}, 1)}
	l.quota.maxWait = p.MaxRetryAfter
	if p.RequestsPerSecond > 0 {
		l.stated = newTokenBucket(p.RequestsPerSecond)
	}
	return l
}

// admit waits until a request may be sent. If it returns nil, release must follow.
func (l *rateLimiter) admit(ctx context.Context, reportWait func(WaitReason, time.Duration)) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	l.mu.Lock()
	now := time.Now()
	wait, imposed := l.delay(now)
	if wait <= 0 && l.waiting == 0 {
		l.take(now)
		l.mu.Unlock()
		return nil
	}
	l.waiting++
	l.mu.Unlock()
	defer l.leaveLine()

	if outlastsDeadline(ctx, imposed) {
		return pauseError(imposed)
	}
	reportWait(WaitRateLimit, wait)
	select {
	case l.head <- struct{}{}:
		defer func() { <-l.head }()
		return l.waitAtHead(ctx)
	case <-ctx.Done():
		return contextError(ctx)
	}
}

func (l *rateLimiter) leaveLine() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting--
}

func (l *rateLimiter) waitAtHead(ctx context.Context) error {
	for ctx.Err() == nil {
		l.mu.Lock()
		now := time.Now()
		wait, imposed := l.delay(now)
		if wait <= 0 {
			l.take(now)
			l.mu.Unlock()
			return nil
		}
		l.mu.Unlock()
		if outlastsDeadline(ctx, imposed) {
			return pauseError(imposed)
		}
		timer := time.NewTimer(wait)
		select {
		case <-timer.C:
		case <-l.wake:
		case <-ctx.Done():
		}
		timer.Stop()
	}
	return contextError(ctx)
}

// pauseError is a request that was not sent, because the server's pause outlasts what the caller can wait.
type pauseError time.Duration

func (e pauseError) Error() string {
	return fmt.Sprintf("%v: not sent, the server wants a pause of another %s", ErrRateLimited, time.Duration(e).Round(time.Millisecond))
}
func (pauseError) Is(target error) bool { return target == ErrRateLimited }

// delay returns how long the next request must wait before asking again, and
// how much of that the server has imposed for certain.
func (l *rateLimiter) delay(now time.Time) (wait, imposed time.Duration) {
	imposed = max(l.pausedUntil.Sub(now), l.quota.delay(now, 0))
	wait = max(imposed, l.quota.delay(now, l.inFlight), untilToken(l.stated, now))
	if l.quota.known {
		return wait, imposed
	}
	if l.learned.limiter == nil && l.ramp.full(l.inFlight) {
		wait = max(wait, l.lastAdmit.Add(stallLimit).Sub(now))
	}
	return max(wait, untilToken(l.learned.limiter, now)), imposed
}

func (l *rateLimiter) take(now time.Time) {
	spendToken(l.stated, now)
	l.learned.send(now)
	l.ramp.sent++
	l.inFlight++
	l.lastAdmit = now
}

// release records how an attempt ended. A throttled one pauses every caller.
func (l *rateLimiter) release(result limiterResult) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	paused := now.Before(l.pausedUntil)
	l.inFlight--
	l.quota.observe(now, result.header, result.kind == resultThrottled)
	switch result.kind {
	case resultServed:
		l.ramp.served(paused)
		l.learned.served(now)
	case resultThrottled:
		pause := l.sharedPause(result.header)
		if !paused {
			l.ramp.refused()
			l.learned.refused(now, pause)
		}
		l.pausedUntil = latest(l.pausedUntil, now.Add(pause))
	case resultUnanswered:
	}
	if l.waiting > 0 {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

// sharedPause is how long a throttled reply holds all callers back. A Retry-After
// above MaxRetryAfter fails its own call, but may be a mistake, so the others
// ask again after MaxWait.
func (l *rateLimiter) sharedPause(h http.Header) time.Duration {
	asked := retryAfter(h)
	if asked > l.policy.MaxRetryAfter {
		return min(l.policy.MaxWait, l.policy.MaxRetryAfter)
	}
	return max(asked, l.policy.MinWait)
}

// newTokenBucket allows a burst of 20ms' worth, which makes up for timers that fire late.
func newTokenBucket(perSecond float64) *rate.Limiter {
	perSecond = min(perSecond, 1e9)
	return rate.NewLimiter(rate.Limit(perSecond), 1+int(perSecond/50))
}

// untilToken is zero for a nil limiter.
func untilToken(l *rate.Limiter, now time.Time) time.Duration {
	if l == nil || l.TokensAt(now) >= 1 {
		return 0
	}
	return seconds((1-l.TokensAt(now))/float64(l.Limit())) + 1
}

func spendToken(l *rate.Limiter, now time.Time) {
	if l != nil {
		l.ReserveN(now, 1)
	}
}
