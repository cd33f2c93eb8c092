// Package readback holds the reads that the gce and f5xc workflows share: past
// a cache, until they agree, and until a write shows.
package readback

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// DefaultBuster is the query parameter that gives each read its own cache key.
const DefaultBuster = "nocache"

// Config describes a back end and how to wait for it.
type Config struct {
	rest.Config
	Poll   resilient.PollPolicy
	Buster string // "" sends none
}

// Client is a [rest.Client] that knows how to wait.
type Client struct {
	*rest.Client
	Poll   resilient.PollPolicy // with its defaults filled in
	buster string
}

// New checks cfg and makes no request.
func New(cfg Config) (*Client, error) {
	if err := cfg.Poll.Validate(); err != nil {
		return nil, err
	}
	api, err := rest.New(cfg.Config)
	if err != nil {
		return nil, err
	}
	return &Client{Client: api, Poll: cfg.Poll.WithDefaults(), buster: cfg.Buster}, nil
}

// Reader returns a function that GETs path, under a new cache key each time.
func Reader[T any](c *Client, path []string) func(context.Context) (*T, error) {
	return func(ctx context.Context) (*T, error) {
		req := rest.Request{Method: http.MethodGet, Path: path, Header: http.Header{"Cache-Control": {"no-cache"}}}
		if c.buster != "" {
			req.Query = url.Values{c.buster: {rand.Text()}}
		}
		v, _, err := rest.Do[T](ctx, c.Client, req)
		return v, err
	}
}

// InDoubt reports whether a failed write may have taken effect and the server
// has not since refused the same request for good.
func InDoubt(err error) bool {
	return errors.Is(err, resilient.ErrOutcomeUnknown) && !resilient.IsPermanent(err)
}

// Confirm reads until done holds, after a write that returned writeErr. A write
// in doubt counts as a success if its effect shows; any other failure is
// returned at once. done can settle the doubt the other way with an error that
// matches [resilient.ErrConflict]. wanted names the effect, for the error.
func Confirm[T any](ctx context.Context, c *Client, writeErr error, wanted string, read func(context.Context) (T, error), done func(T) (bool, error)) (T, error) {
	var zero T
	if writeErr != nil && !InDoubt(writeErr) {
		return zero, writeErr
	}
	var verdict error
	answering := writeErr == nil
	v, err := resilient.Poll(ctx, c.Poll, func(ctx context.Context) (T, error) {
		if !answering {
			ctx = resilient.FollowUp(ctx) // an outage must not turn each failed write into a poll
		}
		v, err := read(ctx)
		answering = answering || err == nil || errors.Is(err, resilient.ErrNotFound)
		return v, err
	}, func(v T, err error) (shown bool, _ error) {
		switch {
		case err == nil:
			shown, verdict = done(v)
			return shown, verdict
		case resilient.IsPermanent(err):
			return false, err
		default:
			return false, nil
		}
	})
	if err == nil {
		return v, nil
	}
	if errors.Is(verdict, resilient.ErrConflict) {
		return zero, verdict
	}
	err = rest.Wanted(err, wanted, "")
	if doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](writeErr); ok {
		doubt.Search = err
		return zero, rest.Incidental(doubt)
	}
	return zero, err
}

// ConfirmGone is [Confirm] for a delete. A 404 from the delete itself is no failure.
func ConfirmGone(ctx context.Context, c *Client, deleteErr error, path []string) error {
	if errors.Is(deleteErr, resilient.ErrNotFound) {
		deleteErr = nil
	}
	read := Reader[struct{}](c, path)
	gone := func(ctx context.Context) (bool, error) {
		_, err := read(ctx)
		if errors.Is(err, resilient.ErrNotFound) {
			return true, nil
		}
		return false, err
	}
	_, err := Confirm(ctx, c, deleteErr, "the object to be gone", gone, func(gone bool) (bool, error) { return gone, nil })
	return err
}

// Retry calls attempt, paced by p, for as long as again holds for its error.
// When time runs out, that error is inside a [resilient.NotConvergedError].
func Retry[T any](ctx context.Context, p resilient.PollPolicy, attempt func(context.Context) (T, error), again func(error) bool) (T, error) {
	var (
		last  T
		final error
	)
	p.Confirmations = 1
	_, err := resilient.Poll(ctx, p, func(ctx context.Context) (_ struct{}, err error) {
		if last, err = attempt(ctx); err != nil && !again(err) {
			final = err
		}
		return struct{}{}, err
	}, func(_ struct{}, err error) (bool, error) { return err == nil, final })
	// Poll drops the error of an attempt that the context cut short, and with it any doubt about a write.
	return last, cmp.Or(final, err)
}
