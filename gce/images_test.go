package gce_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/resilient"
	"github.com/steady-sdk/steady/sim"
)

func (w world) canonical(t *testing.T, ref string) string {
	t.Helper()
	link, err := w.Images.Canonical(t.Context(), project, ref)
	require.NoError(t, err)
	return link
}

func TestFailedLookUpsAreNotCached(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		_, err := w.Images.Canonical(t.Context(), project, "fresh")
		require.ErrorIs(t, err, resilient.ErrNotFound)
		w.sim.GCE.AddImage(sim.GCEImage{Project: project, Name: "fresh"})

		w.sim.Inject(sim.Fault{Kind: sim.ErrorBefore, Status: http.StatusForbidden, Times: 1})
		_, err = w.Images.Canonical(t.Context(), project, "fresh")
		requireFailure(t, "forbidden", err)
		assert.Equal(t, "projects/demo/global/images/fresh", w.canonical(t, "fresh"))
	})
}

func TestCachedLookUpsEnd(t *testing.T) {
	for _, end := range []func(world){func(w world) { w.Images.Forget() }, func(world) { time.Sleep(10 * time.Minute) }} {
		inWorld(t, sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, w world) {
			w.canonical(t, "web")
			w.sim.GCE.AddImage(sim.GCEImage{Project: project, Name: "web"})
			assert.Equal(t, "projects/demo/global/images/family/web", w.canonical(t, "web"))
			end(w)
			assert.Equal(t, "projects/demo/global/images/web", w.canonical(t, "web"))
		})
	}
}

func TestOneCallerGivingUpFailsNoOther(t *testing.T) {
	inWorld(t, sim.Options{Latency: time.Minute / 2}, func(t *testing.T, w world) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() {
			_, err := w.Images.Canonical(ctx, project, "web-v1")
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}()
		synctest.Wait()
		assert.Equal(t, "projects/demo/global/images/web-v1", w.canonical(t, "web-v1"))
	})
}

func TestOtherSpellingsOfAProject(t *testing.T) {
	inWorld(t, sim.Options{}, func(t *testing.T, w world) {
		w.sim.GCE.SetProjectNumber(project, "123456789012")
		w.sim.GCE.AddImage(sim.GCEImage{Project: "cos-cloud", Name: "cos-109", Family: "cos-stable"})
		w = connect(t, w.sim, gce.WithPublicProjects(map[string]string{"cos-": "cos-cloud"}))
		for a, b := range map[string]string{
			"123456789012/web": "family/web",
			"cos-stable":       "projects/cos-cloud/global/images/family/cos-stable",
			w.sim.GCE.URL() + "/projects/demo/global/images/web-v1": "web-v1",
		} {
			same, err := w.Images.Equivalent(t.Context(), project, a, b)
			require.NoError(t, err)
			assert.True(t, same, a)
		}
	})
}

// scripted returns a client whose server gives these replies in turn, and then the last one for ever.
func scripted(t *testing.T, status int, bodies ...string) *gce.Client {
	c, err := gce.NewClientWithOptions("http://gce.invalid", &http.Client{Transport: transportFunc(func(*http.Request) (*http.Response, error) {
		resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(bodies[0]))}
		if len(bodies) > 1 {
			resp.StatusCode, bodies = status, bodies[1:]
		}
		return resp, nil
	})})
	require.NoError(t, err)
	return c
}

func TestRateLimitSentAs403IsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := scripted(t, http.StatusForbidden, `{"error":{"errors":[{"reason":"rateLimitExceeded"}]}}`, `{"name":"web"}`)
		_, err := c.Images.Canonical(t.Context(), project, "web")
		require.NoError(t, err)
	})
}

func TestUnusableRepliesAreErrors(t *testing.T) {
	for _, body := range []string{``, `{}`, `[]`, `null`, `<html>`, `{"name":7}`, `{"name":"edge","bgpPeers":{},"family":1}`} {
		synctest.Test(t, func(t *testing.T) {
			c := scripted(t, http.StatusOK, body)
			_, err := c.Images.Canonical(t.Context(), project, "web")
			require.ErrorIs(t, err, resilient.ErrBadReply, body)
			_, err = c.Peers.Create(t.Context(), edge, peer("a", 1))
			require.ErrorIs(t, err, resilient.ErrBadReply, body)
			require.NotErrorIs(t, err, resilient.ErrOutcomeUnknown, "nothing may be written from %s", body)
		})
	}
}

func TestOptions(t *testing.T) {
	s := sim.New(sim.Options{})
	s.GCE.SeedExamples()
	connect(t, s, gce.WithUserAgent("tool/1"), gce.WithCacheBuster("")).canonical(t, "web-v1")
	assert.Regexp(t, `^steady/\S+ tool/1$`, s.Requests()[0].UserAgent)
	assert.Empty(t, s.Requests()[0].Query)

	for _, opt := range []gce.Option{
		gce.WithOperationTimeout(0), gce.WithImageCacheTTL(-1), gce.WithPublicProjects(map[string]string{"a": "../b"}),
		gce.WithPolling(resilient.PollPolicy{Interval: -1}), gce.WithUserAgent("a\nb"),
	} {
		_, err := gce.NewClientWithOptions(s.GCE.URL(), nil, opt)
		require.ErrorIs(t, err, resilient.ErrInvalid)
	}
}
