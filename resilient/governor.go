package resilient

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// retryBudget is by how many the failures may outnumber the successes before retries stop.
	retryBudget = 100
	// stallLimit keeps one hanging request from holding up all the others.
	stallLimit = time.Second
)

type outcome int

const (
	served    outcome = iota // the server answered, whatever it said
	refused                  // 429
	failed                   // 5xx, or no usable answer
	abandoned                // the caller gave up
)

// governor paces all the requests to one host.
type governor struct {
	maxPause time.Duration
	limiter  *rate.Limiter // nil without RequestsPerSecond
	turn     chan struct{} // held by the first in line
	wake     chan struct{} // tells the first in line that a request has ended

	mu          sync.Mutex
	waiting     int
	inFlight    int
	lastAdmit   time.Time
	debt        int // failures not yet paid off by successes
	pausedUntil time.Time
	allowance   allowance
	ramp        ramp
	pace        pace
}

func newGovernor(p RetryPolicy) *governor {
	g := &governor{maxPause: p.MaxRetryAfter, turn: make(chan struct{}, 1), wake: make(chan struct{}, 1)}
	if p.RequestsPerSecond > 0 {
		g.limiter = newLimiter(p.RequestsPerSecond)
	}
	return g
}

func (g *governor) outage() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.debt >= retryBudget
}

// admit waits until a request may be sent. After nil, release must follow.
func (g *governor) admit(ctx context.Context) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	g.mu.Lock()
	wait, imposed := g.delay(time.Now())
	if wait <= 0 && g.waiting == 0 {
		g.take(time.Now())
		g.mu.Unlock()
		return nil
	}
	g.waiting++
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		g.waiting--
		g.mu.Unlock()
	}()
	if err := g.affordable(ctx, imposed); err != nil {
		return err
	}
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
		return g.waitAtHead(ctx)
	case <-ctx.Done():
		return contextError(ctx)
	}
}

func (g *governor) waitAtHead(ctx context.Context) error {
	for {
		g.mu.Lock()
		now := time.Now()
		wait, imposed := g.delay(now)
		if wait <= 0 {
			g.take(now)
			g.mu.Unlock()
			return nil
		}
		g.mu.Unlock()
		if err := g.affordable(ctx, imposed); err != nil {
			return err
		}
		timer := time.NewTimer(wait)
		select {
		case <-timer.C:
		case <-g.wake:
		case <-ctx.Done():
		}
		timer.Stop()
		if ctx.Err() != nil {
			return contextError(ctx)
		}
	}
}

// pauseError is a request that was not sent, because the server's pause outlasts what the caller can wait.
type pauseError time.Duration

func (e pauseError) Error() string {
	return fmt.Sprintf("%v: not sent, the server wants a pause of another %s", ErrRateLimited, time.Duration(e).Round(time.Millisecond))
}
func (pauseError) Is(target error) bool { return target == ErrRateLimited }

func (g *governor) affordable(ctx context.Context, imposed time.Duration) error {
	if deadline, ok := ctx.Deadline(); imposed > 0 && (imposed > g.maxPause || outlasts(imposed, deadline, ok)) {
		return pauseError(imposed)
	}
	return nil
}

// delay returns how long the next request must wait before asking again, and
// how much of that the server has imposed for certain.
func (g *governor) delay(now time.Time) (wait, imposed time.Duration) {
	imposed = max(g.pausedUntil.Sub(now), g.allowance.delay(now, 0))
	wait = max(imposed, g.allowance.delay(now, g.inFlight))
	if !g.allowance.known {
		if g.pace.limiter == nil && g.ramp.full(g.inFlight) {
			wait = max(wait, g.lastAdmit.Add(stallLimit).Sub(now))
		}
		wait = max(wait, untilToken(g.pace.limiter, now))
	}
	wait = max(wait, untilToken(g.limiter, now))
	return wait, imposed
}

func (g *governor) take(now time.Time) {
	spendToken(g.limiter, now)
	g.pace.send(now)
	g.ramp.sent++
	g.inFlight++
	g.lastAdmit = now
}

// release records how a request ended. A refused one pauses every caller.
func (g *governor) release(o outcome, h http.Header, pause time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	g.inFlight--
	g.allowance.observe(now, h)
	switch o {
	case served:
		g.debt = max(g.debt-1, 0)
		g.ramp.served(now.Before(g.pausedUntil))
		g.pace.served(now)
	case failed:
		g.debt = min(g.debt+1, retryBudget)
	case refused:
		if !now.Before(g.pausedUntil) {
			g.ramp.refused()
			g.pace.refused(now, pause)
		}
		if until := now.Add(pause); until.After(g.pausedUntil) {
			g.pausedUntil = until
		}
	case abandoned:
	}
	if g.waiting > 0 {
		select {
		case g.wake <- struct{}{}:
		default:
		}
	}
}

// newLimiter allows a burst of 20ms' worth, which makes up for timers that fire late.
func newLimiter(perSecond float64) *rate.Limiter {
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
