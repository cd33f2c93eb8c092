package resilient

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// minBurst is how many replies must come before a 429, so that frequent stray ones do not pass for a limit.
	minBurst = 10
	// doublingInterval is how often a probe's pace doubles after its first second.
	doublingInterval = 250 * time.Millisecond
	// maxDoublings is how often the pace doubles before a probe gives up.
	maxDoublings = 12
	// headroom is the part of the estimated limit that is used.
	headroom = 0.97
	// minPaceKept is the part of a held pace that is left, at least, after a 429 has lowered it.
	minPaceKept = 0.85
	// maxLowerings is how often a held pace is lowered before it is dropped.
	// Otherwise 429s that come at random could lower it without end.
	maxLowerings = 4
	// holdTime is how long a pace is kept before the limit is tested again.
	holdTime = time.Minute
)

// learnedRate learns a limit per second from 429s alone. Retry-After counts whole
// seconds, so under such a limit each pause wastes quota, and it pays to
// stay just below. Shorter and longer pauses waste little, and teach nothing.
//
// What was served before the first 429 is the burst: a window's whole quota, or
// only the size of a bucket that refills much faster. A probe tells them apart.
// It sends twice the burst in a second, and then ever faster. What the server
// takes beyond the burst shows the refill, and the pace is then held.
type learnedRate struct {
	limiter   *rate.Limiter // It is nil while there is no guess.
	probing   bool
	next      time.Time // It is when the probe doubles next, or the hold ends.
	lowerings int

	burst, run stretch
	doublings  []mark
	pause      time.Duration // It is the pause that ended the run.
}

// stretch is the replies between two pauses.
type stretch struct {
	served   float64
	from, to time.Time
}

// mark is how many replies a run had at one moment.
type mark struct {
	served float64
	at     time.Time
}

func (s stretch) seconds() float64 { return max(s.to.Sub(s.from).Seconds(), 0) }

// served counts a reply. One that comes during a pause still belongs to the run that it ended.
func (p *learnedRate) served(now time.Time) {
	p.run.served++
	if p.run.from.IsZero() {
		p.run.from = now
	}
}

func (p *learnedRate) refused(now time.Time, pause time.Duration) { p.run.to, p.pause = now, pause }

func (p *learnedRate) send(now time.Time) {
	if !p.run.to.IsZero() {
		*p = p.learn(now)
	}
	for p.limiter != nil && !now.Before(p.next) {
		if !p.probing || len(p.doublings) == maxDoublings {
			*p = learnedRate{run: p.run}
			break
		}
		p.doublings = append(p.doublings, mark{p.run.served, now})
		p.limiter.SetLimitAt(now, 2*p.limiter.Limit())
		p.limiter.SetBurstAt(now, 2*p.limiter.Burst())
		p.next = p.next.Add(doublingInterval)
	}
	spendToken(p.limiter, now)
}

// learn returns the state that follows a pause.
func (p *learnedRate) learn(now time.Time) learnedRate {
	hold := func(perSecond float64, lowerings int) learnedRate {
		return learnedRate{limiter: newTokenBucket(perSecond), next: now.Add(holdTime), lowerings: lowerings}
	}
	switch {
	case p.run.served < minBurst, p.pause < time.Second, p.pause > 2*time.Second, p.lowerings == maxLowerings:
		return learnedRate{}
	case p.limiter != nil && !p.probing:
		achieved := p.run.served / (p.run.seconds() + p.pause.Seconds())
		return hold(max(headroom*achieved, minPaceKept*float64(p.limiter.Limit())), p.lowerings+1)
	case p.probing && p.run.served >= 0.9*p.burst.served:
		// The burst holds what was refilled while it lasted, which a first estimate takes out.
		refill := p.refill(p.burst.served - p.refill(p.burst.served)*p.burst.seconds())
		return hold(headroom*max(min(p.burst.served, p.run.served), refill), 0)
	}
	// A first run, or a probe that shows the burst to have been counted too high.
	return learnedRate{limiter: newTokenBucket(2 * p.run.served), probing: true, next: now.Add(time.Second), burst: p.run}
}

// refill is the least rate at which a bucket of this size can have served the run,
// counted from its start and from each doubling.
func (p *learnedRate) refill(size float64) (perSecond float64) {
	for _, start := range append(p.doublings, mark{0, p.run.from}) {
		if took := p.run.to.Sub(start.at); took >= doublingInterval {
			perSecond = max(perSecond, (p.run.served-start.served-size)/took.Seconds())
		}
	}
	return perSecond
}
