package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAServersGroupReachesOnlyItsOwnNICs(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		// The group admin is on the server db-1, and not on web-1. It loses its rule only once its own NICs let everything through.
		order := func(server, nic string) []string {
			return headings(e.plan(t, frankfurt(t, `"groups": [{"name": "admin", "rules": []}],
				"servers": [{"name": "`+server+`", "nics": [{"name": "`+nic+`", "firewallActive": false}]}]`)))
		}
		assert.Equal(t, []string{"frankfurt/db-1/backend: turn the firewall off", "frankfurt/admin: change the rules"}, order("db-1", "backend"))
		assert.Equal(t, []string{"frankfurt/admin: change the rules", "frankfurt/web-1/public: turn the firewall off"}, order("web-1", "public"))
	})
}
