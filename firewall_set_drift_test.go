package steady_test

import (
	"testing"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

func TestFirewallRuleSetDrift(t *testing.T) {
	observed := []byte(`{"rules":[{"protocol":"ICMP", "icmpType":0, "type":"INGRESS", "ipVersion":"IPv4"}, {"protocol":"TCP", "sourceIp":"10.0.0.1/32"}]}`)
	requireVerdicts(t, steady.FirewallRuleSetDrift(), observed, map[string]drift.Action{
		`{"rules":[{"protocol":"TCP", "sourceIp":"10.0.0.1"}, {"protocol":"ICMP", "icmpType":0}]}`: drift.None,
		`{"rules":[{"protocol":"TCP", "sourceIp":"10.0.0.1"}, {"protocol":"ICMP"}]}`:               drift.Update,
		`{"rules":[{"protocol":"UDP", "sourceIp":"10.0.0.1"}, {"protocol":"ICMP", "icmpType":0}]}`: drift.Update,
		`{"rules":[]}`: drift.Update,
	})
}
