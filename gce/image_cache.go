package gce

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/steady-sdk/steady/resilient"
)

// maxCachedImages is how many of the answers used last the cache holds.
const maxCachedImages = 10_000

// imageCache remembers answers, including "not found", but never a failure.
type imageCache struct {
	ttl     time.Duration
	flights singleflight.Group
	answers *lru.Cache[imageRef, imageAnswer]
}

func newImageCache(ttl time.Duration) *imageCache {
	answers, _ := lru.New[imageRef, imageAnswer](maxCachedImages) // It fails only for a size below one.
	return &imageCache{ttl: ttl, answers: answers}
}

type imageAnswer struct {
	image   Image
	err     error
	expires time.Time
	// abandoned means that the caller who made the request gave up on it, which
	// says nothing to the others who were waiting.
	abandoned bool
}

func (c *imageCache) get(ctx context.Context, ref imageRef, fetch func(context.Context) (*Image, error)) (Image, error) {
	for ctx.Err() == nil {
		flight := c.flights.DoChan(ref.String(), func() (any, error) { return c.answer(ctx, ref, fetch), nil })
		select {
		case result := <-flight:
			if answer, _ := result.Val.(imageAnswer); !answer.abandoned {
				return answer.image, answer.err
			}
		case <-ctx.Done():
		}
	}
	return Image{}, ctx.Err()
}

func (c *imageCache) answer(ctx context.Context, ref imageRef, fetch func(context.Context) (*Image, error)) imageAnswer {
	known, _ := c.answers.Get(ref)
	if time.Now().Before(known.expires) {
		return known
	}

	image, err := fetch(ctx)
	if err != nil && !errors.Is(err, resilient.ErrNotFound) {
		return imageAnswer{err: err, abandoned: ctx.Err() != nil}
	}
	answer := imageAnswer{err: err, expires: time.Now().Add(c.ttl)}
	if err == nil {
		answer.image = *image
	}
	c.answers.Add(ref, answer)
	return answer
}

func (c *imageCache) forget(refs []imageRef) {
	for _, ref := range refs {
		c.answers.Remove(ref)
	}
}
