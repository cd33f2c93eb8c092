package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIONOSListings(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		count := func(n int, err error) int {
			require.NoError(t, err)
			return n
		}
		for datacenter, want := range map[string][3]int{"": {6, 7, 2}, "berlin": {2, 2, 0}} {
			servers, serversErr := e.ListServers(t.Context(), datacenter)
			nics, nicsErr := e.ListNICs(t.Context(), datacenter, "")
			groups, groupsErr := e.ListSecurityGroups(t.Context(), datacenter)
			assert.Equal(t, want, [3]int{count(len(servers), serversErr), count(len(nics), nicsErr), count(len(groups), groupsErr)})
		}
		nics, err := e.ListNICs(t.Context(), "", "web-2")
		assert.Equal(t, 2, count(len(nics), err))
	})
}
