package ironic_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

// Each conversion here has only the options that it cannot do without.
// The lab's VLANs are management 10, web 100, db 200, backup 300 and storage 400.

func TestPacketsTypes(t *testing.T) {
	r, _, _ := newBondedRig(t, "node-1")
	r.convert(steady.NetworkTypeHybrid, ironic.ConvertOptions{VLANs: vlans{"eth1": {"db"}}, ChangeBonds: true}, "eth0:10 eth1:200")
	r.convert(steady.NetworkTypeHybridBonded,
		ironic.ConvertOptions{VLANs: vlans{"bond0": {"web"}, "eth1": {}}, ChangeBonds: true}, "eth0,eth1:10+100")
	r.convert(steady.NetworkTypeLayer2Bonded,
		ironic.ConvertOptions{VLANs: vlans{"bond0": {"web", "db"}}, NativeVLANs: map[string]string{"bond0": "db"}}, "eth0,eth1:200+100")
	r.convert(steady.NetworkTypeLayer2Individual,
		ironic.ConvertOptions{VLANs: vlans{"bond0": {}, "eth0": {"web"}, "eth1": {"backup"}}, ChangeBonds: true}, "eth0:100 eth1:300")
	r.convert(steady.NetworkTypeLayer3, ironic.ConvertOptions{VLANs: vlans{"eth0": {}, "eth1": {}}, ChangeBonds: true}, "eth0,eth1:10")
}

func TestPacketsFourPorts(t *testing.T) {
	r, _, _ := newBondedRig(t, "node-2")
	r.convert(steady.NetworkTypeLayer3, ironic.ConvertOptions{ChangeBonds: true}, "eth0,eth2:10", 10)
	r.convert(steady.NetworkTypeHybrid,
		ironic.ConvertOptions{VLANs: vlans{"eth1": {"db"}, "eth3": {"backup"}}, ChangeBonds: true}, "eth0,eth2:10 eth1:200 eth3:300", 10)
	r.convert(steady.NetworkTypeHybridBonded,
		ironic.ConvertOptions{VLANs: vlans{"bond0": {"web"}, "bond1": {"db"}, "eth1": {}, "eth3": {}}, ChangeBonds: true},
		"eth0,eth2:10+100 eth1,eth3:200")
	r.convert(steady.NetworkTypeLayer2Bonded,
		ironic.ConvertOptions{VLANs: vlans{"bond0": {"web", "backup"}}, NativeVLANs: map[string]string{"bond0": "backup"}},
		"eth0,eth2:300+100 eth1,eth3:200", 200)
	r.convert(steady.NetworkTypeLayer2Individual,
		ironic.ConvertOptions{VLANs: vlans{"bond0": {}, "bond1": {}, "eth0": {"web"}, "eth3": {"storage"}}, ChangeBonds: true}, "eth0:100 eth3:400")
}

// The driver makes a trunk port only when it plugs one, so the link has to go down once.
func TestPacketsFirstTag(t *testing.T) {
	r, _, _ := newBondedRig(t, "node-1")
	o := ironic.ConvertOptions{VLANs: vlans{"bond0": {"web"}}}
	r.refuse(steady.NetworkTypeHybridBonded, o, "DropLinks", 10)
	o.DropLinks = true
	r.convert(steady.NetworkTypeHybridBonded, o, "eth0,eth1:10+100")
}

func newTrunkedRig(t *testing.T) *rig {
	r, _, _ := newBondedRig(t, "node-1")
	r.convert(steady.NetworkTypeHybridBonded, ironic.ConvertOptions{VLANs: vlans{"bond0": {"web", "db"}}, DropLinks: true}, "eth0,eth1:10+100+200")
	return r
}

// This version of the driver leaves a subport DOWN that is added to a live link, even though it works.
func TestPacketsTags(t *testing.T) {
	r := newTrunkedRig(t)
	o := ironic.ConvertOptions{VLANs: vlans{"bond0": {"web", "backup"}}}
	r.unbroken([]int{10, 100}, func() {
		_, err := r.impatient().try(steady.NetworkTypeHybridBonded, o)
		require.ErrorContains(t, err, "TrustDriver")
	})
	r.requireWiring(parseWiring("eth0,eth1:10+100+200"))
	o.TrustDriver = true
	r.convert(steady.NetworkTypeHybridBonded, o, "eth0,eth1:10+100+300", 10, 100)
	r.convert(steady.NetworkTypeLayer3, ironic.ConvertOptions{VLANs: vlans{"bond0": {}}}, "eth0,eth1:10", 10)

	r.Configure("eth0,eth1:10+200")
	verify := func(ctx context.Context, _ *ironic.Node) error { return r.Ping(ctx, 200) }
	r.convert(steady.NetworkTypeHybridBonded, ironic.ConvertOptions{VLANs: vlans{"bond0": {"db"}}, Verify: verify}, "eth0,eth1:10+200", 10)
}

// An LACP bond answers ARP on a member of its own choice, so only pings judge it.
func TestPacketsLACP(t *testing.T) {
	r := newRig(t, "node-1")
	r.AddVIF("management", "portgroup_uuid", r.AddLACPBond())
	_, err := r.try(steady.NetworkTypeHybridBonded, ironic.ConvertOptions{VLANs: vlans{"bond0": {"web"}}, DropLinks: true})
	require.NoError(t, err)
	r.RequirePings("lacp=eth0,eth1:10+100")
	r.refuse(steady.NetworkTypeHybrid, ironic.ConvertOptions{VLANs: vlans{"bond0": {}, "eth1": {"db"}}, ChangeBonds: true}, "node-1-bond", 10, 100)
}

func TestPacketsForgottenPort(t *testing.T) {
	r := newRig(t, "node-1")
	r.BindUnlisted(1, "db")
	r.requireWiring(parseWiring("eth1:200"))
	o := ironic.ConvertOptions{VLANs: vlans{"eth0": {}, "eth1": {}}}
	r.refuse(steady.NetworkTypeLayer2Individual, o, "DetachVLANs", 200)
	o.DetachVLANs = true
	r.convert(steady.NetworkTypeLayer2Individual, o, "")
}

// whileSwitchIsDown makes a call while Neutron cannot reach the switch.
func (r *rig) whileSwitchIsDown(to steady.NetworkType, o ironic.ConvertOptions) (*ironic.Conversion, error) {
	r.SetSwitchReachable(false)
	defer r.SetSwitchReachable(true)
	return r.impatient().try(to, o)
}

func TestPacketsSwitchDownForTags(t *testing.T) {
	r := newTrunkedRig(t)
	o := ironic.ConvertOptions{VLANs: vlans{"bond0": {"web", "backup"}}}
	r.unbroken([]int{10, 100}, func() {
		_, err := r.whileSwitchIsDown(steady.NetworkTypeHybridBonded, o)
		require.Error(t, err)
	})
	o.Rebind = true
	r.convert(steady.NetworkTypeHybridBonded, o, "eth0,eth1:10+100+300")
}

func TestPacketsSwitchDownForANativeVLAN(t *testing.T) {
	r := newRig(t, "node-1")
	const to = steady.NetworkTypeLayer2Individual
	r.convert(to, ironic.ConvertOptions{VLANs: vlans{"eth1": {"db"}}}, "eth1:200")

	// A removal that the switch has missed leaves no sign in either API, so it returns nil, and says that it is only recorded.
	remove := ironic.ConvertOptions{VLANs: vlans{"eth1": {}}}
	result, err := r.whileSwitchIsDown(to, remove)
	require.NoError(t, err)
	detach := slices.IndexFunc(result.Steps, func(step ironic.Step) bool { return step.Kind == ironic.StepDetach })
	require.NotEqual(t, -1, detach)
	require.True(t, result.Steps[detach].OnlyRecorded)
	r.requireWiring(parseWiring("eth1:200"))
	remove.Rebind, remove.ManagementNetwork = true, "management" // An empty link is cleared by plugging it into this network for a moment.
	r.convert(to, remove, "")

	add := ironic.ConvertOptions{VLANs: vlans{"eth1": {"web"}}}
	_, err = r.whileSwitchIsDown(to, add)
	require.Error(t, err)
	r.convert(to, add, "eth1:100")
}

// A bare detach and attach of the bond's VIF is the least that any change of members can cost.
func TestPacketsOutageOfABondChange(t *testing.T) {
	r, vif, bond := newBondedRig(t, "node-1")
	r.RequirePings("eth0:10") // eth0 is in the bond throughout.
	outage := func(change func()) time.Duration {
		watch := r.Watch(10)
		change()
		pings := watch.Stop()
		require.False(t, pings.Silent, "%s", pings)
		return pings.LongestGap
	}
	convert := func(to steady.NetworkType, onEth1 ...string) func() {
		return func() {
			_, err := r.try(to, ironic.ConvertOptions{VLANs: vlans{"eth1": onEth1}, ChangeBonds: true})
			require.NoError(t, err)
		}
	}
	replug := func() {
		r.Do(http.MethodDelete, r.Path("vifs/"+vif), nil)
		r.Do(http.MethodPost, r.Path("vifs"), object{"id": vif, "portgroup_uuid": bond})
	}

	var bare, leave, join []time.Duration
	for range 3 {
		bare = append(bare, outage(replug))
		leave = append(leave, outage(convert(steady.NetworkTypeHybrid, "db")))
		join = append(join, outage(convert(steady.NetworkTypeLayer3)))
	}
	r.requireWiring(parseWiring("eth0,eth1:10"))
	median := func(outages []time.Duration) float64 { return slices.Sorted(slices.Values(outages))[1].Seconds() }
	t.Logf("management was down for %v in a bare detach and attach, %v when eth1 left (%.2f times that), and %v when it joined (%.2f)",
		bare, leave, median(leave)/median(bare), join, median(join)/median(bare))
	require.Greater(t, median(bare), 1.0, "the pings must see the outage")
	assert.LessOrEqual(t, median(leave), 1.2*median(bare))
	assert.LessOrEqual(t, median(join), 1.2*median(bare))
}
