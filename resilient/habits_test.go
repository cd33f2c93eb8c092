package resilient_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func (s *script) transport() *resilient.Transport { return s.Transport.(*resilient.Transport) }

func body(code int, text string) answer {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(text))}, nil
	}
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		name     string
		status   int
		outcome  resilient.Outcome
		attempts int
		inDoubt  bool
	}{
		{"a 423 is final by default", http.StatusLocked, 0, 1, false},
		{"a 423 that had no effect", http.StatusLocked, resilient.Refused, 2, false},
		{"a 400 that throttles", http.StatusBadRequest, resilient.Throttled, 2, false},
		{"a 409 that may have had an effect", http.StatusConflict, resilient.Unknown, 1, true},
		{"a 503 that had none", http.StatusServiceUnavailable, resilient.Final, 1, false},
	} {
		bubble(t, c.name, func(t *testing.T) {
			s := play(resilient.RetryPolicy{}, status(c.status), status(http.StatusOK))
			s.transport().Classify = func(resp *http.Response) resilient.Outcome {
				if resp.StatusCode != c.status {
					return 0
				}
				return c.outcome
			}
			err := s.do(t.Context(), http.MethodPost)
			assert.Len(t, s.asked, c.attempts)
			assert.Equal(t, c.inDoubt, errors.Is(err, resilient.ErrOutcomeUnknown))
		})
	}
}

func TestThrottlingIsKnownInEachSpelling(t *testing.T) {
	inAMinute := func() string { return fmt.Sprint(time.Now().Add(time.Minute).Unix()) }
	for name, reply := range map[string]func() answer{
		"403 with Retry-After": func() answer { return status(403, "Retry-After", "60") },
		"403 with none left":   func() answer { return status(403, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", inAMinute()) },
		"RateLimit":            func() answer { return status(429, "RateLimit-Remaining", "0", "RateLimit-Reset", "60") },
		"X-Rate-Limit":         func() answer { return status(429, "X-Rate-Limit-Remaining", "0", "X-Rate-Limit-Reset", inAMinute()) },
	} {
		bubble(t, name, func(t *testing.T) {
			s := play(resilient.RetryPolicy{}, reply(), status(http.StatusOK))
			require.NoError(t, s.do(t.Context(), http.MethodPost))
			assert.InDelta(t, 61, s.asked[1].Seconds(), 1)
		})
	}
	bubble(t, "a 403 with quota left is final", func(t *testing.T) {
		s := play(resilient.RetryPolicy{}, status(403, "X-RateLimit-Remaining", "7"), status(http.StatusOK))
		assert.True(t, resilient.IsPermanent(s.do(t.Context(), http.MethodGet)))
	})
}

// The bucket holds 3,600 requests and gains one a second. Its reset is when it will be full.
func TestBucketIsNotWaitedOnUntilFull(t *testing.T) {
	bubble(t, "100 requests on an almost empty bucket", func(t *testing.T) {
		const size = 3600
		start := time.Now()
		served, refused := 0.0, 0
		s := play(resilient.RetryPolicy{}, func(req *http.Request) (*http.Response, error) {
			left := 10 + time.Since(start).Seconds() - served
			code := http.StatusTooManyRequests
			if left >= 1 {
				code = http.StatusOK
				served++
				left--
			} else {
				refused++
			}
			full := time.Now().Add(time.Duration((size - left) * float64(time.Second)))
			return status(code, "RateLimit-Limit", fmt.Sprint(size), "RateLimit-Remaining", fmt.Sprint(math.Floor(left)),
				"RateLimit-Reset", fmt.Sprint(full.Unix()))(req)
		})
		for range 100 {
			require.NoError(t, s.do(t.Context(), http.MethodGet))
		}
		assert.Less(t, time.Since(start), 100*time.Second)
		assert.LessOrEqual(t, refused, 2)
	})
}

func TestOneAbsurdRetryAfterDoesNotDisableTheClient(t *testing.T) {
	bubble(t, "a year", func(t *testing.T) {
		s := play(resilient.RetryPolicy{}, status(429, "Retry-After", "31536000"), status(http.StatusOK))
		require.ErrorIs(t, s.do(t.Context(), http.MethodGet), resilient.ErrRateLimited)
		require.NoError(t, s.do(t.Context(), http.MethodGet))
		assert.Less(t, s.asked[1], time.Minute)
	})
}

func TestPOSTWithAnIdempotencyKeyIsResent(t *testing.T) {
	bubble(t, "after a 502", func(t *testing.T) {
		s := play(resilient.RetryPolicy{}, status(http.StatusBadGateway), status(http.StatusOK))
		keyed := answer(func(req *http.Request) (*http.Response, error) {
			req.Header.Set("Idempotency-Key", "k1")
			return s.Transport.RoundTrip(req)
		})
		require.NoError(t, send(t.Context(), &http.Client{Transport: keyed}, http.MethodPost, "http://api.invalid/things"))
		assert.Len(t, s.asked, 2)
	})
}

func TestOnlyTheAPIsOwn404IsNotFound(t *testing.T) {
	for text, own := range map[string]bool{`{"error": "no such thing"}`: true, "": true, "<html>404</html>": false, "404 page not found": false} {
		err := play(resilient.RetryPolicy{}, body(http.StatusNotFound, text)).do(t.Context(), http.MethodGet)
		assert.Equal(t, own, errors.Is(err, resilient.ErrNotFound), text)
	}
	s := play(resilient.RetryPolicy{}, body(http.StatusNotFound, `{"message": "no route"}`), body(http.StatusNotFound, `{"code": 5}`))
	s.transport().NotFound = func(body []byte) bool { return bytes.Contains(body, []byte(`"code"`)) }
	assert.NotErrorIs(t, s.do(t.Context(), http.MethodGet), resilient.ErrNotFound)
	assert.ErrorIs(t, s.do(t.Context(), http.MethodGet), resilient.ErrNotFound)
}

func TestCacheBusterAppliesOnlyToReadsInsideHelpers(t *testing.T) {
	var queries []string
	s := play(resilient.RetryPolicy{}, func(req *http.Request) (*http.Response, error) {
		queries = append(queries, req.URL.RawQuery)
		return status(http.StatusOK)(req)
	})
	s.transport().CacheBuster = resilient.QueryNonce("cb")
	read := func(ctx context.Context) (bool, error) {
		return true, send(ctx, s.Client, http.MethodGet, "http://api.invalid/things?b=%20&a=1")
	}
	_, err := read(t.Context())
	require.NoError(t, err)
	_, err = resilient.ReadConsistent(t.Context(), resilient.PollPolicy{}, read, nil)
	require.NoError(t, err)

	require.Len(t, queries, 3)
	assert.Equal(t, "b=%20&a=1", queries[0])
	assert.Regexp(t, `^b=%20&a=1&cb=\w+$`, queries[1])
	assert.NotEqual(t, queries[1], queries[2])
}

func TestAttemptsAndWaitsAreReported(t *testing.T) {
	bubble(t, "one retry", func(t *testing.T) {
		var events []string
		var log strings.Builder
		s := play(resilient.RetryPolicy{}, status(503, "Retry-After", "7"), status(http.StatusOK))
		transport := s.transport()
		transport.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		transport.OnAttempt = func(_ context.Context, a resilient.Attempt) {
			events = append(events, fmt.Sprint(a.Number, " ", a.StatusCode))
		}
		transport.OnWait = func(_ context.Context, w resilient.Wait) {
			events = append(events, fmt.Sprint(w.Reason, " ", w.Duration))
		}

		require.NoError(t, send(t.Context(), s.Client, http.MethodGet, "http://api.invalid/things?key=hunter2"))
		assert.Equal(t, []string{"1 503", "retry 7s", "2 200"}, events)
		assert.Equal(t, 3, strings.Count(log.String(), "url=http://api.invalid/things "))
		assert.NotContains(t, log.String(), "hunter2")
	})
}

func TestOutage(t *testing.T) {
	const calls = 1000
	// callAll has 50 workers make the calls against a host that is down for a while.
	callAll := func(t *testing.T, down time.Duration) (failed, requests int) {
		start := time.Now()
		s := play(resilient.RetryPolicy{}, func(req *http.Request) (*http.Response, error) {
			if time.Since(start) < down {
				return status(http.StatusBadGateway)(req)
			}
			return status(http.StatusOK)(req)
		})
		var workers sync.WaitGroup
		failures := make(chan error, calls)
		for range 50 {
			workers.Go(func() {
				for range calls / 50 {
					if err := s.do(t.Context(), http.MethodGet); err != nil {
						failures <- err
					}
				}
			})
		}
		workers.Wait()
		return len(failures), len(s.asked)
	}
	bubble(t, "a restart fails no call", func(t *testing.T) {
		failed, requests := callAll(t, 20*time.Second)
		assert.Zero(t, failed)
		assert.Less(t, requests, calls+150)
	})
	bubble(t, "a lasting one ends in bounded time and requests", func(t *testing.T) {
		start := time.Now()
		failed, requests := callAll(t, time.Hour)
		assert.Equal(t, calls, failed)
		assert.Less(t, requests, calls+150)
		assert.Less(t, time.Since(start), time.Minute)
	})
}

// blindSDK retries any failure three times, and has errors of its own.
func blindSDK(ctx context.Context, s *script, method string) error {
	for range 3 {
		req, _ := http.NewRequestWithContext(ctx, method, "http://api.invalid/things", nil)
		resp, err := s.Do(req)
		if err != nil {
			continue
		}
		_ = resp.Body.Close()
		if resp.StatusCode < http.StatusBadRequest {
			return nil
		}
	}
	return errors.New("the SDK gave up")
}

func TestHelpersSeeThroughAnSDK(t *testing.T) {
	create := func(t *testing.T, s *script, found ...string) (string, error) {
		return resilient.CreateOnce(t.Context(), resilient.Creation[string]{
			Create: func(ctx context.Context, _ string) (string, error) { return "sent", blindSDK(ctx, s, http.MethodPost) },
			Find:   func(context.Context, string) ([]string, error) { return found, nil },
			ID:     func(id string) string { return id },
		})
	}
	bubble(t, "a create in doubt is adopted, and not sent again", func(t *testing.T) {
		s := play(resilient.RetryPolicy{}, status(http.StatusGatewayTimeout), status(http.StatusOK))
		id, err := create(t, s, "adopted")
		require.NoError(t, err)
		assert.Equal(t, "adopted", id)
		assert.Len(t, s.asked, 1)
	})
	bubble(t, "a refused create is no doubt", func(t *testing.T) {
		_, err := create(t, play(resilient.RetryPolicy{}, status(http.StatusUnprocessableEntity)))
		require.EqualError(t, err, "the SDK gave up")
		assert.NotErrorIs(t, err, resilient.ErrOutcomeUnknown)
	})
	bubble(t, "a 401 is not polled", func(t *testing.T) {
		s := play(resilient.RetryPolicy{}, status(http.StatusUnauthorized))
		read := func(ctx context.Context) (bool, error) { return false, blindSDK(ctx, s, http.MethodGet) }
		_, err := resilient.ReadUntil(t.Context(), resilient.PollPolicy{}, read, func(done bool) bool { return done })
		require.EqualError(t, err, "the SDK gave up")
	})
}
