package resilient_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

// These numbers are from RFC 9113.
const (
	frameData, frameHeaders, frameReset, frameSettings = 0, 1, 3, 4
	flagEnd, flagEndHeaders                            = 1, 4
	codeProtocolError, codeRefusedStream               = 1, 7
	prefaceLength, frameHeaderLength                   = 24, 9
	encodedStatus200                                   = 0x88
)

// resetFirstPOST speaks just enough HTTP/2 to read each POST whole, and to reset the first with code.
func resetFirstPOST(conn net.Conn, code byte, posts *atomic.Int32) {
	send := func(kind, flags byte, stream []byte, payload ...byte) {
		frame := append([]byte{0, 0, byte(len(payload)), kind, flags}, stream...)
		_, _ = conn.Write(append(frame, payload...))
	}
	_, _ = io.CopyN(io.Discard, conn, prefaceLength)
	send(frameSettings, 0, make([]byte, 4))
	header := make([]byte, frameHeaderLength)
	for {
		if _, err := io.ReadFull(conn, header); err != nil {
			return
		}
		_, _ = io.CopyN(io.Discard, conn, int64(header[1])<<8|int64(header[2]))
		kind, ends, stream := header[3], header[4]&flagEnd != 0, header[5:]
		if kind == frameSettings && !ends {
			send(frameSettings, flagEnd, stream)
		}
		if kind != frameData || !ends {
			continue
		}
		count := posts.Add(1)
		if count == 1 {
			send(frameReset, 0, stream, 0, 0, 0, code)
		} else {
			send(frameHeaders, flagEnd|flagEndHeaders, stream, encodedStatus200)
		}
	}
}

func trusting(server *httptest.Server, p resilient.RetryPolicy) *http.Client {
	config := &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	return &http.Client{Transport: &resilient.Transport{Retry: p, TLS: config}}
}

func TestHTTP2ResendsOnlyARefusedStream(t *testing.T) {
	for _, c := range []struct {
		code  byte
		posts int32
		err   error
	}{{codeProtocolError, 1, resilient.ErrOutcomeUnknown}, {codeRefusedStream, 2, nil}} {
		var posts atomic.Int32
		server := httptest.NewUnstartedServer(nil)
		server.EnableHTTP2 = true
		server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
			"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) { resetFirstPOST(conn, c.code, &posts) },
		}
		server.StartTLS()
		t.Cleanup(server.Close)
		t.Cleanup(server.CloseClientConnections)

		err := send(t.Context(), trusting(server, resilient.RetryPolicy{MinWait: time.Millisecond}), http.MethodPost, server.URL)
		require.ErrorIs(t, err, c.err)
		assert.Equal(t, c.posts, posts.Load())
	}
}

// mutingListener can make its open connections drop what the server writes. New ones work.
type mutingListener struct {
	net.Listener
	opened, mutedUpTo atomic.Int32
}

type mutableConn struct {
	net.Conn
	number   int32
	listener *mutingListener
}

func (l *mutingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &mutableConn{conn, l.opened.Add(1), l}, err
}

func (c *mutableConn) Write(p []byte) (int, error) {
	if c.number <= c.listener.mutedUpTo.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestSilentConnectionIsReplaced(t *testing.T) {
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			listener := &mutingListener{Listener: server.Listener}
			server.Listener = listener
			server.EnableHTTP2 = http2
			server.StartTLS()
			t.Cleanup(server.Close)
			t.Cleanup(server.CloseClientConnections)

			client := trusting(server, resilient.RetryPolicy{AttemptTimeout: 500 * time.Millisecond, MaxWait: time.Millisecond, MaxAttempts: 3})
			require.NoError(t, send(t.Context(), client, http.MethodGet, server.URL))
			listener.mutedUpTo.Store(listener.opened.Load())
			require.NoError(t, send(t.Context(), client, http.MethodGet, server.URL))
		})
	}
}
