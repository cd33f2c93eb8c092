package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/sendmode"
	"github.com/steady-sdk/steady/resilient"
)

// Request is one call. Mark its context with [resilient.Idempotent] if a POST or PATCH may be resent.
type Request struct {
	Method string
	Path   []string // segments below the base URL, unescaped; each must pass [CheckID]
	Query  url.Values
	Header http.Header
	Body   any // It is encoded as JSON, unless it is nil.
	// Fresh takes a read past caches, with a Cache-Control header and the client's cache buster.
	Fresh bool
}

// Response is what a caller may want of a reply besides its body.
type Response struct {
	StatusCode int
	Header     http.Header
	RequestID  string
	// InDoubt is set if an attempt of this write failed and may still land, even though a later one succeeded.
	InDoubt bool
}

// Checker is a reply type that can tell when it lacks something essential, such as its id.
type Checker interface{ CheckReply() error }

// Do sends req and decodes the reply into a new T. If *T is a [Checker], the
// reply must pass it too. A 2xx reply to a write that cannot be used leaves
// the outcome unknown. The Response is nil only if there was no reply.
func Do[T any](ctx context.Context, c *Client, req Request) (*T, *Response, error) {
	return DoChecked(ctx, c, req, func(v *T) error {
		if checker, ok := any(v).(Checker); ok {
			return checker.CheckReply()
		}
		return nil
	})
}

// DoChecked is [Do] with the check given as a function, which may also complete the value.
func DoChecked[T any](ctx context.Context, c *Client, req Request, check func(*T) error) (*T, *Response, error) {
	sentAt := time.Now()
	body, resp, err := c.Send(ctx, req)
	if err != nil {
		return nil, resp, err
	}
	v := new(T)
	err = Decode(body, v)
	if err == nil {
		err = check(v)
	}
	if err == nil {
		return v, resp, nil
	}
	path, _ := joinPath(req.Path)
	isPermanent := resilient.IsPermanent(err)
	err = fmt.Errorf("%s %s%s: %w (status %d): %s", req.Method, c.prefix, path, resilient.ErrBadReply, resp.StatusCode, Printable(err.Error()))
	if isPermanent && req.Method == http.MethodGet {
		err = resilient.Permanent(err)
	}
	if req.Method != http.MethodGet {
		err = &resilient.OutcomeUnknownError{SentAt: sentAt, Err: err}
	}
	return nil, resp, err
}

// Send sends req and returns the body of a 2xx reply.
func (c *Client) Send(ctx context.Context, req Request) ([]byte, *Response, error) {
	path, err := joinPath(req.Path)
	if err != nil {
		return nil, nil, err
	}
	var payload []byte
	if req.Body != nil {
		payload, err = json.Marshal(req.Body)
		if err != nil {
			return nil, nil, Invalid("request", "it cannot be encoded: %v", err)
		}
	}
	target := c.prefix + path
	if len(req.Query) > 0 {
		target += "?" + req.Query.Encode()
	}
	header, token, err := c.header(ctx, req, nil)
	if err != nil {
		return nil, nil, err
	}
	sendCtx := sendmode.WithFreshness(ctx, req.Fresh)
	body, resp, err := c.exchange(sendCtx, req.Method, target, header, payload)
	if resp == nil || resp.StatusCode != http.StatusUnauthorized || errors.Is(err, resilient.ErrOutcomeUnknown) {
		return body, resp, err
	}
	renewed, _, renewErr := c.header(ctx, req, token)
	if renewErr != nil {
		return nil, resp, fmt.Errorf("%w; %w", err, renewErr)
	}
	if maps.EqualFunc(header, renewed, slices.Equal) {
		return nil, resp, err
	}
	return c.exchange(sendCtx, req.Method, target, renewed, payload)
}

// header returns the request's header and the token in it. After a 401, pass the token that was rejected.
func (c *Client) header(ctx context.Context, req Request, rejected *string) (h http.Header, token *string, err error) {
	agent := joinAgents(c.userAgent, contextAgent(ctx))
	if err := CheckHeaderValue("user agent", agent); err != nil {
		return nil, nil, err
	}
	h = http.Header{"Accept": {"application/json"}, "User-Agent": {agent}}
	if req.Body != nil {
		h.Set("Content-Type", "application/json")
	}
	if req.Fresh {
		h.Set("Cache-Control", "no-cache")
	}
	maps.Copy(h, c.extraHeader)
	maps.Copy(h, req.Header)
	if c.token == nil {
		return h, nil, nil
	}
	token, err = c.token.authorize(ctx, h, rejected)
	if err != nil {
		return nil, nil, resilient.Rejected(fmt.Errorf("getting credentials: %w", err))
	}
	return h, token, nil
}

func (c *Client) exchange(ctx context.Context, method, target string, header http.Header, payload []byte) ([]byte, *Response, error) {
	var reader io.Reader
	if payload != nil {
		reader = bytes.NewReader(payload)
	}
	req, err := http.NewRequestWithContext(ctx, method, target, reader)
	if err != nil {
		return nil, nil, Invalid("request", "%v", err)
	}
	req.Header = header
	if c.http.Jar != nil {
		req.Header = header.Clone() // the jar writes to it
	}

	resp, err := c.http.Do(req)
	if err != nil {
		return nil, nil, requestError(req, err)
	}
	defer func() { _ = resp.Body.Close() }()
	out := &Response{StatusCode: resp.StatusCode, Header: resp.Header, RequestID: resp.Header.Get("X-Request-Id"), InDoubt: resilient.InDoubt(resp)}
	if err := resilient.CheckResponse(resp); err != nil {
		return nil, out, err
	}
	if buffered, ok := resp.Body.(interface{ Bytes() []byte }); ok {
		return buffered.Bytes(), out, nil
	}
	body, err := io.ReadAll(resp.Body)
	return body, out, err
}

// requestError names the request without its query, which http.Client would quote.
func requestError(req *http.Request, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	name := func(err error) error {
		return fmt.Errorf("%s %s://%s%s: %w", req.Method, req.URL.Scheme, req.URL.Host, req.URL.EscapedPath(), err)
	}
	if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err); ok {
		doubt.Err = name(doubt.Err)
		return doubt
	}
	return name(err)
}
