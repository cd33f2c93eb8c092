package sim

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"testing/iotest"
)

// memoryTransport hands requests to a handler without a socket.
type memoryTransport struct{ handler http.Handler }

func (t memoryTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer func() { _ = req.Body.Close() }()
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	incoming := req.Clone(req.Context())
	incoming.Host = cmp.Or(req.Host, req.URL.Host)
	incoming.RequestURI = req.URL.RequestURI()
	if incoming.Body == nil {
		incoming.Body = http.NoBody
	}
	w := &memoryWriter{header: http.Header{}}
	aborted := serveInMemory(t.handler, w, incoming)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	if aborted && w.status == 0 {
		return nil, io.EOF
	}
	var body io.Reader = &w.body
	if aborted {
		body = io.MultiReader(body, iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	status := cmp.Or(w.status, http.StatusOK)
	return &http.Response{
		Status: strconv.Itoa(status) + " " + http.StatusText(status), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: w.header, Body: io.NopCloser(body), ContentLength: int64(w.body.Len()), Request: req,
	}, nil
}

// serveInMemory runs the handler, and reports whether it dropped the connection.
func serveInMemory(h http.Handler, w http.ResponseWriter, r *http.Request) (aborted bool) {
	defer func() {
		v := recover()
		if v == nil {
			return
		}
		err, _ := v.(error)
		if !errors.Is(err, http.ErrAbortHandler) {
			panic(v)
		}
		aborted = true
	}()
	h.ServeHTTP(w, r)
	return false
}

var errReplyTooLarge = errors.New("the reply is too large")

// memoryWriter collects a reply.
type memoryWriter struct {
	header   http.Header
	status   int
	body     bytes.Buffer
	limit    int // The body may have this many bytes, or any number if it is 0.
	tooLarge bool
}

func (w *memoryWriter) Header() http.Header { return w.header }

func (w *memoryWriter) WriteHeader(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status = status
	}
}

func (w *memoryWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.limit > 0 && w.body.Len()+len(p) > w.limit {
		w.tooLarge = true
		return 0, errReplyTooLarge
	}
	return w.body.Write(p)
}
