package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAServerComesWithItsGroupsAndNICs(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		server, err := e.FindServer(t.Context(), "", "web-2")
		require.NoError(t, err)
		assert.Equal(t, []string{demoAdminGroup}, server.SecurityGroupIDs)
		require.Len(t, server.NICs, 2)
		assert.Equal(t, "frankfurt/web-2/public", server.NICs[0].Path())
		assert.Equal(t, "https", server.NICs[0].Rules[0].Name)
		assert.Empty(t, server.NICs[0].SecurityGroupIDs, "a NIC's groups do not include its server's")
	})
}
