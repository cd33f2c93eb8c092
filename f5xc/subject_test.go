package f5xc_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/f5xc"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// gateway stands between a client and the simulator.
type gateway func(*http.Request) (*http.Response, error)

func (g gateway) RoundTrip(req *http.Request) (*http.Response, error) {
	return g(req.Clone(req.Context()))
}

func (g gateway) client(t *testing.T, s *sim.Server) *f5xc.Client {
	c, err := f5xc.NewClient(s.F5XC.URL(), &http.Client{Transport: g}, f5xc.WithAPIToken(s.Token()))
	require.NoError(t, err)
	return c
}

func TestReplyAboutAnotherObjectIsRefused(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, c *f5xc.Client) {
		apply(t, c.OriginPools, pool(t, 80))
		wrongKey := gateway(func(req *http.Request) (*http.Response, error) {
			req.URL.Path = strings.NewReplacer("/staging/", "/shop/", "pools/api", "pools/web").Replace(req.URL.Path)
			return s.Client().Transport.RoundTrip(req)
		})
		for namespace, name := range map[string]string{"shop": "api", "staging": "web"} {
			_, err := wrongKey.client(t, s).OriginPools.Get(t.Context(), namespace, name)
			assert.ErrorIs(t, err, resilient.ErrBadReply, namespace)
		}
	})
}

func TestGatewaysConflictIsNotATakenName(t *testing.T) {
	simulate(t, sim.Options{}, func(t *testing.T, s *sim.Server, _ *f5xc.Client) {
		refusing := gateway(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusConflict, Body: io.NopCloser(strings.NewReader("already exists"))}, nil
		})
		_, err := refusing.client(t, s).OriginPools.Create(t.Context(), pool(t, 80))
		require.ErrorContains(t, err, "409")
		assert.NotErrorIs(t, err, f5xc.ErrExists)
	})
}
