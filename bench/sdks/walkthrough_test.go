package sdks

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/bench/sdks/hetzner"
	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/sim"
	"github.com/steady-sdk/steady/steadytest"
)

// These are the last steps of docs/your-api.md.

var firewallRules = drift.MustCompile(
	drift.Rule{Path: "*", Mode: drift.Assigned},
	drift.Rule{Path: "name"},
	drift.Rule{Path: "labels", OmitEmpty: true},
	drift.Rule{Path: "labels.create-key", Mode: drift.Computed},
	drift.Rule{Path: "rules", OmitEmpty: true, Unordered: true},
	drift.Rule{Path: "rules.*.protocol", Canon: drift.Strings(strings.ToLower)},
)

func TestSecondPlanIsEmpty(t *testing.T) {
	client := hetzner.NewClient(hetznerURL, "token", sim.Wrap(newFake(), sim.Options{}).Client().Transport)
	firewall, err := hetzner.Create(t.Context(), client, "web")
	require.NoError(t, err)

	for name, want := range map[string]drift.Action{"web": drift.None, "shop": drift.Update} {
		plan, err := firewallRules.Diff(t.Context(), map[string]any{"name": name}, hcloud.SchemaFromFirewall(firewall))
		require.NoError(t, err)
		assert.Equal(t, want, plan.Action, plan.Explain())
	}
}

func TestCreateUnderEveryFault(t *testing.T) {
	steadytest.Explore(t, func(t *testing.T, wrap func(http.Handler) *http.Client) {
		api := newFake()
		client := hetzner.NewClient(hetznerURL, "token", wrap(api).Transport)
		_, err := hetzner.Create(t.Context(), client, "web")
		if err == nil {
			assert.Equal(t, 1, api.count(), "nil means that it exists")
		}
		t.Cleanup(func() { assert.LessOrEqual(t, api.count(), 1, "nothing is doubled") })
	})
}
