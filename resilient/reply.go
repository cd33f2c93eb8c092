package resilient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"
)

const (
	// maxPreallocation bounds the buffer that is made on the strength of a Content-Length.
	maxPreallocation = 4 << 20
	// streamAfter is how long a reply of unknown length may go on before it counts as a stream.
	streamAfter = 2 * time.Second
	chunkSize   = 32 << 10
)

// reply is the body of a response, as far as it has been read.
type reply struct {
	start []byte
	// rest is what follows start in a stream. It is nil if start is the whole body.
	rest io.ReadCloser
}

// readReply reads the body whole, so that a cut one can be retried, unless it is a stream.
func (x *exchange) readReply(resp *http.Response) (reply, error) {
	limit := x.transport.policy.MaxBodyBytes
	switch {
	case resp.Body == nil:
		return reply{}, nil
	case resp.StatusCode == http.StatusSwitchingProtocols:
		return reply{rest: resp.Body}, nil
	case resp.StatusCode >= http.StatusMultipleChoices:
	case x.isStream, x.mayStream && (resp.ContentLength > limit || isEventStream(resp)):
		return reply{rest: resp.Body}, nil
	case x.mayStream && resp.ContentLength < 0:
		return readUntilStream(resp, limit)
	}
	whole, err := x.readWhole(resp, limit)
	return reply{start: whole}, err
}

func isEventStream(resp *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")) // A malformed type names no stream.
	return mediaType == "text/event-stream"
}

// readWhole reads and closes the body.
func (x *exchange) readWhole(resp *http.Response, limit int64) ([]byte, error) {
	defer func() { _ = resp.Body.Close() }()
	isError := resp.StatusCode >= http.StatusBadRequest
	if isError {
		limit = min(limit, maxErrorBody)
	}
	expected := min(max(resp.ContentLength, 0), limit, maxPreallocation)
	buf := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	n, err := buf.ReadFrom(io.LimitReader(resp.Body, limit+1))
	switch {
	case isError && (err == nil || x.statusSaysEnough(resp)):
		return buf.Bytes(), nil
	case err != nil:
		return nil, cutReply(resp, err)
	case n > limit:
		return nil, Permanent(fmt.Errorf("%w: body is larger than the limit of %d bytes", ErrBadReply, limit))
	}
	return buf.Bytes(), nil
}

// statusSaysEnough reports whether an error reply can be used although its body is cut. The body of a 404
// tells the API's from a gateway's, and that of any refused read may say that the object is missing.
func (x *exchange) statusSaysEnough(resp *http.Response) bool {
	isRefusedRead := x.isRead() && usualOutcome(resp) == Final
	return resp.StatusCode != http.StatusNotFound && !isRefusedRead
}

func cutReply(resp *http.Response, err error) error {
	return fmt.Errorf("reading the body of a %d reply: %w", resp.StatusCode, err)
}

// readUntilStream reads a body of unknown length until it ends, or proves too long or too slow to be held back.
func readUntilStream(resp *http.Response, limit int64) (reply, error) {
	patience := time.NewTimer(streamAfter)
	defer patience.Stop()
	var start []byte
	buffer := make([]byte, chunkSize)
	for int64(len(start)) <= limit {
		next := readInBackground(resp.Body, buffer)
		select {
		case <-patience.C:
			return reply{start: start, rest: readCloser{io.MultiReader(next, resp.Body), resp.Body}}, nil
		case <-next.done:
		}
		start = append(start, next.data...)
		if next.err == nil {
			continue
		}
		_ = resp.Body.Close()
		if next.err != io.EOF { //nolint:errorlint // A Reader returns io.EOF itself.
			return reply{}, cutReply(resp, next.err)
		}
		return reply{start: start}, nil
	}
	return reply{start: start, rest: resp.Body}, nil
}

// pendingRead is one Read that may still be under way. It is a Reader of its own result.
type pendingRead struct {
	done chan struct{}
	data []byte
	err  error
}

func readInBackground(r io.Reader, buffer []byte) *pendingRead {
	p := &pendingRead{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		n, err := r.Read(buffer)
		p.data, p.err = buffer[:n], err
	}()
	return p
}

func (p *pendingRead) Read(into []byte) (int, error) {
	<-p.done
	n := copy(into, p.data)
	p.data = p.data[n:]
	switch {
	case len(p.data) > 0:
		return n, nil
	case p.err != nil:
		return n, p.err
	}
	return n, io.EOF
}

// body returns the reply as the caller reads it.
func (r reply) body() io.ReadCloser {
	switch {
	case r.rest == nil:
		return r.bufferedBody()
	case len(r.start) == 0:
		return r.rest // After a change of protocol it can be written to as well.
	}
	return readCloser{io.MultiReader(bytes.NewReader(r.start), r.rest), r.rest}
}

func (r reply) bufferedBody() io.ReadCloser { return &bufferedBody{*bytes.NewBuffer(r.start)} }

// bufferedBody offers Bytes, so that a decoder need not copy the body again.
type bufferedBody struct{ bytes.Buffer }

func (*bufferedBody) Close() error { return nil }

type readCloser struct {
	io.Reader
	io.Closer
}

// streamBody ends its attempt's context when it is closed.
type streamBody struct {
	io.ReadCloser
	endAttempt context.CancelCauseFunc
}

func (b streamBody) Close() error {
	defer b.endAttempt(nil)
	return b.ReadCloser.Close()
}
