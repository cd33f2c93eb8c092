package ironic_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

func TestInventoryAgreesWithGet(t *testing.T) {
	// With many ports of virtual machines, the nodes' own are found by filters.
	for _, machines := range []int{0, 700} {
		synctest.Test(t, func(t *testing.T) {
			m := newModel(t, sim.Options{})
			names := m.addTrunkedFleet(6)
			for range machines {
				m.createPort(doc{"network_id": m.network("db")["id"], "binding:host_id": "a-hypervisor"})
			}
			client := m.newClient()
			for i, to := range []layout{hybrid, layer2Bonded, individual} {
				_, err := client.Nodes.ConvertNetworkType(t.Context(), names[i], to.Type, to.options())
				require.NoError(t, err)
			}
			m.linksOf(m.node("n0"))[2]["internal_info"] = doc{} // Ironic forgets a port that is on VLAN 200.

			nodes, err := m.newClient().Nodes.Inventory(t.Context(), nil)
			require.NoError(t, err)
			require.Len(t, nodes, len(names))
			for _, node := range nodes {
				single, err := m.newClient().Nodes.Get(t.Context(), node.Name, nil)
				require.NoError(t, err)
				assert.Equal(t, single, node)
			}
			for _, vlan := range []string{"200", "db"} {
				on, err := m.newClient().Nodes.Inventory(t.Context(), &ironic.InventoryOptions{VLAN: vlan})
				require.NoError(t, err)
				assert.Equal(t, nodes[:2], on)
			}
			_, err = client.Nodes.Inventory(t.Context(), &ironic.InventoryOptions{VLAN: "bd"})
			assert.ErrorIs(t, err, steady.ErrInvalid)
		})
	}
}

func TestRequestsGrowOnlyWithThePages(t *testing.T) {
	for _, size := range []int{100, 1000} {
		synctest.Test(t, func(t *testing.T) {
			m := newModel(t, sim.Options{})
			m.addTrunkedFleet(size)
			pages := func(collection string) int { return len(m.objects[collection])/500 + 1 }
			inventoryPages := pages("v1/nodes") + pages("v1/ports") + pages("v1/portgroups") + pages("v2.0/ports") + pages("v2.0/networks")
			rack, client := m.export(), m.warmClient()

			nodes, err := client.Nodes.Inventory(t.Context(), &ironic.InventoryOptions{VLAN: "100"})
			require.NoError(t, err)
			assert.Len(t, nodes, size)
			assert.Equal(t, inventoryPages, len(m.Requests()))

			m.ClearRequests()
			result, err := client.Nodes.Sync(t.Context(), rack, syncOptions(ironic.ConvertOptions{DryRun: true}))
			require.NoError(t, err)
			assert.Empty(t, result.Nodes[size-1].Conversion.Remaining)
			assert.Equal(t, inventoryPages+pages("v2.0/trunks"), len(m.Requests()))
			t.Logf("%d nodes: %d requests for an inventory, and %d for a check", size, inventoryPages, len(m.Requests()))
		})
	}
}

// The replies are kept, so that the model's own work is not measured.
func BenchmarkInventory(b *testing.B) {
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint(size, " nodes"), func(b *testing.B) {
			m := newModel(b, sim.Options{})
			m.addTrunkedFleet(size)
			replies := map[string]string{}
			client := m.newClient(through(func(req *http.Request) (*http.Response, error) {
				if url := req.URL.String(); replies[url] == "" {
					resp, err := m.Client().Transport.RoundTrip(req)
					require.NoError(b, err)
					body, err := io.ReadAll(resp.Body)
					require.NoError(b, err)
					require.NoError(b, resp.Body.Close())
					replies[url] = string(body)
				}
				return reply(http.StatusOK, replies[req.URL.String()]), nil
			}))
			_, err := client.Nodes.Inventory(b.Context(), nil)
			require.NoError(b, err)
			b.ReportAllocs()
			for b.Loop() {
				_, err := client.Nodes.Inventory(b.Context(), nil)
				require.NoError(b, err)
			}
		})
	}
}
