package resilient

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/steady-sdk/steady/internal/sendmode"
)

const (
	// failuresBeforeOutage is how many attempts in a row must fail before a host counts as down.
	failuresBeforeOutage = 10
	// probesPerOutage is how many probes are sent, at most, while callers wait for a host.
	probesPerOutage = 60
)

var errOutage = Permanent(errors.New("not sent: the requests to this host are failing"))

// unreachableError is a failure to connect to a host that has never answered.
// That is more likely a wrong URL than an outage, so it is not waited out.
type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }

// hostHealth keeps the callers of a host that is down from multiplying its load.
// At first they wait, and one of them at a time is sent as a probe. Any answer
// ends the outage and releases them all. If the outage outlasts the wait, each call
// gets one attempt and no retry.
type hostHealth struct {
	maxWait time.Duration

	mu          sync.Mutex
	failures    int // It counts the failed attempts since the last answer.
	lastFailure time.Time
	lastAnswer  time.Time
	outage      *outage // It is nil while the host is up.
}

type outage struct {
	giveUpAt  time.Time
	nextProbe time.Time
	ended     chan struct{}
}

func newHostHealth(p RetryPolicy) *hostHealth { return &hostHealth{maxWait: p.outageWait()} }

func (h *hostHealth) noteAnswer() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastAnswer = time.Now()
	h.endOutage()
}

func (h *hostHealth) noteFailure() {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	h.forgetOldFailures(now)
	h.failures++
	h.lastFailure = now
	if h.failures >= failuresBeforeOutage && h.outage == nil {
		h.outage = &outage{giveUpAt: now.Add(h.maxWait), nextProbe: now, ended: make(chan struct{})}
	}
}

func (h *hostHealth) endOutage() {
	h.failures = 0
	if h.outage != nil {
		close(h.outage.ended)
		h.outage = nil
	}
}

// forgetOldFailures gives a host that has not been used for a while a fresh start.
func (h *hostHealth) forgetOldFailures(now time.Time) {
	if h.failures > 0 && now.Sub(h.lastFailure) > max(10*h.maxWait, 5*time.Minute) {
		h.endOutage()
	}
}

// currentOutage returns nil if the host is up.
func (h *hostHealth) currentOutage() *outage {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.forgetOldFailures(time.Now())
	return h.outage
}

// reserveProbe returns when the caller may probe the host. Callers get their turns in order.
func (h *hostHealth) reserveProbe(o *outage) time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	at := latest(o.nextProbe, time.Now())
	o.nextProbe = at.Add(h.maxWait / probesPerOutage)
	return at
}

// silentSince reports whether the host has answered nothing since then.
func (h *hostHealth) silentSince(then time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.lastAnswer.After(then)
}

// waitOutOutage holds an attempt back while its host is down, until the host
// answers or it is this caller's turn to probe. The first attempt of an
// idempotent request is never held: if it fails, nothing is left in doubt for long.
func (x *exchange) waitOutOutage(ctx context.Context) error {
	health := x.host.health
	down := health.currentOutage()
	isExtraLoad := x.attempts > 0 || sendmode.IsFollowUp(ctx)
	if down == nil || (!isExtraLoad && x.isRepeatable()) {
		return nil
	}
	if x.outageDeadline.IsZero() {
		x.outageDeadline = down.giveUpAt
	}
	if time.Now().Before(x.outageDeadline) {
		probeAt := health.reserveProbe(down)
		pause := min(time.Until(probeAt), time.Until(x.outageDeadline))
		x.reportWait(WaitOutage, pause)
		timer := time.NewTimer(pause)
		defer timer.Stop()
		select {
		case <-down.ended:
			return nil
		case <-ctx.Done():
			return contextError(ctx)
		case <-timer.C:
		}
		if probeAt.Before(x.outageDeadline) {
			x.probes++
			return nil
		}
	}
	if isExtraLoad {
		return errOutage
	}
	return nil
}

// gaveUpOnHost reports whether the host is down, and has been for longer than callers wait.
func (x *exchange) gaveUpOnHost() bool {
	down := x.host.health.currentOutage()
	return down != nil && !time.Now().Before(down.giveUpAt)
}
