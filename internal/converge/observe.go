package converge

import (
	"context"
	"errors"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Waits that no bound covers are counted in polls, so that they scale with the polling interval.
const (
	shortWait = 5
	longWait  = 12
)

// extraReads is how many more agreeing reads it takes to end a call with no
// write. A change there and straight back looks finished on a stale read.
const extraReads = 2

// view is an observation, with how long it has gone unchanged.
type view struct {
	Observation
	began        time.Time // It is when the read was sent.
	crossChecked bool

	reads     int // So many reads in a row gave this view.
	polls     int // So many of them came after a pause.
	firstSeen time.Time
	// changedAfter is when the last read of this wait began that gave another view. It is zero if none did.
	changedAfter time.Time
}

func (v *view) sameAs(other *view) bool {
	return other != nil && v.Layout.Equal(other.Layout) && v.Disputed == other.Disputed && v.Device.State == other.Device.State
}

// lasted reports whether the view has lasted so many polls, or at least two over a quarter of the timeout.
func (v *view) lasted(polls int, p resilient.PollPolicy) bool {
	if v.polls >= polls {
		return true
	}
	return v.polls > 1 && p.Timeout > 0 && time.Since(v.firstSeen) >= p.Timeout/4
}

// wait says which view ends a series of reads.
type wait struct {
	want string // It words the wait in an error.
	// bound is how long the wait may have to last for a write in doubt.
	bound time.Duration
	// isFirst says that the caller has already waited out MaxStaleness.
	isFirst bool
	// mainIsEnough, if it is set, reports whether a read is believed without a cross-check.
	mainIsEnough func(Observation) bool
	// readsNeeded returns how many reads in a row must give a cross-checked view, or 0 to go on polling.
	readsNeeded func(*view) int
}

// observer polls a source.
type observer struct {
	source Source
	policy resilient.PollPolicy // It has its defaults.
	trust  *Trust
}

// ReadConsistent reads until both endpoints have agreed p.Confirmations times, or
// the second has won. The caller must have waited out p.MaxStaleness.
func ReadConsistent(ctx context.Context, source Source, p resilient.PollPolicy, trust *Trust) error {
	o := observer{source: source, policy: p.WithDefaults(), trust: trust}
	_, err := o.observe(ctx, wait{want: "agreeing reads", isFirst: true, readsNeeded: func(v *view) int {
		if v.Outdated {
			return 0
		}
		return o.policy.Confirmations
	}})
	return err
}

// observe polls until w is content with a view. Beside an error it returns the last view, or nil.
func (o observer) observe(ctx context.Context, w wait) (*view, error) {
	p := o.policy
	p.Confirmations = 1
	if p.Timeout > 0 {
		p.Timeout += w.bound // Waiting out a bound does not count against it.
	}
	if w.isFirst {
		p.MaxStaleness = 0
	}

	s := &series{observer: o, wait: w}
	_, err := resilient.Poll(ctx, p, s.poll, func(done bool, err error) (bool, error) {
		if errors.Is(err, resilient.ErrNotFound) || resilient.IsPermanent(err) {
			return false, err
		}
		return done, nil
	})
	if s.last == nil {
		return nil, rest.DescribeTimeout(err, w.want, "")
	}
	if err != nil {
		return s.last, rest.DescribeTimeout(err, w.want, rest.Escape(s.last.Layout.String()))
	}
	if s.last.crossChecked || !w.isFirst {
		o.source.Believe() // A first read that was only trusted must not outweigh later ones.
	}
	return s.last, nil
}

// series is the reads of one wait.
type series struct {
	observer
	wait
	last *view
}

// poll reads once, and again with no pause while a view only lacks agreeing reads.
func (s *series) poll(ctx context.Context) (done bool, err error) {
	for i := range s.policy.Confirmations + extraReads + 1 {
		v, err := s.read(ctx)
		if err != nil {
			if s.last != nil {
				s.last.reads = 0
			}
			return false, err
		}
		s.count(v, i == 0)
		if !v.crossChecked {
			return true, nil
		}
		if v.Disputed && !s.secondEndpointWins(v) {
			return false, nil
		}
		needed := s.readsNeeded(v)
		if needed == 0 {
			return false, nil
		}
		if v.reads >= needed {
			return true, nil
		}
	}
	return false, nil
}

func (s *series) read(ctx context.Context) (*view, error) {
	began := time.Now()
	seen, err := s.source.Read(ctx)
	if err != nil {
		return nil, err
	}
	if s.mainIsEnough != nil && s.mainIsEnough(seen) {
		return &view{Observation: seen, began: began}, nil
	}
	seen, err = s.source.CrossCheck(ctx)
	if err != nil {
		return nil, err
	}
	if seen.Disputed {
		s.trust.noteStale()
	}
	return &view{Observation: seen, began: began, crossChecked: true}, nil
}

// count makes v the last view, and works out how long it has lasted.
func (s *series) count(v *view, afterPause bool) {
	previous := s.last
	s.last = v
	if !v.sameAs(previous) {
		v.reads, v.polls, v.firstSeen = 1, 1, time.Now()
		if previous != nil {
			v.changedAfter = previous.began
		}
		return
	}
	v.changedAfter = previous.changedAfter
	v.reads, v.polls, v.firstSeen = previous.reads+1, previous.polls, previous.firstSeen
	if afterPause {
		v.polls++
	}
}

// secondEndpointWins reports whether a dispute has lasted too long to be lag.
func (s *series) secondEndpointWins(v *view) bool {
	if v.Layout == nil {
		return false
	}
	return v.Overruled || (v.lasted(shortWait, s.policy) && time.Since(v.firstSeen) >= s.policy.MaxStaleness)
}
