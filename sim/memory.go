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

// Client returns an HTTP client that hands every request to the simulator in
// memory, whatever its host. It opens no socket and starts no goroutine, so it
// works with the fake clock of testing/synctest.
func (s *Server) Client() *http.Client { return &http.Client{Transport: memoryTransport{s}} }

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
	w := &memoryWriter{header: http.Header{}}
	aborted := t.serve(w, incoming)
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

func (t memoryTransport) serve(w http.ResponseWriter, r *http.Request) (aborted bool) {
	defer func() {
		if v := recover(); v != nil {
			if err, ok := v.(error); !ok || !errors.Is(err, http.ErrAbortHandler) {
				panic(v)
			}
			aborted = true
		}
	}()
	t.handler.ServeHTTP(w, r)
	return false
}

type memoryWriter struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (w *memoryWriter) Header() http.Header    { return w.header }
func (w *memoryWriter) WriteHeader(status int) { w.status = cmp.Or(w.status, status) }

func (w *memoryWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(p)
}
