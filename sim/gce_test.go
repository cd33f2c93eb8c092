package sim_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

// wireStep is a raw request, and the status and part of the body that it must get.
type wireStep struct {
	request, body string
	status        int
	contains      string
}

func playWire(t *testing.T, s *sim.Server, base, authorization string, steps ...wireStep) {
	t.Helper()
	for _, step := range steps {
		method, path, _ := strings.Cut(step.request, " ")
		req, err := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(step.body))
		require.NoError(t, err)
		req.Header.Set("Authorization", authorization)
		resp, err := s.Client().Do(req)
		require.NoError(t, err)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, step.status, resp.StatusCode, "%s %s", step.request, step.body)
		assert.Contains(t, string(body), step.contains, "%s %s", step.request, step.body)
	}
}

func TestGCEEnforcesTheAPIsRules(t *testing.T) {
	s := sim.New(sim.Options{})
	s.GCE.SeedExamples()
	s.GCE.SetOperationTime(time.Hour)
	const (
		patch  = "PATCH /regions/us-east1/routers/edge"
		insert = "POST /global/instanceTemplates"
		once   = "?requestId=00000000-0000-4000-8000-000000000001"
	)
	base, auth := s.GCE.URL()+"/projects/demo", "Bearer "+s.Token()
	playWire(t, s, base, "", wireStep{"GET /global/images/web-v1", "", 401, "authError"})
	playWire(t, s, base, auth,
		wireStep{"GET /global/images/family/none", "", 404, "notFound"},
		wireStep{insert, `{"name":"t","properties":{"disks":[{"initializeParams":{"sourceImage":"demo/web"}}]}}`, 400, "malformed"},
		wireStep{insert, `{"name":"t","properties":{"disks":[{"initializeParams":{"sourceImage":"global/images/x"}}]}}`, 400, "cannot be found"},
		wireStep{patch, `{"bgpPeers":[7]}`, 400, "name is not valid"},
		wireStep{patch, `{"bgpPeers":[{"name":"a","peerAsn":1,"advertisedGroups":["ALL_SUBNETS"]}]}`, 400, "CUSTOM"},
		wireStep{patch + "?requestId=1", `{}`, 400, "UUID"},
		wireStep{patch + once, `{"bgpPeers":[{"name":"a","peerAsn":1}]}`, 200, "RUNNING"},
		wireStep{patch, `{}`, 400, "resourceNotReady"},
	)
	assert.Empty(t, s.GCE.Peers(sim.GCEProject, sim.GCERegion, sim.GCERouter), "the operation is still running")
	s.Advance(time.Hour)
	s.GCE.SetOperationTime(0)
	playWire(t, s, base, auth,
		wireStep{patch, `{"bgpPeers":[{"name":"b","peerAsn":1}]}`, 200, "DONE"},
		wireStep{patch + once, `{"bgpPeers":[{"name":"a","peerAsn":1}]}`, 200, "DONE"},
	)
	peers := s.GCE.Peers(sim.GCEProject, sim.GCERegion, sim.GCERouter)
	assert.Contains(t, peers, "b")
	assert.NotContains(t, peers, "a", "the list is replaced whole, and a repeated requestId is ignored")
}
