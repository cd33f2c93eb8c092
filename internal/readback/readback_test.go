package readback

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func TestConfirmingAddsLittleLoadInAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := sim.New(sim.Options{})
		api.Inject(sim.Fault{Kind: sim.HTMLBefore})
		c, err := New(Config{Config: rest.Config{BaseURL: api.F5XC.URL(), HTTPClient: api.Client()}})
		require.NoError(t, err)
		for range 1000 {
			_, _, err := c.Send(t.Context(), rest.Request{Method: http.MethodDelete, Path: []string{"x"}})
			require.ErrorIs(t, ConfirmGone(t.Context(), c, err, []string{"x"}), resilient.ErrOutcomeUnknown)
		}
		assert.LessOrEqual(t, len(api.Requests()), 1500)
	})
}
