package ionos

import (
	"context"
	"errors"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// deepPageSize is the first page size of a listing that holds nested objects.
const deepPageSize = 100

// ListDeep returns all the items of a collection, with depth levels of nested objects.
// Their size cannot be foreseen, so it asks for smaller pages if a reply is too large.
func ListDeep[T Item](ctx context.Context, c *Client, path Path, depth int) ([]T, error) {
	for limit := deepPageSize; ; limit /= 10 {
		items, err := rest.Collect(All[T](ctx, c, Listing{Path: path, Query: Depth(depth), Limit: limit}))
		mayBeTooLarge := errors.Is(err, resilient.ErrBadReply) && resilient.IsPermanent(err)
		if !mayBeTooLarge || limit == 1 {
			return items, err
		}
	}
}

// ReadCurrent calls read until whyStale returns "", which usually takes one
// call. It is for reads that are too large to repeat without a reason.
func ReadCurrent(ctx context.Context, c *Client, read func(context.Context) error, whyStale func(context.Context) (string, error)) error {
	var reason string
	attempt := func(ctx context.Context) (string, error) {
		err := read(ctx)
		if err != nil {
			return "", err
		}
		reason, err = whyStale(ctx)
		return reason, resilient.HideNotFound(err)
	}
	_, err := resilient.ReadConsistent(ctx, c.SingleRead(), attempt, nil)
	if err != nil || reason == "" {
		return err
	}
	_, err = resilient.ReadUntil(ctx, c.SingleRead(), attempt, func(reason string) bool { return reason == "" })
	return resilient.HideNotFound(rest.DescribeTimeout(err, "an up-to-date listing", reason))
}
