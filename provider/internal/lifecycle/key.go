package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steady-sdk/steady/resilient"
)

// The attribute that holds the create key. After a create in doubt, the key ends with the time of the doubt.
const (
	KeyAttribute   = "create_key"
	KeyDescription = "The key by which the object is found if the reply to its creation is lost."
)

// IsGone reports whether err says that the object does not exist. It does not
// trust a wait that ran out, whose last 404 may not have lasted.
func IsGone(err error) bool {
	return errors.Is(err, resilient.ErrNotFound) && !errors.Is(err, resilient.ErrNotConverged)
}

// KeyInDoubt returns the key to store after a create whose outcome is unknown, or "" after any other error.
func KeyInDoubt(err error) string {
	doubt, ok := errors.AsType[*resilient.OutcomeUnknownError](err)
	if !ok {
		return ""
	}
	return doubt.Key
}

// KeyIsStored adds to the error of a create in doubt what happens next.
func KeyIsStored(err error) error {
	return fmt.Errorf("%w\n\nIts key is in the state: the next run looks for it", err)
}

// Stored is what the state knows of an object.
type Stored struct {
	// ID is empty if the create's outcome is unknown.
	ID, Key string
	// SettledAt, if it is set, is when every read shows the object's last write.
	SettledAt time.Time
	Poll      resilient.PollPolicy
	// Find returns the ids of the objects that carry a plain key.
	Find func(ctx context.Context, key string) ([]string, error)
}

// InDoubt reports whether the object must be looked for before a write, since it has no id or may not show yet.
func (s Stored) InDoubt() bool {
	return s.Key != "" && (s.ID == "" || time.Now().Before(s.doubtEnds()))
}

// doubtEnds returns the zero time if the create was never in doubt.
func (s Stored) doubtEnds() time.Time {
	_, failedAt := resilient.SplitKey(s.Key)
	if failedAt.IsZero() {
		return time.Time{}
	}
	return s.Poll.DoubtEnds(failedAt)
}

// Read calls read with the object's id, which it looks up by the key if the state has none.
// It believes that the object is gone only once its last write can no longer be hidden or late.
func Read[T any](ctx context.Context, s Stored, read func(ctx context.Context, id string) (T, error)) (T, error) {
	var none T
	until := s.doubtEnds()
	if s.SettledAt.After(until) {
		until = s.SettledAt
	}
	attempt := func() (T, error) {
		id, err := s.locate(ctx)
		if err != nil {
			return none, err
		}
		return read(ctx, id)
	}
	v, err := attempt()
	if !IsGone(err) || !time.Now().Before(until) {
		return v, err
	}
	defer resilient.Announce(ctx, resilient.Notice{For: resilient.ForReads, Until: until})()
	for IsGone(err) && time.Now().Before(until) {
		select {
		case <-time.After(min(s.Poll.WithDefaults().MaxInterval, time.Until(until))):
		case <-ctx.Done():
			return none, fmt.Errorf("waiting for %s: %w", resilient.ForReads, ctx.Err())
		}
		v, err = attempt()
	}
	return v, err
}

func (s Stored) locate(ctx context.Context) (string, error) {
	if s.ID != "" || s.Key == "" {
		return s.ID, nil
	}
	ids, err := resilient.FindByKey(ctx, s.Poll, s.Key, s.Find)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", resilient.ErrNotFound
	case len(ids) > 1:
		return "", &resilient.DuplicateError{Key: s.Key, IDs: ids}
	}
	return ids[0], nil
}
