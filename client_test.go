package steady_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

const (
	twoPorts  = "c3.small.x86"
	fourPorts = "n3.xlarge.x86"

	layer3           = steady.NetworkTypeLayer3
	hybrid           = steady.NetworkTypeHybrid
	hybridBonded     = steady.NetworkTypeHybridBonded
	layer2Bonded     = steady.NetworkTypeLayer2Bonded
	layer2Individual = steady.NetworkTypeLayer2Individual
)

func TestBadIDMakesNoRequest(t *testing.T) {
	scenarios.Run(t, "", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		for _, id := range []string{"", ".", "..", "a/b", "../projects/p", "a?b", "a#b", "%2e%2e", `a\b`, "a\nb", " "} {
			for name, call := range scenarios.Calls(r.Ctx, r.Client, id) {
				assert.ErrorIs(t, call(), steady.ErrInvalid, "%s(%q)", name, id)
			}
		}
		assert.Empty(t, r.Requests())

		unconfigured, err := steady.NewClient()
		require.NoError(t, err)
		for name, call := range scenarios.Calls(r.Ctx, unconfigured, "id") {
			assert.ErrorContains(t, call(), "WithMetal", name)
		}
	})
}

func TestRawCalls(t *testing.T) {
	scenarios.Run(t, "a read is retried and goes past caches", sim.Options{Cache: &sim.Cache{}}, func(t *testing.T, r *scenarios.Rig) {
		path := "/virtual-networks/" + r.A
		r.Inject(sim.Fault{Kind: sim.HTMLBefore, Times: 2})
		var vlan struct{ Description string }
		for _, text := range []string{"one", "two"} {
			_, err := r.DoMetal(r.Ctx, "put", path, map[string]string{"description": text}, nil)
			require.NoError(t, err)
			resp, err := r.DoMetal(r.Ctx, http.MethodGet, path+"?include=assigned_to&q=a%26b", nil, &vlan)
			require.NoError(t, err)
			assert.Equal(t, http.StatusOK, resp.StatusCode)
			assert.Equal(t, text, vlan.Description)
		}
		assert.Equal(t, "a&b", r.Requests("GET")[0].Query.Get("q"))

		_, err := r.DoMetal(r.Ctx, http.MethodDelete, path, nil, &vlan)
		require.NoError(t, err, "a write's reply may be empty")
		_, err = r.DoMetal(r.Ctx, http.MethodGet, path, nil, &vlan)
		assert.ErrorIs(t, err, steady.ErrNotFound)
	})
	scenarios.Run(t, "a POST is not resent", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		create := func(out any) error {
			_, err := r.DoMetal(r.Ctx, http.MethodPost, "projects/p/virtual-networks", map[string]string{"metro": "da"}, out)
			return err
		}
		assert.ErrorIs(t, create(new(int)), steady.ErrOutcomeUnknown, "the reply does not fit")
		r.Inject(sim.Fault{Kind: sim.DropAfter})
		assert.ErrorIs(t, create(nil), steady.ErrOutcomeUnknown)
		assert.Len(t, r.Writes(), 2)
	})
	scenarios.Run(t, "IONOS", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		_, err := r.DoIONOS(r.Ctx, http.MethodGet, "/datacenters", nil, nil)
		assert.ErrorContains(t, err, "WithIONOS")

		nic := r.IONOS.AddNIC(sim.IONOSNIC{})
		var datacenter struct{ ID string }
		_, err = r.NewClient(steady.WithIONOS(r.IONOS.URL(), r.Token())).DoIONOS(r.Ctx, http.MethodGet, "/datacenters/"+nic.DatacenterID, nil, &datacenter)
		require.NoError(t, err)
		assert.Equal(t, nic.DatacenterID, datacenter.ID)
	})
	scenarios.Run(t, "bad input makes no request", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		for _, path := range []string{"", "/", "/a//b", "/a/../b", "/a/%2e%2e", "/a%2Fb", "/a%zz", "/a?b=%zz", "/a#b", r.Metal.URL() + "/a"} {
			_, err := r.DoMetal(r.Ctx, http.MethodGet, path, nil, nil)
			assert.ErrorIs(t, err, steady.ErrInvalid, path)
		}
		_, err := r.DoMetal(r.Ctx, "FETCH", "/a", nil, nil)
		assert.ErrorIs(t, err, steady.ErrInvalid)
		_, err = r.DoMetal(r.Ctx, http.MethodPost, "/a", nil, struct{}{})
		assert.ErrorContains(t, err, "pointer")
		assert.Empty(t, r.Requests())
	})
}
