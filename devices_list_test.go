package steady_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestListingSurvivesChurn(t *testing.T) {
	seed := func(r *scenarios.Rig, n int) (ids []string) {
		for range n {
			ids = append(ids, r.Metal.AddDevice(sim.MetalDevice{}).ID)
		}
		return ids
	}
	small := sim.Options{Cache: &sim.Cache{}, Latency: time.Second, Metal: sim.MetalOptions{MaxPageSize: 3}}
	scenarios.Run(t, "pages are fetched ahead and yielded in order", small, func(t *testing.T, r *scenarios.Rig) {
		want, start := seed(r, 51), time.Now()
		got, err := scenarios.ListIDs(r, r.Client, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, 6*time.Second, time.Since(start), "one page, then twice eight, in each of two passes")
		assert.Len(t, r.Requests(), 2*17, "pages of the server's own size cannot overlap")

		page, _, err := r.Devices.List(r.Ctx, sim.MetalProject, &steady.DeviceListOptions{Page: 2})
		require.NoError(t, err)
		assert.Equal(t, want[3], page.Devices[0].ID)
		assert.Equal(t, [3]int{3, 17, 51}, [3]int{page.NextPage, page.LastPage, page.Total})
	})
	scenarios.Run(t, "stopping early", small, func(t *testing.T, r *scenarios.Rig) {
		want := seed(r, 90)
		for d := range r.Devices.All(r.Ctx, sim.MetalProject, nil) {
			if d.ID == want[4] {
				break
			}
		}
		assert.LessOrEqual(t, len(r.Requests()), 9)
	})
	scenarios.Run(t, "deleting while iterating misses nothing", small, func(t *testing.T, r *scenarios.Rig) {
		want := seed(r, 60)
		var got []string
		for d, err := range r.Devices.All(r.Ctx, sim.MetalProject, nil) {
			require.NoError(t, err)
			got = append(got, d.ID)
			r.Metal.RemoveDevice(d.ID)
		}
		assert.ElementsMatch(t, want, got)
	})
	scenarios.Run(t, "old replies with overlap and no page numbers", sim.Options{}, func(t *testing.T, r *scenarios.Rig) {
		got, err := scenarios.ListIDs(r, r.Through(func(req *http.Request, _ scenarios.Transport) (*http.Response, error) {
			if req.URL.Query().Get("page") == "1" {
				return scenarios.Reply(200, `{"devices":[{"id":"a"},{"id":"b"}],"meta":{"next":{"href":"/projects/p/devices?page=2"}}}`), nil
			}
			return scenarios.Reply(200, `{"devices":[{"id":"b"},{"id":"c"}],"meta":{"next":null}}`), nil
		}), nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "c"}, got)
	})
}

func TestListingHoldsOnlyWhatItsFilterAllows(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Cache: &sim.Cache{IgnoreQuery: true}}, func(t *testing.T, r *scenarios.Rig) {
		r.Metal.AddDevice(sim.MetalDevice{Hostname: "db-1"})
		want := r.Metal.AddDevice(sim.MetalDevice{Hostname: "web-1", Metro: "am", Description: "shop", Tags: []string{"blue"}}).ID
		all, err := scenarios.ListIDs(r, r.Client, nil)
		require.NoError(t, err)
		require.Len(t, all, 2, "the cache now gives this reply to every filter")

		for _, filter := range []steady.DeviceListOptions{{Tag: "blue"}, {Hostname: "web"}, {Metro: "AM"}, {Facility: "am11"}, {Search: "shop"}} {
			got, err := scenarios.ListIDs(r, r.Client, &filter)
			require.NoError(t, err)
			assert.Equal(t, []string{want}, got, "%+v", filter)
			page, _, err := r.Devices.List(r.Ctx, sim.MetalProject, &filter)
			require.NoError(t, err)
			assert.Len(t, page.Devices, 1)
		}
	})
}
