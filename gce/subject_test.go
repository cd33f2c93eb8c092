package gce_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

// through returns a client whose requests pass through f, which may call next to reach the simulator.
func (w world) through(t *testing.T, f func(req *http.Request, next transportFunc) (*http.Response, error)) *gce.Client {
	c, err := gce.NewClient(w.sim.GCE.URL(), &http.Client{Transport: transportFunc(func(req *http.Request) (*http.Response, error) {
		return f(req.Clone(req.Context()), w.sim.GCE.Client().Transport.RoundTrip)
	})})
	require.NoError(t, err)
	return c
}

// mixedUp returns a client behind a cache that answers for one path with the reply for another.
func (w world) mixedUp(t *testing.T, asked, answered string) *gce.Client {
	return w.through(t, func(req *http.Request, next transportFunc) (*http.Response, error) {
		req.URL.Path = strings.Replace(req.URL.Path, asked, answered, 1)
		return next(req)
	})
}

func TestReplyAboutAnotherResourceIsRefused(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.GCE.AddRouter(project, edge.Region, "other", nil)
		w.sim.GCE.AddRouter(project, "europe-west1", edge.Name, nil)
		w.sim.GCE.AddRouter("staging", edge.Region, edge.Name, nil)
		for asked, answered := range map[string]string{edge.Name: "other", edge.Region: "europe-west1", project: "staging"} {
			_, err := w.mixedUp(t, asked, answered).Routers.Get(t.Context(), edge)
			assert.ErrorIs(t, err, resilient.ErrBadReply, answered)
		}
		_, err := w.mixedUp(t, "debian-12", "debian-11").Images.Resolve(t.Context(), project, "projects/debian-cloud/global/images/family/debian-12")
		assert.ErrorIs(t, err, resilient.ErrBadReply)
	})
}

func TestGatewaysConflictIsNotATakenName(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		c := w.through(t, func(req *http.Request, next transportFunc) (*http.Response, error) {
			if req.Method == http.MethodGet {
				return next(req)
			}
			return &http.Response{StatusCode: http.StatusConflict, Body: io.NopCloser(strings.NewReader("already exists"))}, nil
		})
		_, err := c.Templates.Create(t.Context(), project, gce.InstanceTemplate{Name: "web", Properties: gce.InstanceProperties{
			MachineType: "e2-small", Disks: []gce.AttachedDisk{{Boot: true, InitializeParams: gce.InitializeParams{SourceImage: "debian-12"}}},
		}})
		require.ErrorContains(t, err, "409")
		assert.NotErrorIs(t, err, gce.ErrExists)
	})
}

func TestLookUpPollsPastAGatewaysNotFound(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.Inject(sim.Fault{Kind: sim.HTMLBefore, Status: http.StatusNotFound, Times: 1})
		image, err := w.Images.Resolve(t.Context(), project, "web-v1")
		require.NoError(t, err)
		assert.Equal(t, "projects/demo/global/images/web-v1", image.Link)
	})
}
