package steady_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

// moveSSH takes the rule out of the group admin, and gives it to one of the group's NICs.
const moveSSH = `"groups": [{"name": "admin", "rules": []}],
	"servers": [{"name": "db-1", "nics": [{"name": "backend", "rules": [` + sshFromBastion + `]}]}]`

func TestAResumedSyncAllKeepsTrafficFlowing(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		e.sim.IONOS.Configure(sim.IONOSSettings{KeepFailed: true})
		wanted := frankfurt(t, `"groups": [{"name": "admin", "rules": []}],
			"servers": [{"name": "web-2", "nics": [{"name": "public", "rules": [`+sshFromBastion+`]}]}]`)
		var done []string
		options := &steady.SyncAllOptions{Prune: true, AllowEmpty: true, OnStep: func(s *steady.FirewallStep) { done = append(done, s.Subject.Path) }}
		e.sim.IONOS.RemoveRule("00000000-0000-4000-8000-00000000c013", "00000000-0000-4000-8000-00000000c111")
		e.sim.Inject(sim.Fault{Kind: sim.FailAsync, Route: "POST", Times: 1})
		result, err := e.SyncAll(t.Context(), wanted, options)
		require.ErrorIs(t, err, steady.ErrRequestFailed)
		assert.Same(t, result.Steps[0], result.Failed)

		_, err = e.client(t).SyncAll(t.Context(), wanted, options)
		require.NoError(t, err)
		assert.Equal(t, []string{"frankfurt/web-2/public", "frankfurt/admin"}, done, "the NIC gains the rule first")
	})
}

func TestSyncAllDoesNoMoreThanWasApproved(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(api *sim.IONOS)
		refused   bool
	}{
		"the group's rule goes, so the NIC's would widen": {func(api *sim.IONOS) { api.RemoveRule(demoAdminGroup, "00000000-0000-4000-8000-00000000c103") }, true},
		"a rule that was to go goes": {func(api *sim.IONOS) {
			api.RemoveRule("00000000-0000-4000-8000-00000000c023", "00000000-0000-4000-8000-00000000c122")
		}, false},
		"a rule arrives": {func(api *sim.IONOS) { api.AddRule(demoAdminGroup, sim.IONOSRule{Protocol: "ESP"}) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			onDemo(t, func(t *testing.T, e *env) {
				approve := func(*steady.SyncAllResult) error {
					c.meanwhile(e.sim.IONOS)
					return nil
				}
				_, err := e.SyncAll(t.Context(), frankfurt(t, moveSSH), &steady.SyncAllOptions{Prune: true, AllowEmpty: true, Approve: approve})
				assert.Equal(t, c.refused, errors.Is(err, steady.ErrConflict), err)
				assert.Equal(t, c.refused, len(e.sim.Writes()) == 0)
			})
		})
	}
}

func TestSyncAllNoticesAWriterThatUndoesAStep(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		turnOff := func(*steady.FirewallStep) {
			e.sim.IONOS.SetNIC(demoWeb2Backend, sim.IONOSNICState{Name: "backend", LAN: 2})
		}
		wanted := frankfurt(t, `"servers": [{"name": "web-2", "nics": [{"name": "backend", "firewallActive": true}]}]`)
		_, err := e.SyncAll(t.Context(), wanted, &steady.SyncAllOptions{OnStep: turnOff})
		assert.ErrorIs(t, err, steady.ErrConflict)
		assert.ErrorContains(t, err, "turn the firewall on")
	})
}

func TestSyncAllListsTheNICsThatItOmits(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		wanted := frankfurt(t, `"servers": [{"name": "web-1"}, {"name": "web-2", "nics": [{"name": "public"}, {"name": "backend"}]}]`)
		result, err := e.SyncAll(t.Context(), wanted, &steady.SyncAllOptions{ListOmitted: true})
		require.NoError(t, err)
		var paths []string
		for _, nic := range result.Omitted {
			paths = append(paths, nic.Path())
		}
		assert.Equal(t, []string{"frankfurt/web-1/public", "frankfurt/db-1/backend", "frankfurt/bastion/public", "berlin/web-1/public", "berlin/backup/public"}, paths)
	})
}
