package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestADataSourceLeavesOutAFailedRule(t *testing.T) {
	spec := steady.FirewallRuleSpec{Protocol: steady.ProtocolGRE}
	described, err := describeRules([]*steady.FirewallRule{
		{ID: "failed", FirewallRuleSpec: spec, State: "FAILED"},
		{ID: "live", FirewallRuleSpec: spec, State: "AVAILABLE"},
	})
	require.NoError(t, err)
	require.Len(t, described, 1)
	assert.Equal(t, "live", described[0]["id"])
}
