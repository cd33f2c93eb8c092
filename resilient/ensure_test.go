package resilient_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

const missing = "(missing)"

var (
	errLost    = &resilient.OutcomeUnknownError{Err: errors.New("the reply was lost")}
	errLocked  = errors.New("locked")
	bothBounds = resilient.PollPolicy{MaxStaleness: 3 * time.Second, MaxWriteDelay: 10 * time.Second}
)

// register is one value behind an API whose reads are lag old.
type register struct {
	lag      time.Duration
	versions []version // They are in the order in which they take effect.
	memory   *resilient.Memory
	// attempts say what becomes of each send. Sends beyond them succeed.
	attempts []attempt
	sends    int
}

type version struct {
	value string
	from  time.Time
}

type attempt struct {
	err      error
	noEffect bool
	delay    time.Duration
}

func newRegister(value string, attempts ...attempt) *register {
	return &register{versions: []version{{value: value}}, attempts: attempts}
}

func (r *register) set(value string, after time.Duration) {
	r.versions = append(r.versions, version{value, time.Now().Add(after)})
}

func (r *register) valueAt(at time.Time) string {
	newest := r.versions[0]
	for _, v := range r.versions {
		if !v.from.After(at) && !v.from.Before(newest.from) {
			newest = v
		}
	}
	return newest.value
}

func (r *register) read(context.Context) (string, error) {
	value := r.valueAt(time.Now().Add(-r.lag))
	if value == missing {
		return "", resilient.ErrNotFound
	}
	return value, nil
}

func (r *register) history() resilient.History[string] {
	return resilient.History[string]{Memory: r.memory, Key: "register", State: func(v string) string { return v }}
}

func (r *register) write(value string) resilient.Write[string] {
	w := resilient.Write[string]{
		Send: func(context.Context) (resilient.Sent, error) {
			var next attempt
			if r.sends < len(r.attempts) {
				next = r.attempts[r.sends]
			}
			r.sends++
			if !next.noEffect {
				r.set(value, next.delay)
			}
			return resilient.Sent{}, next.err
		},
		Read:     r.read,
		Check:    func(v string) (resilient.Progress, error) { return resilient.DoneIf(v == value), nil },
		History:  r.history(),
		Want:     value,
		Describe: func(v string) string { return v },
	}
	if value == missing {
		w.Kind = resilient.Delete
	}
	return w
}

func TestEnsureSendsAgainOnlyWhereThatIsHarmless(t *testing.T) {
	type write = resilient.Write[string]
	dropped := attempt{err: errLost, noEffect: true}
	locked := attempt{err: resilient.Rejected(errLocked), noEffect: true}
	notFound := attempt{err: resilient.ErrNotFound, noEffect: true}
	withPoll := func(p resilient.PollPolicy) func(*write) { return func(w *write) { w.Poll = p } }
	repeatable := func(w *write) { w.Repeatable = true }
	waitForLock := func(w *write) { w.Resend = func(err error) bool { return errors.Is(err, errLocked) } }

	for _, c := range []struct {
		name     string
		attempts []attempt
		setUp    func(*write)
		sends    int
		err      error
	}{
		{"a lost reply", []attempt{{err: errLost}}, nil, 1, nil},
		{"a late write", []attempt{{err: errLost, delay: time.Minute}}, nil, 1, nil},
		{"a dropped write", []attempt{dropped}, nil, 1, resilient.ErrOutcomeUnknown},
		{"a dropped write, with MaxStaleness alone", []attempt{dropped}, withPoll(resilient.PollPolicy{MaxStaleness: time.Second}), 1, resilient.ErrOutcomeUnknown},
		{"a dropped write, with MaxWriteDelay alone", []attempt{dropped}, withPoll(resilient.PollPolicy{MaxWriteDelay: time.Second}), 1, resilient.ErrOutcomeUnknown},
		{"a dropped write, with both bounds", []attempt{dropped}, withPoll(bothBounds), 2, nil},
		{"a late write, with both bounds", []attempt{{err: errLost, delay: 9 * time.Second}}, withPoll(bothBounds), 1, nil},
		{"a dropped write that is repeatable", []attempt{dropped}, repeatable, 2, nil},
		{"every write dropped", []attempt{dropped, dropped, dropped, dropped, dropped, dropped, dropped}, repeatable, 6, resilient.ErrOutcomeUnknown},
		{"a false success", []attempt{{noEffect: true}}, nil, 1, resilient.ErrNotConverged},
		{"a refusal", []attempt{locked}, repeatable, 1, errLocked},
		{"a failure that no transport saw", []attempt{{err: errLocked, noEffect: true}}, nil, 1, resilient.ErrOutcomeUnknown},
		{"a failure that no transport saw, of a write that landed", []attempt{{err: errLocked}}, nil, 1, nil},
		{"a refusal that passes", []attempt{locked, locked}, waitForLock, 3, nil},
		{"a refusal after a doubt", []attempt{dropped, locked}, repeatable, 2, resilient.ErrOutcomeUnknown},
		{"a 404 from a replica", []attempt{notFound}, nil, 2, nil},
	} {
		bubble(t, c.name, func(t *testing.T) {
			r := newRegister("blue", c.attempts...)
			r.lag = time.Second / 2
			w := r.write("green")
			if c.setUp != nil {
				c.setUp(&w)
			}
			got, err := resilient.Ensure(t.Context(), w)
			require.ErrorIs(t, err, c.err)
			assert.Equal(t, c.sends, r.sends)
			assert.NotErrorIs(t, err, resilient.ErrNotFound)
			if err == nil {
				assert.Equal(t, "green", got)
			}
		})
	}
}

func TestEnsureErrors(t *testing.T) {
	bubble(t, "a timeout says what was wanted and seen", func(t *testing.T) {
		_, err := resilient.Ensure(t.Context(), newRegister("blue", attempt{noEffect: true}).write("green"))
		require.ErrorContains(t, err, "wanted green; last seen blue")
	})
	bubble(t, "the object of an update is gone", func(t *testing.T) {
		r := newRegister(missing, attempt{err: resilient.ErrNotFound, noEffect: true})
		_, err := resilient.Ensure(t.Context(), r.write("green"))
		require.ErrorIs(t, err, resilient.ErrNotFound)
	})
	bubble(t, "an accepted update outweighs the 404s of a lagging replica", func(t *testing.T) {
		r := newRegister(missing)
		r.lag = 20 * time.Second
		r.set("blue", 0)
		got, err := resilient.Ensure(t.Context(), r.write("green"))
		require.NoError(t, err)
		assert.Equal(t, "green", got)
	})
	bubble(t, "the object is deleted just after an accepted update", func(t *testing.T) {
		_, err := resilient.Ensure(t.Context(), newRegister(missing, attempt{noEffect: true}).write("green"))
		require.ErrorIs(t, err, resilient.ErrNotFound)
		assert.NotErrorIs(t, err, resilient.ErrNotConverged)
	})
	bubble(t, "Check ends a doubt", func(t *testing.T) {
		w := newRegister("blue", attempt{err: errLost}).write("green")
		w.Check = func(string) (resilient.Progress, error) { return resilient.NotYet, errLocked }
		_, err := resilient.Ensure(t.Context(), w)
		assert.Equal(t, errLocked, err)
	})
	bubble(t, "a job's 404 is not the object's", func(t *testing.T) {
		w := newRegister("blue").write("green")
		w.Send = func(context.Context) (resilient.Sent, error) {
			return resilient.Sent{Wait: func(context.Context) error { return resilient.ErrNotFound }}, nil
		}
		_, err := resilient.Ensure(t.Context(), w)
		require.Error(t, err)
		assert.NotErrorIs(t, err, resilient.ErrNotFound)
	})
	bubble(t, "a write without Read or Check is refused unsent", func(t *testing.T) {
		r := newRegister("blue")
		noRead, noCheck := r.write("green"), r.write("green")
		noRead.Read = nil
		noCheck.Check = nil
		for _, w := range []resilient.Write[string]{noRead, noCheck} {
			_, err := resilient.Ensure(t.Context(), w)
			require.ErrorIs(t, err, resilient.ErrInvalid)
		}
		assert.Zero(t, r.sends)
	})
}

func TestNoAttemptLandsAfterSuccessWithMaxWriteDelay(t *testing.T) {
	bubble(t, "green, then red", func(t *testing.T) {
		r := newRegister("blue")
		w := r.write("green")
		w.Poll = bothBounds
		w.Send = func(context.Context) (resilient.Sent, error) {
			r.set("green", 9*time.Second) // The first attempt is late, and the second lands at once.
			r.set("green", 0)
			return resilient.Sent{InDoubt: true}, nil
		}
		_, err := resilient.Ensure(t.Context(), w)
		require.NoError(t, err)
		_, err = resilient.Ensure(t.Context(), r.write("red"))
		require.NoError(t, err)
		assert.Equal(t, "red", r.valueAt(time.Now().Add(time.Hour)))
	})
}

func TestWaitForJob(t *testing.T) {
	isDone := func(status string) bool { return status == "done" }
	bubble(t, "a job that shows up late", func(t *testing.T) {
		job := newRegister(missing)
		job.set("running", 10*time.Second)
		job.set("done", time.Minute)
		got, err := resilient.WaitForJob(t.Context(), resilient.PollPolicy{}, job.read, isDone)
		require.NoError(t, err)
		assert.Equal(t, "done", got)
	})
	bubble(t, "a job that is lost", func(t *testing.T) {
		_, err := resilient.WaitForJob(t.Context(), resilient.PollPolicy{Timeout: resilient.NoTimeout}, newRegister(missing).read, isDone)
		require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
		assert.NotErrorIs(t, err, resilient.ErrNotFound)
	})
	bubble(t, "a job that may not be read", func(t *testing.T) {
		start := time.Now()
		forbidden := func(context.Context) (string, error) {
			return "", &resilient.APIError{StatusCode: http.StatusForbidden}
		}
		_, err := resilient.WaitForJob(t.Context(), resilient.PollPolicy{}, forbidden, isDone)
		require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
		assert.Zero(t, time.Since(start))
	})
}
