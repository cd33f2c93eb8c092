package steady_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestFirewallPlanPrintsAndEncodes(t *testing.T) {
	var existing []*steady.FirewallRule
	for i, spec := range []ruleSpec{ruleTCP("ssh", 22), ruleTCP("dns", 53), ruleTCP("web", 80), {Name: "\x1b[2J", Protocol: "GRE"}} {
		existing = append(existing, &steady.FirewallRule{ID: fmt.Sprint("r", i), FirewallRuleSpec: spec})
	}
	ssh := ruleTCP("ssh", 22)
	ssh.SourceIP = steady.Some("10.0.0.0/8")
	dns := ruleTCP("dns", 53)
	dns.Protocol = steady.ProtocolUDP
	pong := ruleSpec{Protocol: "ICMP", ICMPType: steady.Some(0)}
	plan, err := steady.PlanRules(existing, []ruleSpec{ssh, dns, ruleTCP("web", 80), pong}, nil)
	require.NoError(t, err)
	assert.Equal(t, `+ create INGRESS IPv4 ICMP type 0 (widens)
-/+ replace "dns" INGRESS IPv4 TCP port 53 [r1] (widens)
    ~ protocol: "TCP" -> "UDP" (forces replacement)
~ update "ssh" INGRESS IPv4 TCP port 22 [r0]
    + sourceIp: "10.0.0.0/8"
= keep unlisted "\x1b[2J" INGRESS IPv4 GRE [r3]
Warning: traffic that is blocked now will pass: rule INGRESS IPv4 ICMP type 0 and 1 more
Plan: 1 to create, 1 to update, 1 to replace, 0 to delete, 1 unchanged.`, plan.String())

	text, err := json.Marshal(plan)
	require.NoError(t, err)
	assert.Contains(t, string(text), `{"action":"create","new":{"protocol":"ICMP","icmpType":0},"widens":true,"done":false}`)
	assert.Equal(t, plan, ruleFromJSON[*steady.SyncResult](t, string(text)))
}
