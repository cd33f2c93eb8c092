package steady

import (
	"context"
	"errors"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Where the caller has stated no bounds, patience is counted in paced reads, so
// that it scales with the polling interval.
const (
	briefPatience = 5
	longPatience  = 12
	// maxSends bounds how often a workflow sends one write that does not hold.
	maxSends = 6
	// maxRefusals bounds how often a workflow sends one write that the API refuses.
	maxRefusals = 4
)

// patience measures how long something has gone on unchanged.
type patience struct {
	reads int
	since time.Time
}

func (p *patience) count() {
	if p.reads++; p.reads == 1 {
		p.since = time.Now()
	}
}

// spent reports whether it has lasted so many reads, or a quarter of the timeout.
func (p *patience) spent(reads int, policy resilient.PollPolicy) bool {
	return p.reads >= reads || p.reads > 1 && policy.Timeout > 0 && time.Since(p.since) >= policy.Timeout/4
}

// once is the client's policy for a wait whose check does its own confirming.
// Time that the stated bounds make it wait does not count against the timeout.
func (m *metalAPI) once() resilient.PollPolicy {
	p := m.poll
	if p.Confirmations = 1; p.Timeout > 0 {
		p.Timeout += p.MaxStaleness + p.MaxWriteDelay
	}
	return p
}

// longWait is the policy for provisioning and the like: the caller's, with the
// client's for what that leaves open. It ends with the context, or after an
// hour if that has no deadline.
func (m *metalAPI) longWait(ctx context.Context, given *resilient.PollPolicy) resilient.PollPolicy {
	var p resilient.PollPolicy
	if given != nil {
		p = *given
	}
	if p.Interval == 0 && p.MaxInterval == 0 {
		p.Interval, p.MaxInterval = m.poll.Interval, m.given.MaxInterval
	}
	if p.MaxInterval == 0 {
		p.MaxInterval = max(15*time.Second, p.Interval)
	}
	if p.Confirmations == 0 {
		p.Confirmations = m.poll.Confirmations
	}
	if p.MaxStaleness == 0 {
		p.MaxStaleness = m.poll.MaxStaleness
	}
	if _, bounded := ctx.Deadline(); p.Timeout == 0 && bounded {
		p.Timeout = resilient.NoTimeout
	} else if p.Timeout == 0 {
		p.Timeout = time.Hour
	}
	return p
}

// refused reports whether the API turned a write down because of the state that it found.
func refused(err error) bool {
	status := rest.Status(err)
	return (status == 422 || status == 409) && !errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, ErrBatchFailed)
}
