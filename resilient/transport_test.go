package resilient_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func bubble(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

type answer func(*http.Request) (*http.Response, error)

func (a answer) RoundTrip(req *http.Request) (*http.Response, error) { return a(req) }

func status(code int, header ...string) answer {
	return func(*http.Request) (*http.Response, error) {
		resp := &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}
		for i := 0; i < len(header); i += 2 {
			resp.Header.Set(header[i], header[i+1])
		}
		return resp, nil
	}
}

func failing(err error) answer {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

func hanging(req *http.Request) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func truncated(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))}, nil
}

// script answers in order, repeating its last answer, and notes when it was asked.
type script struct {
	*http.Client
	mu    sync.Mutex
	asked []time.Duration
}

func play(p resilient.RetryPolicy, answers ...answer) *script {
	s, start := &script{}, time.Now()
	s.Client = &http.Client{Transport: &resilient.Transport{Retry: p, Base: answer(func(req *http.Request) (*http.Response, error) {
		s.mu.Lock()
		next := answers[min(len(s.asked), len(answers)-1)]
		s.asked = append(s.asked, time.Since(start))
		s.mu.Unlock()
		return next(req)
	})}}
	return s
}

func send(ctx context.Context, hc *http.Client, method, url string) error {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader("body"))
	if err != nil {
		return err
	}
	resp, err := hc.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	return resilient.CheckResponse(resp)
}

func (s *script) do(ctx context.Context, method string) error {
	return send(ctx, s.Client, method, "http://api.invalid/things")
}

func TestOnlyWhatIsHarmlessIsResent(t *testing.T) {
	for name, c := range map[string]struct {
		first            answer
		idempotent, post int // attempts
		doubt            bool
	}{
		"500":             {status(500), 2, 1, true},
		"503":             {status(503), 2, 1, true},
		"408":             {status(408), 2, 1, true},
		"dropped":         {failing(io.EOF), 2, 1, true},
		"timeout":         {hanging, 2, 1, true},
		"cut body":        {truncated, 2, 1, true},
		"429":             {status(429), 2, 2, false},
		"dial error":      {failing(&net.OpError{Op: "dial", Err: errors.New("refused")}), 2, 2, false},
		"DNS error":       {failing(&net.DNSError{Err: "no such host"}), 2, 2, false},
		"422":             {status(422), 1, 1, false},
		"not implemented": {status(501), 1, 1, false},
	} {
		for _, method := range []string{"GET", "PUT", "DELETE", "POST", "PATCH", "marked POST"} {
			bubble(t, name+" "+method, func(t *testing.T) {
				s := play(resilient.RetryPolicy{}, c.first, func(req *http.Request) (*http.Response, error) {
					body, _ := io.ReadAll(req.Body)
					assert.Equal(t, "body", string(body))
					return status(200)(req)
				})
				ctx, want := t.Context(), c.idempotent
				switch method {
				case "marked POST":
					ctx = resilient.Idempotent(ctx)
				case "PUT", "POST", "PATCH":
					want = c.post
				}
				err := s.do(ctx, strings.TrimPrefix(method, "marked "))
				assert.Len(t, s.asked, want)
				assert.Equal(t, want == 2, err == nil, err)
				assert.Equal(t, want == 1 && c.doubt, errors.Is(err, resilient.ErrOutcomeUnknown), err)
				assert.NotErrorIs(t, err, context.DeadlineExceeded)
			})
		}
	}
}

func TestDoubtOutlivesLaterAttempts(t *testing.T) {
	for name, later := range map[string]answer{"422": status(422), "429": status(429), "dial": failing(&net.OpError{Op: "dial", Err: io.EOF})} {
		bubble(t, name, func(t *testing.T) {
			assert.ErrorIs(t, play(resilient.RetryPolicy{}, failing(io.EOF), later).do(t.Context(), "PUT"), resilient.ErrOutcomeUnknown)
			assert.NotErrorIs(t, play(resilient.RetryPolicy{}, failing(io.EOF), later).do(t.Context(), "GET"), resilient.ErrOutcomeUnknown)
		})
	}
}

func TestPausesGrowAndAreJittered(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		totals := map[time.Duration]bool{}
		for range 5 {
			s := play(resilient.RetryPolicy{MaxAttempts: 6, MinWait: time.Second, MaxWait: 8 * time.Second}, status(500))
			require.ErrorContains(t, s.do(t.Context(), "GET"), "500")
			for i, least := range []time.Duration{1, 2, 4, 4, 4} {
				assert.GreaterOrEqual(t, s.asked[i+1]-s.asked[i], least*time.Second)
				assert.LessOrEqual(t, s.asked[i+1]-s.asked[i], 2*least*time.Second)
			}
			totals[s.asked[5]] = true
		}
		assert.Len(t, totals, 5)
	})
}

func TestRetryAfterIsNeverShortened(t *testing.T) {
	policy := resilient.RetryPolicy{MinWait: time.Second, MaxWait: time.Second}
	for _, code := range []int{429, 502, 503} {
		for value, want := range map[string]time.Duration{
			"3600": time.Hour, "1.5": 1500 * time.Millisecond, "Sat, 01 Jan 2000 00:01:00 GMT": time.Minute,
			"0": time.Second, "-5": time.Second, "soon": time.Second, "Fri, 31 Dec 1999 00:00:00 GMT": time.Second,
			"86400": 0, "9223372037": 0, "1e999": 0,
		} {
			bubble(t, fmt.Sprint(code, " ", value), func(t *testing.T) {
				s := play(policy, status(code, "Retry-After", value), status(200))
				if err := s.do(t.Context(), "GET"); want == 0 {
					assert.ErrorContains(t, err, "retry after")
					assert.Len(t, s.asked, 1)
				} else {
					assert.Equal(t, []time.Duration{0, want}, s.asked)
				}
			})
		}
	}
	bubble(t, "the server's clock is off", func(t *testing.T) {
		s := play(policy, status(429, "Date", "Mon, 01 Jan 1990 00:00:00 GMT", "Retry-After", "Mon, 01 Jan 1990 00:00:30 GMT"), status(200))
		require.NoError(t, s.do(t.Context(), "GET"))
		assert.Equal(t, 30*time.Second, s.asked[1])
	})
	bubble(t, "a deadline that comes sooner fails at once", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		s, start := play(policy, status(429, "Retry-After", "60")), time.Now()
		assert.ErrorIs(t, s.do(ctx, "GET"), resilient.ErrRateLimited)
		err := s.do(ctx, "POST")
		assert.ErrorIs(t, err, resilient.ErrRateLimited)
		assert.NotErrorIs(t, err, resilient.ErrOutcomeUnknown)
		assert.Len(t, s.asked, 1)
		assert.Zero(t, time.Since(start))
	})
}

func TestOne429PausesEveryCallerOfThatHost(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		s := play(resilient.RetryPolicy{}, status(429, "Retry-After", "30"), status(200))
		var all sync.WaitGroup
		for range 10 {
			all.Go(func() { assert.NoError(t, s.do(t.Context(), "GET")) })
			synctest.Wait()
		}
		require.NoError(t, send(t.Context(), s.Client, "GET", "http://other.invalid"))
		all.Wait()
		assert.Zero(t, s.asked[1], "another host")
		assert.Equal(t, 30*time.Second, s.asked[2])
		assert.Len(t, s.asked, 12)
	})
}

func TestRedirects(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		for _, to := range []string{"http://elsewhere.invalid/", "https://api.invalid/", "http://api.invalid:81/", "//elsewhere.invalid"} {
			s := play(resilient.RetryPolicy{}, status(307, "Location", to), status(200))
			assert.ErrorIs(t, s.do(t.Context(), "GET"), resilient.ErrBadReply)
			assert.Len(t, s.asked, 1)
		}
		assert.ErrorContains(t, play(resilient.RetryPolicy{}, status(302, "Location", "/x"), status(200)).do(t.Context(), "DELETE"), "into a GET")
		assert.NoError(t, play(resilient.RetryPolicy{}, status(302, "Location", "/x"), status(200)).do(t.Context(), "GET"))
	})
}

func TestCredentialAddedByTheBaseIsMasked(t *testing.T) {
	err := play(resilient.RetryPolicy{}, func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer from-oauth")
		return &http.Response{StatusCode: http.StatusUnauthorized, Request: req, Body: io.NopCloser(strings.NewReader("bad from-oauth"))}, nil
	}).do(t.Context(), "GET")
	assert.ErrorContains(t, err, "bad [redacted]")
}

func TestPOSTOverRealConnections(t *testing.T) {
	var arrivals atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			arrivals.Add(1)
			panic(http.ErrAbortHandler)
		}
	}))
	hc := &http.Client{Transport: &resilient.Transport{Retry: resilient.RetryPolicy{MinWait: time.Millisecond}}}
	require.NoError(t, send(t.Context(), hc, "GET", server.URL))

	err := send(t.Context(), hc, "POST", server.URL)
	assert.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
	assert.EqualValues(t, 1, arrivals.Load())

	// A TLS handshake with a plain server fails before anything is sent.
	err = send(t.Context(), hc, "POST", strings.Replace(server.URL, "http:", "https:", 1))
	assert.ErrorContains(t, err, "after 5 attempts")
	assert.NotErrorIs(t, err, resilient.ErrOutcomeUnknown)
	server.Close()
}

func TestAnIdempotencyKeyThatIsStillInProgress(t *testing.T) {
	for name, c := range map[string]struct {
		answers  []answer
		key      string
		attempts int
		fails    bool
	}{
		"after an attempt in doubt": {[]answer{status(504), status(409), status(201)}, "k", 3, false},
		"with a pause":              {[]answer{status(409, "Retry-After", "1"), status(201)}, "k", 2, false},
		"a plain conflict":          {[]answer{status(409), status(201)}, "k", 1, true},
		"no key":                    {[]answer{status(409, "Retry-After", "1"), status(201)}, "", 1, true},
	} {
		bubble(t, name, func(t *testing.T) {
			api := play(resilient.RetryPolicy{}, c.answers...)
			req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://api.invalid/things", nil)
			require.NoError(t, err)
			req.Header.Set("Idempotency-Key", c.key)
			resp, err := api.Do(req)
			require.NoError(t, err)
			defer func() { _ = resp.Body.Close() }()
			err = resilient.CheckResponse(resp)
			assert.Equal(t, c.fails, err != nil, err)
			assert.NotErrorIs(t, err, resilient.ErrOutcomeUnknown)
			assert.Len(t, api.asked, c.attempts)
		})
	}
}

func TestTLSBesideABaseIsRefused(t *testing.T) {
	transport := &resilient.Transport{Base: status(200), TLS: &tls.Config{}}
	err := send(t.Context(), &http.Client{Transport: transport}, "GET", "https://api.invalid/things")
	assert.ErrorIs(t, err, resilient.ErrInvalid)
	assert.ErrorContains(t, err, "Transport.TLS")
}
