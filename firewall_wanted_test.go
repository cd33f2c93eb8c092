package steady_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
)

func TestSyncAllRefusesBadEntriesBeforeAnyRequest(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		wanted := frankfurt(t, `"groups": [{"name": "web", "delete": true, "rules": []}], "servers": [
			{"name": "web-1", "nics": [{"name": "public", "rules": [{"protocol": "tcp"}]}, {"name": "a", "firewallType": "IN"}, {"name": "b"}]}, {}]`)
		wanted[0].Servers[0].NICs[2].Patch.Name = steady.Some("c")
		_, err := e.SyncAll(t.Context(), wanted, nil)
		require.ErrorIs(t, err, steady.ErrInvalid)
		var entries []string
		for line := range strings.Lines(err.Error()) {
			entry, _, _ := strings.Cut(strings.TrimPrefix(line, "datacenters[0]."), ":")
			entries = append(entries, entry)
		}
		assert.Equal(t, []string{"groups[0]", "servers[0].nics[0]", "servers[0].nics[1]", "servers[0].nics[2]", "servers[1]"}, entries)

		_, err = e.SyncAll(t.Context(), nil, nil)
		assert.ErrorIs(t, err, steady.ErrInvalid, "a file of rules has no data centers")
		assert.Empty(t, e.sim.Requests())
	})
}
