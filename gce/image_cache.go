package gce

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/steady-sdk/steady/resilient"
)

// maxCachedImages is where the cache starts over, so that it cannot grow for ever.
const maxCachedImages = 10_000

// imageCache remembers answers, including "not found", but never a failure.
type imageCache struct {
	ttl     time.Duration
	flights singleflight.Group

	mu      sync.Mutex
	answers map[imageRef]imageAnswer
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
	c.mu.Lock()
	known := c.answers[ref]
	c.mu.Unlock()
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
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil || len(c.answers) >= maxCachedImages {
		c.answers = map[imageRef]imageAnswer{}
	}
	c.answers[ref] = answer
	return answer
}

func (c *imageCache) forget(matches func(imageRef) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.answers, func(ref imageRef, _ imageAnswer) bool { return matches(ref) })
}
