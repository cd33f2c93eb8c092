package steady_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

func TestFirewallDiff(t *testing.T) {
	for _, c := range []struct {
		want, have string
		action     drift.Action
	}{
		{`{}`, `{"type":"INGRESS","ipVersion":"IPv4","icmpType":null,"sourceIp":null}`, drift.None},
		{`{"sourceMac":"AA:BB:CC:00:00:01"}`, `{"sourceMac":"aa:bb:cc:00:00:01"}`, drift.None},
		{`{"sourceIp":"2001:DB8:0::1/128"}`, `{"sourceIp":"2001:db8::1","ipVersion":"IPv6"}`, drift.None},
		{`{"targetIp":"10.1.2.3/16"}`, `{"targetIp":"10.1.0.0/16"}`, drift.None},
		{`{"sourceIp":"::/0"}`, `{"ipVersion":"IPv6"}`, drift.None},
		{`{"sourceIp":"::/0"}`, `{}`, drift.Update},
		{`{"sourceIp":"::/0"}`, `{"sourceIp":"0.0.0.0/0"}`, drift.Update},
		{`{}`, `{"ipVersion":"IPv6"}`, drift.Update},
		{`{}`, `{"sourceIp":"::1","ipVersion":"IPv6"}`, drift.Update},
		{`{"protocol":"ICMPv6"}`, `{"protocol":"ICMPv6","ipVersion":"IPv6"}`, drift.None},
		{`{"protocol":"ICMPv6"}`, `{"protocol":"ICMPv6","ipVersion":"IPv4"}`, drift.Update},
		{`{}`, `{"type":"EGRESS"}`, drift.Update},
		{`{"icmpType":0}`, `{"icmpType":null}`, drift.Update},
		{`{}`, `{"icmpCode":0}`, drift.Update},
		{`{"protocol":"TCP"}`, `{"protocol":"UDP"}`, drift.Replace},
	} {
		want, have := ruleFromJSON[ruleSpec](t, c.want), ruleFromJSON[ruleSpec](t, c.have)
		assert.Equal(t, c.action, want.Diff(have).Action, "%+v", c)
		assert.Equal(t, c.action == drift.None, have.Equal(want), "%+v", c)
		assert.True(t, want.Refreshed(have).Equal(have), "%+v", c)
		asSets, err := steady.FirewallRuleSetDrift().Diff(t.Context(), []byte(`{"rules":[`+c.want+`]}`), []byte(`{"rules":[`+c.have+`]}`))
		require.NoError(t, err)
		assert.Equal(t, c.action == drift.None, asSets.Action == drift.None, "%+v", c)
		if c.action == drift.None {
			assert.Equal(t, want, want.Refreshed(have), "%+v", c)
		}
	}
}

func TestFirewallRefreshedKeepsSpellingBesideAChange(t *testing.T) {
	stored := ruleFromJSON[ruleSpec](t, `{"protocol":"ICMP","sourceIp":"10.0.0.1/32","icmpType":8}`)
	observed := ruleFromJSON[ruleSpec](t, `{"protocol":"ICMP","type":"INGRESS","ipVersion":"IPv4","sourceIp":"10.0.0.1","icmpType":0}`)
	text, err := json.Marshal(stored.Refreshed(observed))
	require.NoError(t, err)
	assert.JSONEq(t, `{"protocol":"ICMP","sourceIp":"10.0.0.1/32","icmpType":0}`, string(text))
}

func TestFirewallRuleSetDrift(t *testing.T) {
	observed := []byte(`{"rules":[{"protocol":"ICMP", "icmpType":0, "type":"INGRESS", "ipVersion":"IPv4"}, {"protocol":"TCP", "sourceIp":"10.0.0.1/32"}]}`)
	for rules, action := range map[string]drift.Action{
		`{"protocol":"TCP", "sourceIp":"10.0.0.1"}, {"protocol":"ICMP", "icmpType":0}`:                   drift.None,
		`{"protocol":"TCP", "sourceIp":"10.0.0.1"}, {"protocol":"ICMP", "icmpType":0.0}`:                 drift.None,
		`{"protocol":"TCP", "sourceIp":"10.0.0.1"}, {"protocol":"ICMP"}`:                                 drift.Update,
		`{"protocol":"UDP", "sourceIp":"10.0.0.1"}, {"protocol":"ICMP", "icmpType":0}`:                   drift.Update,
		`{"protocol":"TCP", "sourceIp":"10.0.0.1", "unknownField":1}, {"protocol":"ICMP", "icmpType":0}`: drift.Update,
		``: drift.Update,
	} {
		plan, err := steady.FirewallRuleSetDrift().Diff(t.Context(), []byte(`{"rules":[`+rules+`]}`), observed)
		require.NoError(t, err)
		assert.Equal(t, action, plan.Action, rules)
	}
}

// Allocations stand in for time, which is noisy.
func TestFirewallRuleSetDriftGrowsLinearly(t *testing.T) {
	cost := func(n, portShift int) float64 {
		var want, have []ruleSpec
		for i := range n {
			want = append(want, ruleTCP("", 1+i))
			observed := ruleTCP("", n-i+portShift)
			observed.Direction = steady.DirectionIngress
			have = append(have, observed)
		}
		return testing.AllocsPerRun(1, func() {
			plan, err := steady.FirewallRuleSetDrift().Diff(t.Context(), map[string]any{"rules": want}, map[string]any{"rules": have})
			require.NoError(t, err)
			require.Equal(t, portShift == 0, plan.Action == drift.None)
		})
	}
	assert.Less(t, cost(500, 0)/cost(50, 0), 15.0, "equal sets")
	assert.Less(t, cost(500, 1000)/cost(50, 1000), 15.0, "sets with nothing in common")
}

func TestFirewallWidens(t *testing.T) {
	const ssh = `"protocol":"TCP","portRangeStart":22,"portRangeEnd":22`
	old := ruleFromJSON[ruleSpec](t, `{`+ssh+`,"sourceIp":"10.0.0.0/8"}`)
	for fields, widens := range map[string]bool{
		ssh + `,"sourceIp":"10.0.0.0/8","name":"renamed"`: false,
		ssh + `,"sourceIp":"10.1.2.3"`:                    false,
		ssh + `,"sourceIp":"10.0.0.0/7"`:                  true,
		ssh + `,"sourceIp":"192.0.2.1"`:                   true,
		ssh + `,"sourceIp":"10.0.0.0/8","type":"EGRESS"`:  true,
		ssh + `,"sourceIp":"unreadable"`:                  true,
		ssh:                                               true,
		`"protocol":"TCP","sourceIp":"10.0.0.0/8"`:        true,
	} {
		assert.Equal(t, widens, ruleFromJSON[ruleSpec](t, "{"+fields+"}").Widens(old), fields)
	}
	halves := ruleFromJSON[[]ruleSpec](t, `[{`+ssh+`,"sourceIp":"10.0.0.0/9"},{`+ssh+`,"sourceIp":"10.128.0.0/9"}]`)
	assert.Equal(t, []int{1}, steady.WidenedRules(halves, []ruleSpec{old, ruleTCP("web", 80)}))
}
