package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestSyncAllWarnsOnlyOfWhatItTouches(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		warnings := func(wanted []steady.WantedDatacenter) (found []string) {
			for _, warning := range e.plan(t, wanted).Warnings {
				found = append(found, warning.Code+" "+warning.Subject)
			}
			return found
		}
		// The account has two firewalls that are off, and a shadowed rule.
		exported, err := e.Export(t.Context(), "")
		require.NoError(t, err)
		backup := &exported[0].Servers[0].NICs[0]
		backup.Rules = []ruleSpec{ruleTCP("ssh", 22)}
		assert.Equal(t, []string{"firewall-off NIC berlin/backup/public"}, warnings(exported))

		e.sim.IONOS.SetNIC(demoWeb2Backend, sim.IONOSNICState{Name: "backend", LAN: 2, FirewallActive: true})
		assert.Equal(t, []string{"blocks-everything NIC frankfurt/web-2/backend"}, warnings(frankfurt(t, `"groups": [{"name": "admin", "rules": []}]`)),
			"that NIC has no rule but the group's")
		assert.Equal(t, []string{"widens server frankfurt/web-1"}, warnings(frankfurt(t, `"servers": [{"name": "web-1", "serverGroups": ["admin"]}]`)))

		detach := frankfurt(t, `"servers": [{"name": "web-2", "nics": [{"name": "public"}]}]`)
		detach[0].Servers[0].NICs[0].Detach = []string{"admin"}
		assert.Equal(t, []string{"still-attached NIC frankfurt/web-2/public"}, warnings(detach))
	})
}
