package f5xc_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/f5xc"
)

func TestServiceRulesTakeUnknownMetadata(t *testing.T) {
	c, err := f5xc.NewClient("https://tenant.example/api/config", nil)
	require.NoError(t, err)
	plan, err := c.LoadBalancers.Rules("shop").Diff(t.Context(),
		map[string]any{"metadata": map[string]any{"description": drift.Unknown}, "spec": map[string]any{}},
		[]byte(`{"metadata":{}, "spec":{"host_name":"assigned"}}`))
	require.NoError(t, err)
	require.Equal(t, "update\n  ~ metadata.description: (unset) -> (known after apply)", plan.String())
}
