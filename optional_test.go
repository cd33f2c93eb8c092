package steady_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestAbsentNullAndZeroStayApart(t *testing.T) {
	patch := steady.FirewallRulePatch{ICMPType: steady.Some(0), ICMPCode: steady.Null[int]()}
	text, err := json.Marshal(patch)
	require.NoError(t, err)
	assert.JSONEq(t, `{"icmpType": 0, "icmpCode": null}`, string(text))
	assert.Equal(t, patch, ruleFromJSON[steady.FirewallRulePatch](t, string(text)))
}
