package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/resilient"
)

const doubtFlag = "in-doubt-since"

// noticeInterval keeps a fleet from printing one line for each of its devices.
const noticeInterval = 10 * time.Second

// withNotices returns a context whose long waits are told of on standard error. stop ends that.
func (a *app) withNotices(ctx context.Context) (_ context.Context, stop func()) {
	var (
		mu      sync.Mutex
		stopped bool
		toldAt  = map[string]time.Time{}
	)
	tell := func(n resilient.Notice) {
		mu.Lock()
		defer mu.Unlock()
		if stopped || time.Since(toldAt[n.For]) < noticeInterval {
			return
		}
		toldAt[n.For] = time.Now()
		a.Stderr.Linef("steady: %s", n)
	}
	return resilient.WithNotices(ctx, tell), func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
	}
}

// waitOutEarlierRun waits until the write that --in-doubt-since tells of has shown, or never will.
func (a *app) waitOutEarlierRun(ctx context.Context) error {
	if a.inDoubtSince.IsZero() || a.dryRun {
		return nil
	}
	notice := resilient.Notice{For: resilient.ForWriteInDoubt, Until: a.poll.DoubtEnds(a.inDoubtSince).Local()}
	return resilient.WaitOut(ctx, notice)
}

// resumeAfterDoubt makes the resume line wait for the write that err leaves in doubt, if there is one.
// A create needs no such flag, because its key holds the time.
func (a *app) resumeAfterDoubt(err error) {
	doubt, ok := errors.AsType[*steady.OutcomeUnknownError](err)
	if !ok || doubt.Key != "" {
		return
	}
	failedAt := cmp.Or(doubt.FailedAt, time.Now())
	if failedAt.Before(a.failedAt) {
		return
	}
	a.failedAt = failedAt
	roundedUp := failedAt.Add(time.Second - 1)
	const prefix = "--" + doubtFlag + "="
	others := slices.DeleteFunc(a.resumeWith, func(word string) bool { return strings.HasPrefix(word, prefix) })
	a.resumeWith = append(others, prefix+roundedUp.UTC().Format(time.RFC3339))
}
