package resilient_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func TestNoAttemptLandsAfterSuccess(t *testing.T) {
	type write = resilient.Write[string]
	for name, c := range map[string]struct {
		start string
		first attempt
		setUp func(*write)
		waits bool
	}{
		"the only attempt shows":        {"blue", attempt{err: errLost}, func(*write) {}, false},
		"the only attempt is late":      {"blue", attempt{err: errLost, delay: 20 * time.Second}, func(*write) {}, true},
		"a second attempt overtakes it": {"blue", attempt{err: errLost, delay: 59 * time.Second}, func(w *write) { w.Repeatable = true }, true},
		"the goal held before":          {"green", attempt{err: errLost, delay: 59 * time.Second}, func(w *write) { w.MayBeNoOp = true }, true},
		"a version voids it":            {"blue", attempt{err: errLost, noEffect: true}, func(w *write) { w.Repeatable, w.Guarded = true, true }, false},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRegister(c.start, c.first)
			w := r.write("green")
			c.setUp(&w)
			start := time.Now()
			_, err := resilient.Ensure(t.Context(), w)
			require.NoError(t, err)
			assert.Equal(t, c.waits, time.Since(start) > 10*time.Second, time.Since(start))

			_, err = resilient.Ensure(t.Context(), r.write("red"))
			require.NoError(t, err)
			assert.Equal(t, "red", r.valueAt(time.Now().Add(time.Hour)))
		})
	}
}

func TestTheNextCallWaitsForAWriteLeftInDoubt(t *testing.T) {
	bubble(t, "until it shows", func(t *testing.T) {
		r := remembered(t, "blue")
		r.attempts = []attempt{{err: errLost, delay: 20 * time.Second}}
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := resilient.Ensure(ctx, r.write("green"))
		require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)

		_, err = resilient.Ensure(t.Context(), r.write("red"))
		require.NoError(t, err)
		assert.Equal(t, "red", r.valueAt(time.Now().Add(time.Hour)))
		assert.Less(t, time.Since(start), 30*time.Second)
	})
}

// roundTripFunc is an API of one function.
type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestARepeatablePutInDoubtIsSentAgainOnlyIfItDoesNotShow(t *testing.T) {
	for lands, wantSends := range map[bool]int{true: 1, false: 2} {
		bubble(t, fmt.Sprint("lands ", lands), func(t *testing.T) {
			r := newRegister("blue")
			r.lag = 5 * time.Second
			sends := 0
			client := &http.Client{Transport: &resilient.Transport{Base: roundTripFunc(func(*http.Request) (*http.Response, error) {
				sends++
				if lands || sends > 1 {
					r.set("green", 0)
				}
				if sends == 1 {
					return nil, io.ErrUnexpectedEOF
				}
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
			})}}
			w := r.write("green")
			w.Send = func(ctx context.Context) (resilient.Sent, error) {
				req, _ := http.NewRequestWithContext(resilient.Idempotent(ctx), http.MethodPut, "http://api.test/register", nil)
				resp, err := client.Do(req)
				if err == nil {
					err = resp.Body.Close()
				}
				return resilient.Sent{}, err
			}
			start := time.Now()
			_, err := resilient.Ensure(t.Context(), w)
			require.NoError(t, err)
			assert.Equal(t, wantSends, sends)
			assert.Equal(t, !lands, time.Since(start) >= resilient.DefaultBound)
		})
	}
}

func TestAWriterOutlastsTheLagThatItHasSeen(t *testing.T) {
	for _, lag := range []time.Duration{0, 100 * time.Millisecond, 2 * time.Second, 30 * time.Second} {
		bubble(t, lag.String(), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(1, 2))
			const runs = 500
			misses := 0.0 // It adds up the chance that the next read misses the write.
			for range runs {
				r := newRegister("blue")
				w := r.write("green")
				w.Read = func(ctx context.Context) (string, error) {
					r.lag = time.Duration(dice.Float64() * float64(lag))
					return r.read(ctx)
				}
				start := time.Now()
				_, err := resilient.Ensure(t.Context(), w)
				require.NoError(t, err)
				if time.Since(start) < lag {
					misses += 1 - float64(time.Since(start))/float64(lag)
				}
				require.LessOrEqual(t, time.Since(start), 4*lag+min(10*lag, time.Second))
			}
			assert.Less(t, misses/runs, 0.004)
		})
	}
	bubble(t, "another writer undoes the write meanwhile", func(t *testing.T) {
		r := newRegister("blue")
		r.lag = 2 * time.Second
		r.set("red", 2*time.Second)
		w := r.write("green")
		_, err := resilient.Ensure(t.Context(), w)
		require.ErrorIs(t, err, resilient.ErrConflict)
	})
}

func TestALongWaitIsAnnounced(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		notices := make(chan resilient.Notice, 10)
		ctx := resilient.WithNotices(t.Context(), func(n resilient.Notice) { notices <- n })
		_, err := resilient.Ensure(ctx, newRegister("blue").write("green"))
		require.NoError(t, err)
		time.Sleep(time.Hour)
		require.Empty(t, notices)

		w := newRegister("green", attempt{err: errLost}).write("green")
		w.MayBeNoOp = true
		_, err = resilient.Ensure(ctx, w)
		require.NoError(t, err)
		require.Len(t, notices, 1)
		assert.Equal(t, resilient.Notice{For: resilient.ForWriteInDoubt, Until: time.Now()}, <-notices)
	})
}

// servers is a collection whose search is lag old. Each id is the time at which its server was made.
type servers struct {
	lag   time.Duration
	made  []time.Time
	first attempt // It says what becomes of the first create.
}

func (s *servers) creation(key string) resilient.Creation[time.Time] {
	return resilient.Creation[time.Time]{
		Key: key,
		ID:  time.Time.String,
		Create: func(context.Context, string) (time.Time, error) {
			next := s.first
			s.first = attempt{}
			if !next.noEffect {
				s.made = append(s.made, time.Now().Add(next.delay))
			}
			return time.Now(), next.err
		},
		Find: func(_ context.Context, key string) (found []time.Time, _ error) {
			for _, at := range s.made {
				if key == "web" && time.Since(at) >= s.lag {
					found = append(found, at)
				}
			}
			return found, nil
		},
	}
}

func TestTheKeyCarriesTheDoubtToTheNextProcess(t *testing.T) {
	for name, first := range map[string]attempt{
		"a late create":   {err: errLost, delay: 59 * time.Second},
		"a lost create":   {err: errLost, noEffect: true},
		"a hidden create": {},
	} {
		bubble(t, name, func(t *testing.T) {
			s := &servers{lag: 59 * time.Second, first: first}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := resilient.CreateOnce(ctx, s.creation("web"))
			doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err)
			require.True(t, ok, err)
			assert.Equal(t, "web@doubt-20000101T000000Z", doubt.Key)

			found, err := resilient.FindByKey(t.Context(), resilient.PollPolicy{}, doubt.Key, s.creation("").Find)
			require.NoError(t, err)
			assert.Len(t, found, len(s.made))
		})
		bubble(t, name+", made again", func(t *testing.T) {
			s := &servers{lag: 59 * time.Second, first: first}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := resilient.CreateOnce(ctx, s.creation("web"))
			doubt, _ := errors.AsType[*resilient.OutcomeUnknownError](err)
			_, err = resilient.CreateOnce(t.Context(), s.creation(doubt.Key))
			require.NoError(t, err)
			assert.Len(t, s.made, 1)
		})
	}
}

func TestSplitKey(t *testing.T) {
	for _, key := range []string{"web", "a@doubt-soon", "@doubt-20260102T150405Z", ""} {
		plain, at := resilient.SplitKey(key)
		assert.Equal(t, key, plain)
		assert.Zero(t, at)
	}
	failedAt := time.Date(2026, 1, 2, 15, 4, 4, 1, time.UTC)
	key := resilient.KeyInDoubt("web@doubt-20250102T150405Z", failedAt)
	assert.Equal(t, "web@doubt-20260102T150405Z", key)
}

func TestACreateGivesWayToAnOlderObjectWithItsKey(t *testing.T) {
	bubble(t, "a killed process made it", func(t *testing.T) {
		older := time.Now()
		s := &servers{lag: 10 * time.Second, made: []time.Time{older}}
		time.Sleep(time.Second)
		creation := s.creation("web")
		creation.CreatedAt = func(at time.Time) time.Time { return at }
		creation.Discard = func(_ context.Context, made time.Time) error {
			assert.Equal(t, s.made[1], made)
			s.made = s.made[:1]
			return nil
		}
		got, err := resilient.CreateOnce(t.Context(), creation)
		require.NoError(t, err)
		assert.Equal(t, older, got)
		assert.Len(t, s.made, 1)
	})
}

func TestACreateNeverAdoptsWhatOnlyAnOldSearchShows(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		deleted := time.Now().Add(-time.Hour)
		s := &servers{made: []time.Time{deleted}}
		creation := s.creation("web")
		creation.ReadBack = true
		creation.Get = func(_ context.Context, id string) (time.Time, error) {
			if id == deleted.String() {
				return time.Time{}, resilient.ErrNotFound
			}
			return s.made[1], nil
		}
		got, err := resilient.CreateOnce(t.Context(), creation)
		require.NoError(t, err)
		assert.Equal(t, s.made[1], got)
	})
}

func TestACreateAdoptsWhatTheSearchShowsAndGetStillMisses(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		s := &servers{made: []time.Time{time.Now()}}
		creation := s.creation("web")
		creation.ReadBack = true
		creation.Get = func(context.Context, string) (time.Time, error) {
			if time.Since(s.made[0]) < 30*time.Second {
				return time.Time{}, resilient.ErrNotFound
			}
			return s.made[0], nil
		}
		_, err := resilient.CreateOnce(t.Context(), creation)
		require.NoError(t, err)
		assert.Len(t, s.made, 1)
	})
}

func TestATimeoutSaysWhatHappened(t *testing.T) {
	bubble(t, "one last 404 is not ErrNotFound", func(t *testing.T) {
		read, _ := reads("old", errMissing)
		_, err := resilient.ReadUntil(t.Context(), resilient.PollPolicy{Timeout: 300 * time.Millisecond}, read, isNew)
		require.ErrorIs(t, err, resilient.ErrNotConverged)
		assert.NotErrorIs(t, err, resilient.ErrNotFound)
	})
	bubble(t, "refusals are not reads", func(t *testing.T) {
		w := newRegister("blue").write("green")
		w.Send = func(context.Context) (resilient.Sent, error) { return resilient.Sent{}, errLocked }
		w.Resend = func(error) bool { return true }
		_, err := resilient.Ensure(t.Context(), w)
		require.ErrorContains(t, err, "refusals of the write")
		assert.NotContains(t, err.Error(), "read")
	})
}
