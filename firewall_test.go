package steady_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// The firewall's tests under faults, caches and lag are in internal/scenarios/firewall.

func TestFirewallRuleLifecycle(t *testing.T) {
	ctx, s := t.Context(), sim.New(sim.Options{})
	nic := steady.NICRef(s.IONOS.AddNIC(sim.IONOSNIC{}))
	client, err := steady.NewClient(steady.WithIONOS(s.IONOS.URL(), s.Token()), steady.WithHTTPClient(s.Client()))
	require.NoError(t, err)

	rule, resp, err := client.Firewall.Create(ctx, nic, ruleTCP("ssh", 22))
	require.NoError(t, err)
	assert.Equal(t, http.StatusAccepted, resp.StatusCode)
	_, _, err = client.Firewall.Update(ctx, nic, rule.ID, ruleTCP("ssh", 2222))
	require.NoError(t, err)
	_, _, err = client.Firewall.Patch(ctx, nic, rule.ID, steady.FirewallRulePatch{SourceIP: steady.Some("10.0.0.0/8")})
	require.NoError(t, err)

	page, _, err := client.Firewall.List(ctx, nic, nil)
	require.NoError(t, err)
	require.Len(t, page.Rules, 1)
	assert.Equal(t, `"ssh" INGRESS IPv4 TCP port 2222 from 10.0.0.0/8`, page.Rules[0].FirewallRuleSpec.String())

	_, err = client.Firewall.Delete(ctx, nic, rule.ID)
	require.NoError(t, err)
	assert.Empty(t, s.IONOS.Rules(nic.NICID))
	_, _, err = client.Firewall.Get(ctx, nic, rule.ID)
	assert.ErrorIs(t, err, steady.ErrNotFound)
}
