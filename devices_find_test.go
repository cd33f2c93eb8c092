package steady_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/scenarios"
	"github.com/steady-sdk/steady/sim"
)

func TestFindByHostname(t *testing.T) {
	scenarios.Run(t, "", sim.Options{Lag: sim.Lag{Time: 20 * time.Second}}, func(t *testing.T, r *scenarios.Rig) {
		add := func(hostname, state string) string {
			return r.Metal.AddDevice(sim.MetalDevice{Hostname: hostname, State: state}).ID
		}
		want, twins := add("db-1", "active"), []string{add("db-10", "active"), add("db-10", "inactive")}
		add("db-1", "deprovisioning")
		d, err := r.Devices.FindByHostname(r.Ctx, sim.MetalProject, "db-1")
		require.NoError(t, err)
		assert.Equal(t, want, d.ID)

		_, err = r.Devices.FindByHostname(r.Ctx, sim.MetalProject, "db-10")
		ambiguous, ok := errors.AsType[*steady.AmbiguousNameError](err)
		require.True(t, ok, err)
		assert.Equal(t, []string{twins[0] + " (c3.small.x86 in da, active)", twins[1] + " (c3.small.x86 in da, inactive)"}, ambiguous.Candidates)
		_, err = r.Devices.FindByHostname(r.Ctx, sim.MetalProject, "db")
		assert.ErrorIs(t, err, steady.ErrNotFound)
		_, err = r.Devices.FindByHostname(r.Ctx, sim.MetalProject, "")
		assert.ErrorIs(t, err, steady.ErrInvalid)

		made, _, err := r.Devices.Create(r.Ctx, sim.MetalProject, scenarios.Order)
		require.NoError(t, err)
		d, err = r.Devices.FindByHostname(r.Ctx, sim.MetalProject, made.Hostname)
		require.NoError(t, err, "the client's own device gets time to show")
		assert.Equal(t, made.ID, d.ID)
	})
}
