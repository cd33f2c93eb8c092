package scenarios

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// fixedPageSize is a server that ignores per_page.
type fixedPageSize struct {
	next http.RoundTripper
	size int
}

func (f fixedPageSize) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	query := req.URL.Query()
	query.Set("per_page", fmt.Sprint(f.size))
	req.URL.RawQuery = query.Encode()
	return f.next.RoundTrip(req)
}

// Devices are added and removed in equal numbers, so the total never shows a change.
func TestListingUnderChurnMissesNoDevice(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 1))
			s := sim.New(sim.Options{Seed: seed})
			var ids []string
			stays := map[string]bool{}
			for range 40 {
				id := s.Metal.AddDevice(sim.MetalDevice{}).ID
				ids = append(ids, id)
				stays[id] = true
			}
			for _, id := range ids[:1+dice.IntN(4)] {
				delete(stays, id)
				s.Inject(sim.Fault{Kind: sim.Rival, Route: "GET", Skip: 1 + dice.IntN(3), Times: 1, Do: func() {
					s.Metal.RemoveDevice(id)
					s.Metal.AddDevice(sim.MetalDevice{})
				}})
			}
			opts := &steady.DeviceListOptions{PerPage: 1 + dice.IntN(12), Prefetch: 1 + dice.IntN(3)}
			hc := s.Client()
			if seed%3 == 0 {
				hc = &http.Client{Transport: fixedPageSize{hc.Transport, opts.PerPage + dice.IntN(2)}}
			}
			c, err := steady.NewClient(steady.WithMetal(s.Metal.URL(), s.Token()), steady.WithHTTPClient(hc))
			require.NoError(t, err)

			seen := map[string]bool{}
			for d, err := range c.Devices.All(t.Context(), sim.MetalProject, opts) {
				require.NoError(t, err)
				require.False(t, seen[d.ID], "seed %d: a device came twice", seed)
				seen[d.ID] = true
				delete(stays, d.ID)
			}
			require.Empty(t, stays, "seed %d", seed)
		})
	}
}
