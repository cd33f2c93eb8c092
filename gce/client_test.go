package gce_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// behind returns a client whose requests reach the simulator only if gateway returns nil.
func (w world) behind(t *testing.T, gateway func(*http.Request) *http.Response) *gce.Client {
	t.Helper()
	next := w.sim.GCE.Client().Transport
	c, err := gce.NewClient(w.sim.GCE.URL(), &http.Client{Transport: transportFunc(func(req *http.Request) (*http.Response, error) {
		if resp := gateway(req); resp != nil {
			resp.Request = req
			return resp, nil
		}
		return next.RoundTrip(req)
	})})
	require.NoError(t, err)
	return c
}

func errorReply(status int, reason, message string) *http.Response {
	w := httptest.NewRecorder()
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"error": {"code": %d, "message": %q, "errors": [{"reason": %q, "message": %[2]q}]}}`, status, message, reason)
	return w.Result()
}

func TestQuotaIsWaitedOut(t *testing.T) {
	for name, c := range map[string]struct {
		method, message string
		lasts           time.Duration
	}{
		"a read, for a minute":      {http.MethodGet, "Quota exceeded for limit 'Queries per minute'", time.Minute},
		"a write, for a minute":     {http.MethodPost, "Quota exceeded for limit 'Queries per minute'", time.Minute},
		"a write, for much of that": {http.MethodPost, "Too many concurrent operations", 15 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, sim.Options{}, func(t *testing.T, w world) {
				start := time.Now()
				client := w.behind(t, func(req *http.Request) *http.Response {
					if req.Method != c.method || time.Since(start) >= c.lasts {
						return nil
					}
					return errorReply(http.StatusForbidden, "rateLimitExceeded", c.message)
				})
				_, err := client.Templates.Create(t.Context(), project, template("web", "debian-12"))
				require.NoError(t, err)
			})
		})
	}
}

func TestGatewaysNotFoundIsNoDeletion(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		c := w.behind(t, func(*http.Request) *http.Response { return errorReply(http.StatusNotFound, "noRoute", "no route") })
		_, getErr := c.Templates.Get(t.Context(), project, "web")
		for _, err := range []error{getErr, c.Templates.Delete(t.Context(), project, "web"), c.Peers.Delete(t.Context(), edge, "a")} {
			require.Error(t, err)
			assert.NotErrorIs(t, err, resilient.ErrNotFound)
		}
	})
}

func TestRefusedTokenIsRenewed(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		renew := func(context.Context) (string, error) { return w.sim.Token(), nil }
		c, err := gce.NewClientWithOptions(w.sim.GCE.URL(), w.sim.Client(), gce.WithToken("expired"), gce.WithTokenSource(renew))
		require.NoError(t, err)
		defer c.Close()
		router, err := c.Routers.Get(t.Context(), edge)
		require.NoError(t, err)
		assert.Equal(t, edge.Name, router.Name)
	})
}

func TestFedoraCoreOSIsFound(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.GCE.AddImage(sim.GCEImage{Project: "fedora-coreos-cloud", Name: "fedora-coreos-40", Family: "fedora-coreos-stable"})
		link, err := w.Images.Canonical(t.Context(), project, "fedora-coreos-stable")
		require.NoError(t, err)
		assert.Equal(t, "projects/fedora-coreos-cloud/global/images/family/fedora-coreos-stable", link)
	})
}
