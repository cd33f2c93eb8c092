package resilient

import (
	"cmp"
	"context"
	"time"
)

// DefaultBound stands in for [PollPolicy.MaxStaleness] and [PollPolicy.MaxWriteDelay] where
// they are not stated. It only ever makes a call wait, and never justifies sending a write again.
const DefaultBound = time.Minute

// announceAfter is how long a wait must have lasted to be worth a line.
const announceAfter = 2 * time.Second

// Staleness returns MaxStaleness, or [DefaultBound] if that is not stated.
func (p PollPolicy) Staleness() time.Duration { return cmp.Or(p.MaxStaleness, DefaultBound) }

// WriteDelay returns MaxWriteDelay, or [DefaultBound] if that is not stated.
func (p PollPolicy) WriteDelay() time.Duration { return cmp.Or(p.MaxWriteDelay, DefaultBound) }

// DoubtEnds returns when a write that failed at the given time shows in every read, or never will.
// A time in the future, from another machine's clock, counts as now.
func (p PollPolicy) DoubtEnds(failedAt time.Time) time.Time {
	return earliest(failedAt, time.Now()).Add(p.WriteDelay() + p.Staleness())
}

func (p PollPolicy) statesBothBounds() bool { return p.MaxStaleness > 0 && p.MaxWriteDelay > 0 }

// extendedTo returns p with a Timeout that starts to count only at t.
func (p PollPolicy) extendedTo(t time.Time) PollPolicy {
	if p.Timeout != NoTimeout {
		p.Timeout += max(time.Until(t), 0)
	}
	return p
}

// Notice tells of a wait that a write in doubt or a stale read has caused.
type Notice struct {
	// For completes the words "waiting for".
	For string
	// Until is when the wait ends if nothing new is seen. It is zero if only the context ends it.
	Until time.Time
}

// String gives a line for people, with the time in the local zone.
func (n Notice) String() string {
	if n.Until.IsZero() {
		return "waiting for " + n.For
	}
	return "waiting until " + n.Until.Format(time.TimeOnly) + " for " + n.For
}

// What the waits of this package are for. A workflow with a loop of its own uses the same words.
const (
	ForWriteInDoubt = "a write that failed, and may still take effect"
	ForReads        = "the API's reads to catch up with a write"
)

type noticeKey struct{}

// WithNotices returns a context whose calls tell notify of each such wait, once it
// has lasted two seconds. notify may be called from several goroutines at once.
func WithNotices(ctx context.Context, notify func(Notice)) context.Context {
	return context.WithValue(ctx, noticeKey{}, notify)
}

// Announce passes n to the function of [WithNotices], unless stop is called within two seconds.
// It is for workflows that wait in a loop of their own.
func Announce(ctx context.Context, n Notice) (stop func()) {
	notify, _ := ctx.Value(noticeKey{}).(func(Notice))
	if notify == nil {
		return func() {}
	}
	timer := time.AfterFunc(announceAfter, func() { notify(n) })
	return func() { timer.Stop() }
}

// WaitOut announces n and sleeps until n.Until. It returns the context's error if that ends first.
func WaitOut(ctx context.Context, n Notice) error {
	if !time.Now().Before(n.Until) {
		return nil
	}
	defer Announce(ctx, n)()
	sleep(ctx, time.Until(n.Until))
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	return nil
}

// deadline returns when a wait that starts now times out, or the zero time if it never does.
func (p PollPolicy) deadline() time.Time {
	if p.Timeout == NoTimeout {
		return time.Time{}
	}
	return time.Now().Add(p.Timeout)
}
