package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestPatchIsCheckedAgainstTheRule(t *testing.T) {
	inFakeTime(t, func(t *testing.T, e *env) {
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
