package steady_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

func ruleFaultyField(err error) string {
	if invalid, ok := errors.AsType[*steady.ValidationError](err); ok {
		return invalid.Field
	}
	return ""
}

func TestFirewallValidationNamesTheField(t *testing.T) {
	for text, field := range map[string]string{
		`{"protocol":"TCP","portRangeStart":1,"portRangeEnd":65535}`:                "",
		`{"protocol":"ICMP","icmpType":0,"icmpCode":254,"portRangeStart":null}`:     "",
		`{"protocol":"ANY","sourceIp":"2001:db8::/32","ipVersion":"IPv6"}`:          "",
		`{"protocol":"ANY","sourceIp":"0.0.0.0/0","sourceMac":"AA:bb:0C:00:00:01"}`: "",
		`{}`:                                                         "protocol",
		`{"protocol":"tcp"}`:                                         "protocol",
		`{"protocol":"ICMP","icmpType":255}`:                         "icmpType",
		`{"protocol":"ICMP","icmpCode":-1}`:                          "icmpCode",
		`{"protocol":"TCP","icmpType":0}`:                            "icmpType",
		`{"protocol":"TCP","portRangeStart":1}`:                      "portRangeEnd",
		`{"protocol":"UDP","portRangeEnd":1}`:                        "portRangeStart",
		`{"protocol":"ICMP","portRangeStart":1,"portRangeEnd":1}`:    "portRangeStart",
		`{"protocol":"TCP","portRangeStart":2,"portRangeEnd":1}`:     "portRangeEnd",
		`{"protocol":"TCP","portRangeStart":1,"portRangeEnd":65536}`: "portRangeEnd",
		`{"protocol":"ANY","type":"BIDIRECTIONAL"}`:                  "type",
		`{"protocol":"ANY","ipVersion":"4"}`:                         "ipVersion",
		`{"protocol":"ANY","sourceMac":"aa-bb-cc-dd-ee-ff"}`:         "sourceMac",
		`{"protocol":"ANY","sourceIp":"10.0.0.0/33"}`:                "sourceIp",
		`{"protocol":"ANY","targetIp":"fe80::1%eth0"}`:               "targetIp",
		`{"protocol":"ANY","sourceIp":"::1","ipVersion":"IPv4"}`:     "sourceIp",
		`{"protocol":"ANY","sourceIp":"::1","targetIp":"10.0.0.1"}`:  "targetIp",
	} {
		err := ruleFromJSON[ruleSpec](t, text).Validate()
		assert.Equal(t, field, ruleFaultyField(err), text)
		assert.Equal(t, field != "", errors.Is(err, steady.ErrInvalid), text)
	}
	assert.Equal(t, "name", ruleFaultyField(ruleSpec{Name: "\xff", Protocol: "ANY"}.Validate()))
	assert.Equal(t, "rules", ruleFaultyField(steady.ValidateRules(make([]ruleSpec, 10_001))))
	assert.Equal(t, "lan", ruleFaultyField(steady.NICSpec{}.Validate()))
	assert.Equal(t, "rules[1].protocol", ruleFaultyField(steady.SecurityGroupSpec{Name: "g", Rules: []ruleSpec{ruleTCP("a", 1), {}}}.Validate()))

	protocol, err := steady.ParseProtocol("icmpV6")
	require.NoError(t, err)
	assert.Equal(t, steady.ProtocolICMPv6, protocol)
	_, err = steady.ParseProtocol("http")
	assert.Equal(t, "protocol", ruleFaultyField(err))
}

func TestFirewallPatchIsCheckedAgainstTheRule(t *testing.T) {
	firewallTest(t, func(t *testing.T, e *firewallEnv) {
		rule := e.seed(t, ruleTCP("ssh", 22))[0]
		for text, field := range map[string]string{
			`{"icmpType":0}`: "icmpType", `{"portRangeEnd":null}`: "portRangeEnd", `{"portRangeStart":23}`: "portRangeEnd",
			`{"sourceIp":"::1"}`: "sourceIp", `{"type":""}`: "type",
		} {
			_, _, err := e.Patch(t.Context(), e.nic, rule.ID, ruleFromJSON[steady.FirewallRulePatch](t, text))
			assert.Equal(t, field, ruleFaultyField(err), text)
		}
		assert.Empty(t, e.sim.Writes())
		got, _, err := e.Patch(t.Context(), e.nic, rule.ID, steady.FirewallRulePatch{PortRangeEnd: steady.Some(23)})
		require.NoError(t, err)
		assert.Equal(t, `"ssh" INGRESS IPv4 TCP ports 22-23`, got.FirewallRuleSpec.String())
	})
}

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
		{`{}`, `{"type":"EGRESS"}`, drift.Update},
		{`{"icmpType":0}`, `{"icmpType":null}`, drift.Update},
		{`{}`, `{"icmpCode":0}`, drift.Update},
		{`{"protocol":"TCP"}`, `{"protocol":"UDP"}`, drift.Replace},
	} {
		want, have := ruleFromJSON[ruleSpec](t, c.want), ruleFromJSON[ruleSpec](t, c.have)
		assert.Equal(t, c.action, want.Diff(have).Action, "%+v", c)
		assert.Equal(t, c.action == drift.None, have.Equal(want), "%+v", c)
		assert.True(t, want.Refreshed(have).Equal(have), "%+v", c)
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
