package steady_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/steady-sdk/steady"
)

func TestDecodingNeverWidensARule(t *testing.T) {
	for _, rule := range []string{
		`{"protocol": "TCP", "port": 5432}`,
		`{"protocol": "TCP", "source": "10.0.0.0/24"}`,
		`{"protocol": "ICMP", "icmp_type": 0}`,
		`{"properties": {"protocol": "TCP"}}`,
	} {
		assert.ErrorIs(t, json.Unmarshal([]byte("["+rule+"]"), &[]ruleSpec{}), steady.ErrInvalid, rule)
		assert.ErrorIs(t, json.Unmarshal([]byte(rule), &steady.FirewallRule{}), steady.ErrInvalid, rule)
		assert.ErrorIs(t, yaml.Unmarshal([]byte("- "+rule), &[]ruleSpec{}), steady.ErrInvalid, rule)
	}
	assert.ErrorContains(t, yaml.Unmarshal([]byte("protocol: TCP\nsourceIp:"), &ruleSpec{}), `"sourceIp" is blank`)
}

func TestTheAPIsKeysDecode(t *testing.T) {
	const text = `{"name": "pong", "protocol": "ICMP", "type": "EGRESS", "icmpType": 0}`
	want := ruleSpec{Name: "pong", Protocol: steady.ProtocolICMP, Direction: steady.DirectionEgress, ICMPType: steady.Some(0)}
	assert.Equal(t, want, ruleFromJSON[ruleSpec](t, text))
	var fromYAML ruleSpec
	require.NoError(t, yaml.Unmarshal([]byte(text), &fromYAML))
	assert.Equal(t, want, fromYAML)

	made := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	rule := steady.FirewallRule{ID: "r1", FirewallRuleSpec: want, State: "AVAILABLE", CreatedAt: made, ModifiedAt: made.Add(time.Hour)}
	encoded, err := json.Marshal(rule)
	require.NoError(t, err)
	assert.Equal(t, rule, ruleFromJSON[steady.FirewallRule](t, string(encoded)))
}

func TestARuleInAReplyMayHaveNewKeys(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"id": "r1", "properties": {"protocol": "GRE", "comment": "new"}}`)
	}))
	defer server.Close()
	client, err := steady.NewClient(steady.WithIONOS(server.URL, "token"))
	require.NoError(t, err)
	defer client.Close()
	rule, _, err := client.Firewall.Get(t.Context(), steady.SecurityGroupRef{DatacenterID: "d", GroupID: "g"}, "r1")
	require.NoError(t, err)
	assert.Equal(t, steady.ProtocolGRE, rule.Protocol)
}
