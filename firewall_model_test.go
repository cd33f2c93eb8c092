package steady_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestAFailedRuleLetsInNothing(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		rdp := ruleTCP("rdp", 3389)
		e.leaveFailedRule(t, rdp)

		report, err := e.Audit(t.Context(), steady.AuditQuery{Port: 3389, Datacenter: "frankfurt"})
		require.NoError(t, err)
		assert.NotContains(t, fmt.Sprint(report.Open), "web-1")
		assert.Contains(t, fmt.Sprint(report.Findings), "its creation failed")

		exported, err := e.Export(t.Context(), "frankfurt")
		require.NoError(t, err)
		assert.NotContains(t, fmt.Sprint(exported), "rdp", "a sync of the export would make it")

		result, err := e.Sync(t.Context(), e.nic, []ruleSpec{rdp}, &steady.SyncOptions{DryRun: true})
		require.NoError(t, err)
		assert.True(t, result.Changes[0].Widens)
	})
}

func TestOnlyTrafficThatIsBlockedNowWidens(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		const dnsOut = `{"protocol": "UDP", "type": "EGRESS"}`
		for nic, widens := range map[string]bool{
			`"name": "public", "rules": [{"protocol": "GRE"}]`:                          true,
			`"name": "public", "rules": [` + sshFromBastion + `]`:                       false, // The server's group allows it.
			`"name": "public", "rules": [` + dnsOut + `]`:                               false, // Egress is not filtered.
			`"name": "public", "rules": [{"protocol": "ICMPv6", "ipVersion": "IPv4"}]`:  false, // No packet matches.
			`"name": "backend", "firewallActive": true, "rules": [{"protocol": "GRE"}]`: false, // The firewall is off now.
			`"name": "public", "groups": ["admin", "web"]`:                              false,
			`"name": "public", "firewallActive": false`:                                 true,
			`"name": "public", "firewallType": "EGRESS"`:                                true,
			`"name": "public", "firewallType": "BIDIRECTIONAL"`:                         false,
		} {
			plan := e.plan(t, frankfurt(t, `"servers": [{"name": "web-2", "nics": [{`+nic+`}]}]`))
			require.NotEmpty(t, plan.Steps, nic)
			assert.Equal(t, widens, slices.ContainsFunc(plan.Steps, func(s *steady.FirewallStep) bool { return s.Widens }), nic)
			assert.Equal(t, widens, slices.ContainsFunc(plan.Warnings, func(w steady.FirewallWarning) bool { return w.Code == "widens" }), nic)
		}
	})
}
