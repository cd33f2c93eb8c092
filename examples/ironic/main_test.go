package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/ironiclab"
)

func TestLabVisitsEveryType(t *testing.T) {
	node := ironiclab.Use(t).NewNode(2)
	var out strings.Builder
	require.NoError(t, run(t.Context(), []string{node.Name}, &out))
	for _, to := range steady.NetworkTypes() {
		assert.Contains(t, out.String(), "confirmed: "+string(to)+",")
	}
	assert.Equal(t, []string{"bond(eth0 eth1): 10"}, node.Switch())
	assert.Empty(t, node.Leftovers())
}

func TestPicksNoNodeByItself(t *testing.T) {
	assert.ErrorContains(t, run(t.Context(), nil, &strings.Builder{}), "one spare node")
}
