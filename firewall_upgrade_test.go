package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/drift"
)

func TestICMPStateUpgradesThereAndBack(t *testing.T) {
	const old = `{"icmp_code":"","icmp_type":"0","labels":{"icmp_type":"x"},"nic":[{"firewall":[{"icmp_code":0,"icmp_type":"8"}]}]}`
	numbers, err := drift.Upgrade([]byte(old), 0, steady.UpgradeICMPToNumber)
	require.NoError(t, err)
	assert.JSONEq(t, `{"icmp_code":null,"icmp_type":0,"labels":{"icmp_type":"x"},"nic":[{"firewall":[{"icmp_code":0,"icmp_type":8}]}]}`, string(numbers))

	text, err := drift.Upgrade(numbers, 1, steady.UpgradeICMPToNumber, steady.UpgradeICMPToString)
	require.NoError(t, err)
	assert.JSONEq(t, `{"icmp_code":null,"icmp_type":"0","labels":{"icmp_type":"x"},"nic":[{"firewall":[{"icmp_code":"0","icmp_type":"8"}]}]}`, string(text))

	ambiguous, err := steady.AmbiguousICMP([]byte(old))
	require.NoError(t, err)
	assert.Equal(t, []drift.Path{{"nic", "0", "firewall", "0", "icmp_code"}}, ambiguous)
}
