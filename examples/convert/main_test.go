package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestVisitsEveryTypeWithNoSettings(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), func(string) string { return "" }, &out))
	for _, to := range steady.NetworkTypes() {
		assert.Contains(t, out.String(), "confirmed: "+string(to)+",")
	}
	assert.Contains(t, out.String(), "releases IP addresses")
}

func TestUsesTheAPIInTheEnvironmentAndCleansUp(t *testing.T) {
	api, err := sim.Start(sim.Options{Token: "another-token"})
	require.NoError(t, err)
	defer api.Close()
	env := map[string]string{"METAL_API_URL": api.Metal.URL(), "METAL_PROJECT_ID": "p", "METAL_PLAN": "n3.xlarge.x86"}
	getenv := func(name string) string { return env[name] }
	require.ErrorContains(t, run(t.Context(), getenv, &strings.Builder{}), "METAL_AUTH_TOKEN")

	env["METAL_AUTH_TOKEN"] = api.Token()
	require.NoError(t, run(t.Context(), getenv, &strings.Builder{}))
	assert.Len(t, api.Requests("POST /projects/p/devices"), 1)
	assert.Empty(t, api.Metal.Devices("p"))
	assert.Empty(t, api.Metal.VLANs("p"))
}
