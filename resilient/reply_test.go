package resilient_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func TestLongPoll(t *testing.T) {
	asStream := func(t *resilient.Transport) {
		t.Kind = func(*http.Request) resilient.RequestKind { return resilient.StreamRequest }
	}
	withTimeout := func(t *resilient.Transport) { t.Retry.AttemptTimeout = time.Minute }
	for _, c := range []struct {
		name     string
		setUp    func(*resilient.Transport)
		route    string
		deadline bool
		answered bool
	}{
		{"within the caller's deadline", nil, "GET /watch", true, true},
		{"with no deadline", nil, "GET /watch", false, false},
		{"with no deadline, as a stream", asStream, "GET /watch", false, true},
		{"with a timeout that was stated", withTimeout, "GET /watch", true, false},
		{"a write, whose effect must be looked for in time", nil, "POST /things", true, false},
	} {
		bubble(t, c.name, func(t *testing.T) {
			api := onSteady(func(_ http.ResponseWriter, r *http.Request) { hold(r, 5*time.Minute) })
			if c.setUp != nil {
				c.setUp(api.transport)
			}
			ctx := t.Context()
			if c.deadline {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, 10*time.Minute)
				defer cancel()
			}
			_, err := api.call(ctx, c.route, "")
			assert.Equal(t, c.answered, err == nil, err)
		})
	}
}

// events answers with a line now and one every minute, until its client has gone.
func events(contentType string) answer {
	return func(req *http.Request) (*http.Response, error) {
		reader, writer := io.Pipe()
		go func() {
			for req.Context().Err() == nil {
				_, _ = io.WriteString(writer, "event\n")
				hold(req, time.Minute)
			}
			_ = writer.CloseWithError(req.Context().Err())
		}()
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, ContentLength: -1, Body: reader}, nil
	}
}

func TestStreamIsPassedOnAsItArrives(t *testing.T) {
	for contentType, heldFor := range map[string]time.Duration{"text/event-stream; charset=utf-8": 0, "application/json": 2 * time.Second} {
		bubble(t, contentType, func(t *testing.T) {
			start := time.Now()
			resp, err := play(resilient.RetryPolicy{}, events(contentType)).Get("http://api.invalid/watch")
			require.NoError(t, err)
			defer func() { _ = resp.Body.Close() }() // The bubble fails if this leaves the sender running.
			assert.Equal(t, heldFor, time.Since(start))
			lines := bufio.NewReader(iotest.OneByteReader(resp.Body))
			for range 10 {
				line, err := lines.ReadString('\n')
				require.NoError(t, err)
				assert.Equal(t, "event\n", line)
			}
			assert.Equal(t, 9*time.Minute, time.Since(start))
		})
	}
}

func TestReplyOfUnknownLengthIsRetriedIfItIsCutAtOnce(t *testing.T) {
	bubble(t, "chunked", func(t *testing.T) {
		chunked := func(end error) answer {
			return func(*http.Request) (*http.Response, error) {
				text := io.MultiReader(iotest.OneByteReader(strings.NewReader("whole")), iotest.ErrReader(end))
				return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: io.NopCloser(text)}, nil
			}
		}
		s := play(resilient.RetryPolicy{}, chunked(io.ErrUnexpectedEOF), chunked(io.EOF))
		got, err := sdk{Client: s.Client, origin: "http://api.invalid"}.call(t.Context(), "GET /things", "")
		require.NoError(t, err)
		assert.Equal(t, "whole", got)
		assert.Len(t, s.asked, 2)
	})
}

func TestCutRefusalIsRetriedOnlyForARead(t *testing.T) {
	cut := func(*http.Request) (*http.Response, error) {
		text := io.MultiReader(strings.NewReader("ACL"), iotest.ErrReader(io.ErrUnexpectedEOF))
		return &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(text)}, nil
	}
	for method, want := range map[string]string{http.MethodGet: "403 Forbidden: ACL not found", http.MethodPost: "403 Forbidden: ACL"} {
		bubble(t, method, func(t *testing.T) {
			err := play(resilient.RetryPolicy{}, cut, body(http.StatusForbidden, "ACL not found")).do(t.Context(), method)
			assert.EqualError(t, err, method+" http://api.invalid/things: "+want)
		})
	}
}

// filler is an endless body that counts what has been read of it.
type filler struct{ read int64 }

func (f *filler) Read(p []byte) (int, error) {
	f.read += int64(len(p))
	return len(p), nil
}

const large = 40 << 20

func TestLargeDownload(t *testing.T) {
	for name, c := range map[string]struct{ length, limit, heldAtMost int64 }{
		"of a stated length":   {length: large},
		"of unknown length":    {length: -1, heldAtMost: 33 << 20},
		"above a stated limit": {length: large, limit: 1 << 20},
	} {
		bubble(t, name, func(t *testing.T) {
			source := &filler{}
			s := play(resilient.RetryPolicy{MaxBodyBytes: c.limit}, func(*http.Request) (*http.Response, error) {
				return &http.Response{StatusCode: http.StatusOK, ContentLength: c.length, Body: io.NopCloser(io.LimitReader(source, large))}, nil
			})
			resp, err := s.Get("http://api.invalid/snapshot")
			if c.limit > 0 {
				require.ErrorIs(t, err, resilient.ErrBadReply)
				return
			}
			require.NoError(t, err)
			defer func() { _ = resp.Body.Close() }()
			assert.LessOrEqual(t, source.read, c.heldAtMost)
			size, err := io.Copy(io.Discard, resp.Body)
			require.NoError(t, err)
			assert.EqualValues(t, large, size)
		})
	}
}

func TestLargeUploadIsNotHeldInMemory(t *testing.T) {
	bubble(t, "a slow one", func(t *testing.T) {
		source := &filler{}
		s := play(resilient.RetryPolicy{}, func(req *http.Request) (*http.Response, error) {
			assert.Zero(t, source.read)
			size, err := io.Copy(io.Discard, req.Body)
			assert.EqualValues(t, large, size)
			assert.EqualValues(t, large, req.ContentLength)
			hold(req, time.Hour)
			if err = errors.Join(err, req.Context().Err()); err != nil {
				return nil, err
			}
			return status(http.StatusOK)(req)
		})
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPut, "http://api.invalid/snapshot", io.LimitReader(source, large))
		require.NoError(t, err)
		req.ContentLength = large
		resp, err := s.Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
	})
}

func TestUpgradedConnectionWorksBothWays(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		connection, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = connection.Close() }()
		_, _ = io.WriteString(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.Copy(connection, connection)
	}))
	defer server.Close()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	require.NoError(t, err)
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	resp, err := (&http.Client{Transport: &resilient.Transport{}}).Do(req)
	require.NoError(t, err)
	defer func() { _ = resp.Body.Close() }()

	connection, ok := resp.Body.(io.ReadWriter)
	require.True(t, ok)
	_, err = io.WriteString(connection, "ping\n")
	require.NoError(t, err)
	line, err := bufio.NewReader(connection).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "ping\n", line)
}
