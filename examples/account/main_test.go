package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/sim"
)

func TestRun(t *testing.T) {
	api, err := sim.Start(sim.Options{})
	require.NoError(t, err)
	defer api.Close()
	api.SeedDemo()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("IONOS_API_URL", api.IONOS.URL())
	t.Setenv("IONOS_TOKEN", api.Token())
	output := func(dryRun bool) string {
		var out strings.Builder
		require.NoError(t, run(t.Context(), &out, "firewall.yaml", dryRun))
		return out.String()
	}

	plan := output(true)
	assert.Contains(t, plan, "NIC frankfurt/web-2/backend: turn the firewall on\n")
	assert.Empty(t, api.Writes())
	assert.Equal(t, plan+"Applied.\n", output(false))
	assert.Len(t, api.Writes(), 4)
	assert.Equal(t, "No changes.\n", output(false))
}
