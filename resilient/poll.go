package resilient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// NoTimeout is the [PollPolicy.Timeout] that leaves it to the context to end a wait.
const NoTimeout time.Duration = -1

// PollPolicy paces a wait, and states what the caller knows about the API's
// timing. A zero field means its default.
type PollPolicy struct {
	// Interval is the first pause after an unsatisfying read. Pauses are
	// jittered and grow by half, up to MaxInterval. Defaults 200ms and 5s.
	Interval, MaxInterval time.Duration
	// Timeout bounds the wait for a write to show. Waiting out a bound does not
	// count against it. Default 2m.
	Timeout time.Duration
	// Confirmations is how many reads in a row must satisfy. They follow each
	// other with no pause. Default 2.
	Confirmations int

	// MaxStaleness states that every write is visible to all reads this long
	// after it took effect. A read that decides something then first waits that
	// long, and is certain. By default it is taken to be [DefaultBound], and is
	// waited for only after a stale read.
	MaxStaleness time.Duration
	// MaxWriteDelay states that a write which has not taken effect this long
	// after it failed never will. If MaxStaleness is stated too, a write of
	// unknown outcome is sent again once both have passed. By default it is taken
	// to be [DefaultBound], and one call never sends a create again.
	MaxWriteDelay time.Duration
}

// Validate refuses negative fields, other than [NoTimeout], and an Interval above MaxInterval.
func (p PollPolicy) Validate() error {
	switch {
	case p.Interval < 0, p.MaxInterval < 0, p.Timeout < NoTimeout, p.Confirmations < 0, p.MaxStaleness < 0, p.MaxWriteDelay < 0:
		return &ValidationError{"PollPolicy", "no field may be negative"}
	case p.MaxInterval > 0 && p.Interval > p.MaxInterval:
		return &ValidationError{"PollPolicy", "Interval is above MaxInterval"}
	}
	return nil
}

// WithDefaults returns p with each zero field set to its default.
func (p PollPolicy) WithDefaults() PollPolicy {
	p.MaxInterval = cmp.Or(p.MaxInterval, max(5*time.Second, p.Interval))
	p.Interval = cmp.Or(p.Interval, min(200*time.Millisecond, p.MaxInterval))
	p.Timeout = cmp.Or(p.Timeout, 2*time.Minute)
	p.Confirmations = cmp.Or(p.Confirmations, 2)
	return p
}

// ReadUntil waits out p.MaxStaleness, and then reads until done holds for
// p.Confirmations reads in a row. A read error resets that count and polling goes on, unless [IsPermanent] holds for
// it. When time runs out it returns the last value read and a [*NotConvergedError].
func ReadUntil[T any](ctx context.Context, p PollPolicy, read func(context.Context) (T, error), done func(T) bool) (T, error) {
	return Poll(ctx, p, read, func(v T, err error) (bool, error) {
		if IsPermanent(err) {
			return false, err
		}
		return err == nil && done(v), nil
	})
}

// Poll is the loop under [ReadUntil]. Its check sees errors too, so it can wait
// for a deletion, and it ends the wait for good by returning an error of its
// own. Poll returns the last value that was read without an error. A timeout
// matches [ErrNotFound] only if the 404 had lasted, as for [ReadConsistent].
// A nil pointer from read is a missing object, so check gets ErrNotFound for it.
func Poll[T any](ctx context.Context, p PollPolicy, read func(context.Context) (T, error), check func(T, error) (done bool, fail error)) (T, error) {
	if err := p.Validate(); err != nil {
		var zero T
		return zero, err
	}
	sleep(ctx, p.MaxStaleness)
	p = p.WithDefaults()
	notFound := notFoundRule{confirmations: p.Confirmations}
	gone := false
	v, err := poll(ctx, p, objectReader(read), func(v T, err error) (bool, error) {
		gone = notFound.count(err)
		return check(v, err)
	})
	gaveUp, timedOut := err.(*NotConvergedError) //nolint:errorlint // Only this poll's own timeout is meant.
	if timedOut && (!gone || gaveUp.Context != nil) {
		gaveUp.Err = hideNotFound(gaveUp.Err)
	}
	return v, err
}

// pauses are the growing, jittered pauses of one wait.
type pauses struct{ backoff *backoff.ExponentialBackOff }

func (p PollPolicy) pauses() pauses {
	return pauses{backoff.NewExponentialBackOff(backoff.WithInitialInterval(p.Interval), backoff.WithMaxInterval(p.MaxInterval),
		backoff.WithRandomizationFactor(0.2), backoff.WithMaxElapsedTime(0))}
}

func (p pauses) next() time.Duration { return min(p.backoff.NextBackOff(), p.backoff.MaxInterval) }

// poll is the loop of every wait. p has its defaults, and its bounds are the caller's business.
func poll[T any](ctx context.Context, p PollPolicy, read func(context.Context) (T, error), check func(T, error) (done bool, fail error)) (T, error) {
	return pollFor(ctx, p, &p.Confirmations, read, check)
}

// pollFor is poll for a check that can raise the number of reads in a row that it needs.
func pollFor[T any](ctx context.Context, p PollPolicy, needed *int, read func(context.Context) (T, error), check func(T, error) (done bool, fail error)) (T, error) {
	var last T
	start, bounded := time.Now(), ctx
	if p.Timeout != NoTimeout {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, p.Timeout)
		defer cancel()
	}
	pauses := p.pauses()

	var (
		gaveUp NotConvergedError
		seen   bool
		streak int
	)
	for bounded.Err() == nil {
		v, err := read(bounded)
		gaveUp.Reads++
		if err != nil && bounded.Err() != nil {
			if cause := realCause(err); cause != nil {
				gaveUp.Err = cause
			}
			break
		}
		gaveUp.Err = err
		if err == nil {
			last, seen = v, true
		}
		done, fail := check(v, err)
		if fail != nil {
			return last, fail
		}
		if done {
			streak++
			if streak >= *needed {
				return last, nil
			}
			continue
		}
		streak = 0
		asked := pauseAskedBy(err)
		if outlastsDeadline(bounded, asked) {
			break
		}
		sleep(bounded, max(pauses.next(), asked))
	}
	if ctx.Err() != nil {
		gaveUp.Context = contextError(ctx)
	}
	gaveUp.Elapsed = time.Since(start)
	if seen {
		gaveUp.LastSeen = describe(last)
	}
	return last, &gaveUp
}

// realCause strips the context's error from a read that the context cut short.
func realCause(err error) error {
	if api, ok := errors.AsType[*APIError](err); ok {
		return api
	}
	if network, ok := errors.AsType[*redactedError](err); ok {
		err = network
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

func pauseAskedBy(err error) time.Duration {
	if pause, ok := errors.AsType[pauseError](err); ok {
		return time.Duration(pause)
	}
	if api, ok := errors.AsType[*APIError](err); ok {
		return api.RetryAfter
	}
	return 0
}

// describe prints scalars and Stringers only: the fields of a struct may be secret.
func describe(v any) string {
	_, stringer := v.(fmt.Stringer)
	kind := reflect.ValueOf(v).Kind()
	isScalar := kind == reflect.String || (reflect.Bool <= kind && kind <= reflect.Float64)
	if stringer || isScalar {
		return printable(fmt.Sprint(v), nil)
	}
	return ""
}
