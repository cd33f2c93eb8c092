package resilient_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

var errMissing = &resilient.APIError{StatusCode: 404}

// reads gives each string as a value and each error as a failure, then repeats the last.
func reads(results ...any) (read func(context.Context) (string, error), count *int) {
	count = new(int)
	return func(context.Context) (string, error) {
		next := results[min(*count, len(results)-1)]
		*count++
		if err, ok := next.(error); ok {
			return "", err
		}
		return next.(string), nil
	}, count
}

func isNew(s string) bool { return s == "new" }

func TestReadUntil(t *testing.T) {
	bubble(t, "a relapse or an error restarts the streak", func(t *testing.T) {
		read, count := reads(errMissing, "new", "new", "old", "new", io.EOF, "new")
		got, err := resilient.ReadUntil(t.Context(), resilient.PollPolicy{Confirmations: 3}, read, isNew)
		require.NoError(t, err)
		assert.Equal(t, "new", got)
		assert.Equal(t, 9, *count)
	})
	bubble(t, "confirming takes no time", func(t *testing.T) {
		read, count := reads("new")
		start := time.Now()
		_, err := resilient.ReadUntil(t.Context(), resilient.PollPolicy{}, read, isNew)
		require.NoError(t, err)
		assert.Equal(t, 2, *count)
		assert.Zero(t, time.Since(start))
	})
	bubble(t, "a permanent error ends it", func(t *testing.T) {
		for _, fatal := range []error{&resilient.APIError{StatusCode: 401}, resilient.Permanent(io.EOF)} {
			read, count := reads("old", fatal)
			got, err := resilient.ReadUntil(t.Context(), resilient.PollPolicy{}, read, isNew)
			assert.Equal(t, fatal, err)
			assert.Equal(t, "old", got)
			assert.Equal(t, 2, *count)
		}
	})
	bubble(t, "timeout", func(t *testing.T) {
		read, _ := reads("old", io.EOF)
		start := time.Now()
		got, err := resilient.ReadUntil(t.Context(), resilient.PollPolicy{Timeout: time.Hour}, read, isNew)
		assert.ErrorIs(t, err, resilient.ErrNotConverged)
		assert.ErrorIs(t, err, io.EOF)
		assert.NotErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "last seen old")
		assert.Equal(t, "old", got)
		assert.Equal(t, time.Hour, time.Since(start))
	})
	bubble(t, "cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(24*time.Hour, cancel)
		read, count := reads(io.EOF)
		_, err := resilient.ReadUntil(ctx, resilient.PollPolicy{Timeout: resilient.NoTimeout, Interval: time.Hour}, read, isNew)
		assert.ErrorIs(t, err, context.Canceled)
		assert.ErrorIs(t, err, io.EOF)
		assert.NotErrorIs(t, err, resilient.ErrNotConverged)

		*count = 0
		_, err = resilient.ReadUntil(ctx, resilient.PollPolicy{}, read, isNew)
		assert.ErrorIs(t, err, context.Canceled)
		assert.Zero(t, *count)
	})
	bubble(t, "Retry-After", func(t *testing.T) {
		read, _ := reads(&resilient.APIError{StatusCode: 429, RetryAfter: time.Minute}, "new")
		start := time.Now()
		_, err := resilient.ReadUntil(t.Context(), resilient.PollPolicy{}, read, isNew)
		require.NoError(t, err)
		assert.Equal(t, time.Minute, time.Since(start))
	})
	bubble(t, "a struct is not printed", func(t *testing.T) {
		type secret struct{ password string }
		_, err := resilient.ReadUntil(t.Context(), resilient.PollPolicy{},
			func(context.Context) (secret, error) { return secret{"hunter2"}, nil }, func(secret) bool { return false })
		assert.NotContains(t, err.Error(), "hunter2")
	})
}

func TestReadConsistent(t *testing.T) {
	same := func(a, b string) bool { return a == b }
	for name, c := range map[string]struct {
		results []any
		want    string
		err     error
		reads   int
	}{
		"changes":       {results: []any{"old", "new"}, want: "new", reads: 4},
		"late":          {results: []any{errMissing, errMissing, errMissing, "new"}, want: "new", reads: 5},
		"gone":          {results: []any{"old", errMissing}, err: resilient.ErrNotFound, reads: 5},
		"never answers": {results: []any{io.EOF}, err: io.EOF, reads: 3},
	} {
		bubble(t, name, func(t *testing.T) {
			read, count := reads(c.results...)
			start := time.Now()
			got, err := resilient.ReadConsistent(t.Context(), resilient.PollPolicy{MaxStaleness: time.Hour}, read, same)
			assert.ErrorIs(t, err, c.err)
			assert.Equal(t, c.want, got)
			assert.Equal(t, c.reads, *count)
			assert.GreaterOrEqual(t, time.Since(start), time.Hour)
		})
	}
	bubble(t, "one 404 and then the deadline is not ErrNotFound", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		read, _ := reads(errMissing)
		_, err := resilient.ReadConsistent(ctx, resilient.PollPolicy{}, read, same)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NotErrorIs(t, err, resilient.ErrNotFound)
	})
}

func TestCreateOnceKeepsTheDoubt(t *testing.T) {
	lost := &resilient.OutcomeUnknownError{Err: io.EOF}
	nothing := func(context.Context, string) ([]string, error) { return nil, nil }
	run := func(t *testing.T, p resilient.PollPolicy, find func(context.Context, string) ([]string, error), results ...any) (sends int, err error) {
		create, count := reads(results...)
		_, err = resilient.CreateOnce(t.Context(), resilient.Creation[string]{
			Create: func(ctx context.Context, _ string) (string, error) { return create(ctx) },
			Find:   find, ID: func(s string) string { return s }, Poll: p,
		})
		doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err)
		require.True(t, ok, err)
		assert.NotEmpty(t, doubt.Key)
		return *count, err
	}
	stated := resilient.PollPolicy{MaxStaleness: time.Millisecond, MaxWriteDelay: time.Second}
	bubble(t, "when the resend is refused", func(t *testing.T) {
		sends, err := run(t, stated, nothing, lost, &resilient.APIError{StatusCode: 422})
		assert.ErrorContains(t, err, "422")
		assert.Equal(t, 2, sends)
	})
	bubble(t, "when every send is lost", func(t *testing.T) {
		sends, _ := run(t, stated, nothing, lost)
		assert.Equal(t, 5, sends)
	})
	bubble(t, "when it cannot search, it does not resend", func(t *testing.T) {
		sends, _ := run(t, stated, func(context.Context, string) ([]string, error) { return nil, io.ErrClosedPipe }, lost)
		assert.Equal(t, 1, sends)
	})
}

func TestLocks(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var locks resilient.Locks
		unlock, err := locks.Lock(t.Context(), "a")
		require.NoError(t, err)
		_, err = locks.Lock(t.Context(), "b")
		require.NoError(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = locks.Lock(ctx, "a")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		unlock()
		unlock()
		_, err = locks.Lock(t.Context(), "a")
		assert.NoError(t, err)
	})
}
