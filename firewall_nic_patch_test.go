package steady_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/sim"
)

func TestUpdateNICChangesOnlyWhatIsGiven(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		patch := steady.NICPatch{
			FirewallActive: steady.Some(false), FirewallDirection: steady.Some(steady.DirectionBidirectional), IPs: steady.Some([]string{"10.0.0.9", "10.0.0.1"}),
		}
		for range 2 {
			nic, _, err := e.UpdateNIC(t.Context(), e.nic, patch)
			require.NoError(t, err)
			assert.Len(t, nic.Rules, 2)
		}
		state, _ := e.sim.IONOS.NIC(e.nic.NICID)
		assert.Equal(t, sim.IONOSNICState{Name: "public", LAN: 1, IPs: []string{"10.0.0.9", "10.0.0.1"}, FirewallType: "BIDIRECTIONAL"}, state)
		assert.Equal(t, []string{"PATCH"}, e.methods(), "the second call has nothing to write")

		nic, _, err := e.UpdateNIC(t.Context(), e.nic, steady.NICPatch{IPs: steady.Some([]string(nil))})
		require.NoError(t, err)
		assert.Equal(t, []string{"192.0.2.1"}, nic.IPs, "the API assigns one")

		e.sim.ClearRequests()
		for _, bad := range []steady.NICPatch{
			{FirewallActive: steady.Null[bool]()}, {FirewallDirection: steady.Some[steady.Direction]("")},
			{IPs: steady.Some([]string{"::1"})}, {IPs: steady.Some([]string{"10.0.0.1", "10.0.0.1"})},
		} {
			_, _, err := e.UpdateNIC(t.Context(), e.nic, bad)
			assert.ErrorIs(t, err, steady.ErrInvalid)
		}
		assert.Empty(t, e.sim.Requests())

		e.sim.IONOS.RemoveOwner(e.nic.NICID)
		_, _, err = e.UpdateNIC(t.Context(), e.nic, patch)
		assert.ErrorIs(t, err, steady.ErrNotFound)
		_, err = e.AttachSecurityGroups(t.Context(), e.nic, e.group.GroupID)
		assert.ErrorIs(t, err, steady.ErrNotFound)
	})
}

func TestUpdateNICSetsIPv6Addresses(t *testing.T) {
	onDemo(t, func(t *testing.T, e *env) {
		for _, ips := range [][]string{{"2001:db8::1", "2001:db8::2"}, {"2001:DB8:0::2", "2001:db8::1"}} {
			nic, _, err := e.UpdateNIC(t.Context(), e.nic, steady.NICPatch{IPv6IPs: steady.Some(ips)})
			require.NoError(t, err)
			assert.Equal(t, []string{"2001:db8::1", "2001:db8::2"}, nic.IPv6IPs)
			assert.Equal(t, []string{"192.0.2.1"}, nic.IPs)
		}
		assert.Equal(t, []string{"PATCH"}, e.methods(), "another order and spelling is no change")

		for _, ips := range [][]string{{}, {"192.0.2.1"}, {"::ffff:192.0.2.1"}, {"fe80::1%eth0"}, {"2001:db8::1", "2001:DB8::1"}} {
			assert.ErrorIs(t, steady.NICPatch{IPv6IPs: steady.Some(ips)}.Validate(), steady.ErrInvalid, ips)
		}
	})
}
