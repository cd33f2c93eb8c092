package steady_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestAChangeOfRulesIsSplitWhereTrafficMovesBothWays(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		// The NIC and its server's group swap their rules.
		wanted := frankfurt(t, `"groups": [{"name": "admin", "rules": [{"name": "ssh-from-bastion", "protocol": "TCP", "portRangeStart": 443, "portRangeEnd": 443}]}],
			"servers": [{"name": "web-2", "nics": [{"name": "public", "rules": [`+strings.Replace(sshFromBastion, "ssh", "https", 1)+`]}]}]`)
		assert.Equal(t, []string{
			"frankfurt/admin: add the new rules", "frankfurt/web-2/public: add the new rules",
			"frankfurt/web-2/public: remove the old rules", "frankfurt/admin: remove the old rules",
		}, headings(e.plan(t, wanted)))

		// Without Prune, the next run must still know that the old rules were replaced.
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "DELETE", Times: 1})
		_, err := e.SyncAll(t.Context(), wanted, nil)
		require.ErrorIs(t, err, steady.ErrRequestFailed)
		_, err = e.client(t).SyncAll(t.Context(), wanted, nil)
		require.NoError(t, err)
		assert.Empty(t, e.plan(t, wanted).Steps)
	})
}

func TestAPlanWithNoSafeOrderIsRefused(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		// Two groups swap their rules, and two servers swap their groups.
		e.sim.IONOS.AddRule(e.group.GroupID, sim.IONOSRule{Protocol: "GRE"})
		e.sim.IONOS.SetAttachedGroups(e.nic.ServerID, e.group.GroupID)
		wanted := frankfurt(t, `"groups": [{"name": "admin", "rules": [{"protocol": "GRE"}]}, {"name": "web", "rules": [`+sshFromBastion+`]}],
			"servers": [{"name": "web-2", "serverGroups": ["web"]}, {"name": "web-1", "serverGroups": ["admin"]}]`)
		_, err := e.SyncAll(t.Context(), wanted, &steady.SyncAllOptions{Prune: true})
		assert.ErrorIs(t, err, steady.ErrInvalid)
		assert.ErrorContains(t, err, "in separate runs")
		assert.Empty(t, e.sim.Writes())
	})
}
