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

// maxStreamRefusals is how often one attempt opens another HTTP/2 stream after the server refused one.
const maxStreamRefusals = 3

// send sends one attempt and reads its reply. After an error, mayHaveArrived
// is false only if the server provably did not act on the request.
func (x *exchange) send(req *http.Request) (resp *http.Response, body reply, mayHaveArrived bool, err error) {
	for range maxStreamRefusals {
		resp, body, mayHaveArrived, err = x.sendOnce(req)
		if !isRefusedStream(err) {
			return resp, body, mayHaveArrived, err
		}
		if x.isSpent() {
			break
		}
	}
	return nil, reply{}, false, err
}

func (x *exchange) sendOnce(original *http.Request) (resp *http.Response, body reply, mayHaveArrived bool, err error) {
	t := x.transport
	parent := original.Context()
	ctx, cancel := context.WithCancelCause(parent)
	defer func() {
		if body.rest == nil || resp.StatusCode == http.StatusSwitchingProtocols {
			cancel(nil)
		} else {
			body.rest = streamBody{ReadCloser: body.rest, endAttempt: cancel}
		}
	}()
	// It is not DeadlineExceeded, which callers take to mean that their own time is up.
	timedOut := timeoutError(t.policy.AttemptTimeout)
	if x.hasAttemptTimeout() {
		timer := time.AfterFunc(t.policy.AttemptTimeout, func() { cancel(timedOut) })
		defer timer.Stop()
	}
	start := time.Now()
	watch := &connectionWatch{}
	if !x.isRead() {
		watch.stopResend = func() { cancel(errStreamReset) }
	}
	req := x.attemptRequest(httptrace.WithClientTrace(ctx, watch.trace()), original)

	resp, err = t.base.RoundTrip(req)
	answered := err == nil
	if answered {
		// Base may have added credentials, which an error must mask too.
		sentHeader := cmp.Or(resp.Request, req).Header
		resp.Request = x.request.WithContext(context.WithValue(parent, exchangeKey{}, x))
		resp.Request.Header = sentHeader
		body, err = x.readReply(resp)
	}
	if err == nil {
		return resp, body, true, checkRedirect(resp)
	}

	mayHaveArrived = answered || watch.mayHaveSent(err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case badCertificate:
		err = Permanent(err)
	case parent.Err() == nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	if errors.Is(err, timedOut) && !answered && x.host.health.silentSince(start) {
		watch.closeConnection()
		t.CloseIdleConnections()
	}
	return nil, reply{}, mayHaveArrived, redact(err, x.request.Header)
}

// hasAttemptTimeout is false where only the caller's context limits an attempt.
func (x *exchange) hasAttemptTimeout() bool {
	_, hasDeadline := x.request.Context().Deadline()
	isLongPoll := x.mayPoll && hasDeadline
	return !x.isStream && !isLongPoll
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
	if x.upload != nil {
		req.Body, req.ContentLength = x.upload, x.request.ContentLength
		x.upload = nil
	}
	return req
}

// connectionWatch follows which connection net/http gives to one attempt.
type connectionWatch struct {
	// stopResend cancels a write that net/http is about to send a second time, which it does
	// if the write has no body and is a GET or goes over HTTP/2. It is nil for a read.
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
		if !isHTTP2(info.Conn) {
			_ = info.Conn.Close() // HTTP/1 writes the request before it looks at the context.
		}
	}
	w.connection = info.Conn
}

func isHTTP2(connection net.Conn) bool {
	secure, ok := connection.(*tls.Conn)
	return ok && secure.ConnectionState().NegotiatedProtocol == "h2"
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
	case !hasReadMethod(resp.Request) && resp.StatusCode <= http.StatusFound:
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
