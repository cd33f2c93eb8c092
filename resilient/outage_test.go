package resilient_test

import (
	"context"
	"net"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/resilient"
)

func TestRefusedConnections(t *testing.T) {
	refused := failing(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED})
	read := func(t *testing.T, api *script) error {
		get := func(ctx context.Context) (bool, error) { return true, api.do(ctx, http.MethodGet) }
		_, err := resilient.ReadConsistent(t.Context(), resilient.PollPolicy{}, get, nil)
		return err
	}
	bubble(t, "a host that has never answered gets MaxAttempts", func(t *testing.T) {
		for _, attempts := range []int{1, 5, 20} {
			api := play(resilient.RetryPolicy{MaxAttempts: attempts, MaxWait: time.Second}, refused)
			require.ErrorIs(t, read(t, api), syscall.ECONNREFUSED)
			assert.Len(t, api.asked, attempts)
		}
	})
	bubble(t, "a host that has answered is waited for", func(t *testing.T) {
		up := []answer{status(http.StatusOK)}
		api := play(resilient.RetryPolicy{}, slices.Concat(up, slices.Repeat([]answer{refused}, 30), up)...)
		require.NoError(t, api.do(t.Context(), http.MethodGet))
		assert.NoError(t, read(t, api))
	})
}
