package lifecycle

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

// The suite in package notes covers a well-behaved SDK. These are the others.

type thing struct{ ID string }

// oddSDK returns the same answer to every create and read, and finds nothing.
func oddSDK(object *thing, err error) Operation[any, *thing] {
	return Operation[any, *thing]{Requests: Requests[any, *thing]{
		Create: func(context.Context, any, *thing, string) (*thing, error) { return object, err },
		Find:   func(context.Context, any, string) ([]*thing, error) { return []*thing{nil}, nil },
		Read:   func(context.Context, any, string) (*thing, error) { return object, err },
		ID:     func(object *thing) string { return object.ID },
	}}
}

func TestObjectBesideAnErrorIsKept(t *testing.T) {
	failed := errors.New("its job failed")
	created, err := oddSDK(&thing{ID: "7"}, resilient.Rejected(failed)).Create(t.Context(), Plan[*thing]{})
	require.ErrorIs(t, err, failed)
	require.Equal(t, "7", created.ID)
}

func TestCreateThatReturnsNoIDIsInDoubt(t *testing.T) {
	for _, object := range []*thing{nil, {}} {
		synctest.Test(t, func(t *testing.T) {
			created, err := oddSDK(object, nil).Create(t.Context(), Plan[*thing]{})
			require.ErrorIs(t, err, resilient.ErrOutcomeUnknown)
			require.Empty(t, created.ID)
			require.Contains(t, created.Key, "@doubt-")
		})
	}
}

func TestReadOfAnotherObjectIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := oddSDK(&thing{ID: "8"}, nil).Read(t.Context(), "7")
		require.ErrorIs(t, err, resilient.ErrBadReply)
	})
}
