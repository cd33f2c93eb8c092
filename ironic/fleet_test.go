package ironic_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
	"github.com/steady-sdk/steady/sim"
)

func (m *model) addFleet(size int) []string {
	var names []string
	for i := range size {
		names = append(names, fmt.Sprint("n", i))
		m.addNode(names[i])
	}
	return names
}

func TestFleetWidensAsNodesSucceed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, sim.Options{})
		names := m.addFleet(23)
		var mu sync.Mutex
		waves := make([]int, 5)
		start := time.Now()
		options := &ironic.FleetOptions{ConvertOptions: *hybrid.options()}
		options.Verify = func(context.Context, *ironic.Node) error {
			mu.Lock()
			waves[time.Since(start)/time.Second]++
			mu.Unlock()
			time.Sleep(time.Second)
			return nil
		}
		_, err := m.newClient().Nodes.ConvertFleet(t.Context(), names, hybrid.Type, options)
		require.NoError(t, err)
		assert.Equal(t, []int{1, 2, 4, 8, 8}, waves)
	})
}

func TestFleetStopsAtItsFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, sim.Options{})
		names := m.addFleet(12)
		client := m.newClient()
		_, err := client.Nodes.ConvertFleet(t.Context(), names[:4], hybrid.Type, &ironic.FleetOptions{ConvertOptions: *hybrid.options()})
		require.NoError(t, err)
		for _, name := range names {
			m.refusedPorts[name+"/eth0"] = true
		}

		// The four that are there already prove nothing.
		options := &ironic.FleetOptions{ConvertOptions: *hybrid.options()}
		results, err := client.Nodes.ConvertFleet(t.Context(), names, hybrid.Type, options)
		assert.ErrorIs(t, err, ironic.ErrLinkRefused)
		assert.ErrorContains(t, err, "1 of 12 nodes failed")
		touched := slices.DeleteFunc(results, func(r ironic.FleetResult) bool { return len(r.Conversion.Steps) == 0 })
		assert.Len(t, touched, 1)

		options.MaxFailures = ironic.NoFailureLimit
		_, err = client.Nodes.ConvertFleet(t.Context(), names, hybrid.Type, options)
		assert.ErrorContains(t, err, "8 of 12 nodes failed")
		assert.NotErrorIs(t, err, steady.ErrSkipped)
	})
}

func TestFleetDoesNoMoreThanWasApproved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, sim.Options{})
		names := m.addTrunkedFleet(8)
		change := func(networks []string, nodes ...string) {
			_, err := m.newClient().Nodes.ConvertFleet(t.Context(), nodes, hybridBonded.Type, &ironic.FleetOptions{ConvertOptions: tagged(networks...)})
			require.NoError(t, err)
		}
		// Those that are idle have nothing to do in the dry run. They are enough to be read together.
		same, shrunk, grown, idle, unplanned := names[0], names[1], names[2], names[3:7], names[7]
		change([]string{"db"}, idle...)
		client := m.newClient()
		options := &ironic.FleetOptions{ConvertOptions: tagged("db"), MaxFailures: ironic.NoFailureLimit}
		options.DryRun = true
		planned, err := client.Nodes.ConvertFleet(t.Context(), names[:7], hybridBonded.Type, options)
		require.NoError(t, err)
		change([]string{"web", "db"}, shrunk)
		change([]string{"web", "backup"}, grown)
		change([]string{"db", "backup"}, idle[0])

		options.DryRun, options.Approved = false, planned
		results, _ := client.Nodes.ConvertFleet(t.Context(), names, hybridBonded.Type, options)
		require.Len(t, results, len(names))
		for _, result := range results {
			if slices.Contains([]string{grown, idle[0], unplanned}, result.Node) {
				assert.ErrorIs(t, result.Err, steady.ErrConflict, result.Node)
				assert.Empty(t, result.Conversion.Steps)
			} else {
				assert.NoError(t, result.Err, result.Node)
			}
		}
		for node, want := range map[string]string{same: "10 +200", shrunk: "10 +200", grown: "10 +100 +300", unplanned: "10 +100"} {
			assert.Equal(t, want+", "+want, m.onSwitch(node))
		}
	})
}
