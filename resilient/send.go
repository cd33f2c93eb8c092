package resilient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"
)

const (
	// maxStreamRefusals is how often one attempt opens another HTTP/2 stream after the server refused one.
	maxStreamRefusals = 3
	// maxPreallocation bounds the buffer that is made on the strength of a Content-Length.
	maxPreallocation = 4 << 20
)

// send sends one attempt and reads the whole reply. After an error, mayHaveArrived
// is false only if the server provably did not act on the request.
func (x *exchange) send(req *http.Request) (resp *http.Response, reply []byte, mayHaveArrived bool, err error) {
	for range maxStreamRefusals {
		resp, reply, mayHaveArrived, err = x.sendOnce(req)
		if !isRefusedStream(err) {
			return resp, reply, mayHaveArrived, err
		}
	}
	return nil, nil, false, err
}

func (x *exchange) sendOnce(original *http.Request) (resp *http.Response, reply []byte, mayHaveArrived bool, err error) {
	t := x.transport
	parent := original.Context()
	ctx, cancel := context.WithTimeout(parent, t.policy.AttemptTimeout)
	defer cancel()
	start := time.Now()
	watch := &connectionWatch{}
	if !isRead(original.Method) {
		watch.stopResend = cancel
	}
	req := x.attemptRequest(httptrace.WithClientTrace(ctx, watch.trace()), original)

	resp, err = t.base.RoundTrip(req)
	answered := err == nil
	if answered {
		// Base may have added credentials, which an error must mask too.
		sentHeader := cmp.Or(resp.Request, req).Header
		resp.Request = x.request.WithContext(context.WithValue(parent, exchangeKey{}, x))
		resp.Request.Header = sentHeader
		reply, err = readReply(resp, t.policy.MaxBodyBytes)
	}
	if err == nil {
		return resp, reply, true, checkRedirect(resp)
	}

	mayHaveArrived = answered || watch.mayHaveSent(err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case badCertificate:
		err = Permanent(err)
	case parent.Err() != nil:
	case errors.Is(ctx.Err(), context.Canceled):
		err = errStreamReset
	case ctx.Err() != nil:
		// It is not DeadlineExceeded, which callers take to mean that their own time is up.
		err = timeoutError(t.policy.AttemptTimeout)
		if !answered && x.host.health.silentSince(start) {
			watch.closeConnection()
			t.CloseIdleConnections()
		}
	}
	return nil, nil, mayHaveArrived, redact(err, x.request.Header)
}

// attemptRequest returns the request for one attempt. It has no GetBody, because
// net/http would use that to resend a write after an HTTP/2 protocol error.
func (x *exchange) attemptRequest(ctx context.Context, original *http.Request) *http.Request {
	var req *http.Request
	if x.bustCaches {
		req = original.Clone(ctx)
		x.transport.CacheBuster(req)
	} else {
		req = original.WithContext(ctx)
	}
	req.Body, req.GetBody, req.ContentLength = nil, nil, int64(len(x.body))
	if len(x.body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(x.body))
	}
	return req
}

// connectionWatch follows which connection net/http gives to one attempt.
type connectionWatch struct {
	// stopResend cancels a write that net/http is about to send a second time,
	// which it does over HTTP/2 if the write has no body. It is nil for a read.
	stopResend func()

	mu           sync.Mutex
	asked        bool
	connection   net.Conn
	wroteHeaders bool
}

func (w *connectionWatch) trace() *httptrace.ClientTrace {
	trace := &httptrace.ClientTrace{GotConn: w.gotConnection}
	if w.stopResend != nil {
		trace.GetConn = func(string) { w.set(&w.asked) }
		trace.WroteHeaders = func() { w.set(&w.wroteHeaders) }
	}
	return trace
}

func (w *connectionWatch) set(flag *bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*flag = true
}

func (w *connectionWatch) gotConnection(info httptrace.GotConnInfo) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.wroteHeaders {
		w.stopResend()
	}
	w.connection = info.Conn
}

// mayHaveSent reports whether the request can have left. A Base that is not
// net/http's reports no connections, so only its error can tell.
func (w *connectionWatch) mayHaveSent(err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.connection != nil {
		return true
	}
	return !w.asked && !neverConnected(err)
}

// closeConnection closes a connection that has gone silent. HTTP/2 would otherwise go on using it.
func (w *connectionWatch) closeConnection() {
	w.mu.Lock()
	connection := w.connection
	w.mu.Unlock()
	if secure, ok := connection.(*tls.Conn); ok {
		connection = secure.NetConn() // Closing the TLS layer would wait for the peer.
	}
	if connection != nil {
		_ = connection.Close()
	}
}

// isRefusedStream reports whether an HTTP/2 server has said that it did not process
// the request. net/http tells of this only in the text of its error.
func isRefusedStream(err error) bool {
	if err == nil || !strings.HasPrefix(err.Error(), "http2: Transport: cannot retry err") {
		return false
	}
	return strings.Contains(err.Error(), "REFUSED_STREAM") || strings.Contains(err.Error(), "graceful shutdown GOAWAY")
}

func neverConnected(err error) bool {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return true
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// readReply reads and closes the body. An error's body may be cut, since its status
// says enough. That is not so for a 404, whose body tells the API's from a gateway's.
func readReply(resp *http.Response, limit int64) ([]byte, error) {
	if resp.Body == nil {
		return nil, nil
	}
	defer func() { _ = resp.Body.Close() }()
	isError := resp.StatusCode >= http.StatusBadRequest
	if isError {
		limit = min(limit, maxErrorBody)
	}
	expected := min(max(resp.ContentLength, 0), limit, maxPreallocation)
	buf := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	n, err := buf.ReadFrom(io.LimitReader(resp.Body, limit+1))
	switch {
	case isError && (err == nil || resp.StatusCode != http.StatusNotFound):
		return buf.Bytes(), nil
	case err != nil:
		return nil, fmt.Errorf("reading the body of a %d reply: %w", resp.StatusCode, err)
	case n > limit:
		return nil, Permanent(fmt.Errorf("%w: body is larger than the limit of %d bytes", ErrBadReply, limit))
	}
	return buf.Bytes(), nil
}

// checkRedirect refuses the redirects on which http.Client would take a
// credential header to another host, or report a write as done after a GET.
func checkRedirect(resp *http.Response) error {
	if resp.StatusCode/100 != 3 || resp.Header.Get("Location") == "" {
		return nil
	}
	from := resp.Request.URL
	to, err := resp.Location()
	var why string
	switch {
	case err != nil:
		why = "to a malformed location"
	case to.Scheme != from.Scheme || !strings.EqualFold(to.Host, from.Host):
		why = "to another origin, " + printable(to.Scheme+"://"+to.Host, credentialsOf(resp.Request.Header))
	case !isRead(resp.Request.Method) && resp.StatusCode <= http.StatusFound:
		why = "that would turn a write into a GET"
	default:
		return nil
	}
	return Permanent(fmt.Errorf("%w: refused a %d redirect %s", ErrBadReply, resp.StatusCode, why))
}

var errStreamReset = errors.New("the connection or its stream was reset before a reply came")

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("no complete reply within the attempt timeout of %s", time.Duration(e))
}
func (timeoutError) Timeout() bool { return true }
