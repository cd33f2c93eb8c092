package gce_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

const project = sim.GCEProject

var edge = gce.RouterRef{Project: project, Region: sim.GCERegion, Name: sim.GCERouter}

// world is a seeded simulator and a client of it.
type world struct {
	*gce.Client
	sim *sim.Server
}

// inWorld runs test on a fake clock, so that the default policies cost no time.
func inWorld(t *testing.T, opts sim.Options, test func(*testing.T, world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := sim.New(opts)
		s.GCE.SeedExamples()
		test(t, connect(t, s))
	})
}

func connect(t *testing.T, s *sim.Server, opts ...gce.Option) world {
	t.Helper()
	c, err := gce.NewClientWithOptions(s.GCE.URL(), s.GCE.Client(), opts...)
	require.NoError(t, err)
	return world{c, s}
}

func (w world) peers() map[string]map[string]any {
	return w.sim.GCE.Peers(edge.Project, edge.Region, edge.Name)
}

func tenPercent() sim.Fault { return sim.Fault{Kind: sim.Random, Rate: 0.1, Delay: 3 * time.Second} }

// requireFailure checks err against an error kind of the shared cases.
func requireFailure(t *testing.T, kind string, err error) {
	t.Helper()
	if status, ok := map[string]int{"forbidden": http.StatusForbidden, "unavailable": http.StatusServiceUnavailable}[kind]; ok {
		var api *resilient.APIError
		require.ErrorAs(t, err, &api)
		require.Equal(t, status, api.StatusCode)
		require.NotErrorIs(t, err, resilient.ErrNotFound)
		return
	}
	class, ok := map[string]error{
		"invalid": resilient.ErrInvalid, "not_found": resilient.ErrNotFound, "exists": gce.ErrExists, "managed": gce.ErrManaged,
	}[kind]
	require.True(t, ok, kind)
	require.ErrorIs(t, err, class)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
