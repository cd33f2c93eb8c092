package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestNICLifecycle(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		spec := steady.NICSpec{Name: "storage", LAN: 2, Rules: []ruleSpec{ruleTCP("nfs", 2049), ruleTCP("nfs", 2049)}}
		made, _, err := e.CreateNIC(t.Context(), e.nic.DatacenterID, e.nic.ServerID, spec)
		require.NoError(t, err)
		assert.Len(t, made.Rules, 1, "a rule that is listed twice is made once")

		found, err := e.FindNIC(t.Context(), "frankfurt", "web-1", "storage")
		require.NoError(t, err)
		assert.Equal(t, "frankfurt/web-1/storage", found.Path())
		_, err = e.DeleteNIC(t.Context(), found.NICRef)
		require.NoError(t, err)
		_, _, err = e.GetNIC(t.Context(), made.NICRef)
		assert.ErrorIs(t, err, steady.ErrNotFound)
	})
}
