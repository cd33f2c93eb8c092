package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

type vlans = map[string][]string

// bonded is a node in layer3, or with tagged VLANs in hybrid-bonded, as another tool made it.
func bonded(tagged ...string) *world {
	w := newWorld(2)
	w.addVIF(w.addGroup(0, 1), management, tagged...)
	return w
}

func TestStepsReadAsSentences(t *testing.T) {
	_, steps := bonded("100").run(t, request(steady.NetworkTypeHybrid, vlans{"bond0": {}, "eth1": {"200"}}), all)
	var sentences []string
	for _, step := range steps {
		sentences = append(sentences, step.String())
	}
	assert.Equal(t, []string{
		"mark the port on VLAN 10 (net10) with its deployment",
		"mark the port on VLAN 10 (net10) as a management port",
		"create a native port on VLAN 200 (net200) for eth1",
		"mark the port on VLAN 10 (net10) as bound in trunk mode",
		"remove tagged VLAN 100 from bond0",
		"turn maintenance on",
		"take eth1 out of bond0",
		"turn maintenance off",
		"detach the management port on VLAN 10 (net10) from bond0 (drops the link)",
		"attach the management port on VLAN 10 (net10) to bond0",
		"attach native VLAN 200 (net200) to eth1",
	}, sentences)
}

func TestManagementIsDownOnlyForItsOwnDetachAndAttach(t *testing.T) {
	w := bonded()
	for _, r := range []plan.Request{
		request(steady.NetworkTypeHybrid, vlans{"eth1": {"200"}}), request(steady.NetworkTypeLayer3, nil),
	} {
		var steps []plan.Step
		w, steps = w.run(t, r, all)
		detach := slices.IndexFunc(steps, func(s plan.Step) bool { return s.Kind == plan.Detach && s.Claim.Role == plan.Management })
		assert.Equal(t, "attach the management port on VLAN 10 (net10) to bond0", steps[detach+1].String(), "in %q", steps)
	}
}

func TestRefusals(t *testing.T) {
	const layer3, hybrid, hybridBonded = steady.NetworkTypeLayer3, steady.NetworkTypeHybrid, steady.NetworkTypeHybridBonded
	const layer2, individual = steady.NetworkTypeLayer2Bonded, steady.NetworkTypeLayer2Individual
	vif := func(w *world) string { return w.Groups[0].VIF }
	for want, c := range map[string]struct {
		to    steady.NetworkType
		vlans vlans
		setUp func(*world, *plan.Request)
	}{
		"set ChangeBonds to allow it":            {hybrid, nil, func(_ *world, r *plan.Request) { r.ChangeBonds = false }},
		"takes VLAN 100 (net100) off bond0":      {layer3, nil, nil},
		`no network has the id, name or VLAN`:    {hybridBonded, vlans{"bond0": {"999"}}, nil},
		`no port "eth7", only bond0, eth0, eth1`: {hybrid, vlans{"eth7": {"100"}}, nil},
		"eth1 is named twice":                    {hybrid, vlans{"eth1": {"100"}, "MAC:1": {"200"}}, nil},
		"eth1 is in a bond under layer3":         {layer3, vlans{"eth1": {"100"}}, nil},
		"bond0 has no members":                   {individual, vlans{"bond0": {"100"}}, nil},
		"bond0 needs a native VLAN":              {layer2, vlans{"bond0": {"100", "200"}}, nil},
		"is the management network":              {layer2, vlans{"bond0": {management}}, nil},
		"with them the type is hybrid-bonded":    {layer3, vlans{"bond0": {"100"}}, nil},
		"without one the type is layer3":         {hybridBonded, vlans{"bond0": {}}, nil},
		"management network is native on bond0":  {hybridBonded, nil, func(_ *world, r *plan.Request) { r.NativeVLANs["bond0"] = "100" }},
		"is not among the VLANs of eth1":         {hybrid, vlans{"eth1": {"100"}}, func(_ *world, r *plan.Request) { r.NativeVLANs["eth1"] = "200" }},
		"list all its VLANs":                     {hybrid, nil, func(_ *world, r *plan.Request) { r.NativeVLANs["eth1"] = "200" }},
		"manages its port group bond0":           {hybridBonded, nil, func(w *world, _ *plan.Request) { w.Groups[0].Dynamic = true }},
		`bond0 has the mode "802.3ad"`:           {hybridBonded, nil, func(_ *world, r *plan.Request) { r.BondMode = "balance-rr" }},
		"eth1 has no local_link_connection":      {hybrid, vlans{"eth1": {"100"}}, func(w *world, _ *plan.Request) { w.Ports[1].SwitchPort = "" }},
		"it has no ports":                        {layer3, nil, func(w *world, _ *plan.Request) { w.Ports = nil }},
		"hybrid needs two ports":                 {hybrid, nil, func(w *world, _ *plan.Request) { w.Ports = w.Ports[:1] }},
		"fits 2 networks": {hybridBonded, vlans{"bond0": {"100"}}, func(_ *world, r *plan.Request) {
			r.Matches["100"] = append(r.Matches["100"], plan.Network{ID: "other", Name: "100"})
		}},
		"is not a VLAN": {hybridBonded, vlans{"bond0": {"flat"}}, func(_ *world, r *plan.Request) { r.Matches["flat"] = []plan.Network{{ID: "flat"}} }},
		`is on the physical network "b", and the port is on "a"`: {hybrid, vlans{"eth1": {"200"}}, func(w *world, r *plan.Request) {
			w.Ports[1].PhysicalNetwork, r.Matches["200"][0].PhysicalNetwork = "a", "b"
		}},
		`would bond eth0 on the physical network "" with eth1 on "a"`: {hybridBonded, nil, func(w *world, _ *plan.Request) {
			w.Ports[1].Group, w.Ports[1].PhysicalNetwork = "", "a"
		}},
		"it has pxe_enabled": {hybridBonded, nil, func(w *world, _ *plan.Request) {
			w.Ports[1].Group, w.Ports[1].PXE, w.Groups[0].NoStandalone = "", true, true
		}},
		"would take that host's link down": {hybrid, nil, func(w *world, _ *plan.Request) {
			w.edit(vif(w), func(p *plan.NeutronPort) { p.Binding.Host = "another-node" })
		}},
		"the switch has other members in bond0": {hybrid, nil, func(w *world, r *plan.Request) { w.Ports[1].Group, r.ChangeBonds = "", false }},
		"set DetachVLANs to unbind it":          {layer2, nil, func(w *world, r *plan.Request) { w.Groups[0].VIF, r.ManagementNetwork = "", "400" }},
		"takes VLAN 10 (net10), VLAN 100":       {layer3, nil, func(_ *world, r *plan.Request) { r.ManagementNetwork = "400" }},
		"the node has another management port": {layer3, vlans{"bond0": {}}, func(w *world, r *plan.Request) {
			w.edit(vif(w), func(p *plan.NeutronPort) { p.MadeFor = plan.Claim{Owner: "node", Role: plan.Management} })
			r.ManagementNetwork = "400"
		}},
		"layer3 needs one": {layer3, nil, func(w *world, r *plan.Request) { *w, r.ManagementNetwork = *newWorld(2), "" }},
	} {
		t.Run(want, func(t *testing.T) {
			w, r := bonded("100"), request(c.to, c.vlans)
			r.DetachVLANs = false
			if c.setUp != nil {
				c.setUp(w, &r)
			}
			_, err := plan.Plan(w.visible(), r)
			require.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, want)
		})
	}
}

func homes(w *world) string {
	return fmt.Sprint(carriers(w.visible(), steady.NetworkTypeLayer2Bonded))
}

func TestWhichPortsShareABond(t *testing.T) {
	assert.Equal(t, "map[bond0:[eth0 eth1]]", homes(newWorld(2)))
	assert.Equal(t, "map[bond0:[eth0 eth2] bond1:[eth1 eth3]]", homes(newWorld(4)))

	twoFabrics := newWorld(4)
	twoFabrics.Ports[2].PhysicalNetwork, twoFabrics.Ports[3].PhysicalNetwork = "storage", "storage"
	assert.Equal(t, "map[bond0:[eth0 eth1] bond1:[eth2 eth3]]", homes(twoFabrics))

	// The switch's own bonds may be set by hand, so ports go back to the groups that they came from.
	paired := newWorld(4)
	second, first := paired.addGroup(2, 3), paired.addGroup(0, 1)
	apart, _ := paired.run(t, request(steady.NetworkTypeLayer2Individual, nil), all)
	again, _ := apart.run(t, request(steady.NetworkTypeLayer3, nil), all)
	for i, group := range []string{first, first, second, second} {
		assert.Equal(t, group, again.Ports[i].Group)
	}
}

func TestManagementNetworkNeedNotBeNamed(t *testing.T) {
	convert := func(w *world, to steady.NetworkType, vlans vlans) *world {
		r := request(to, vlans)
		r.ManagementNetwork, r.DetachVLANs = "", false
		w, _ = w.run(t, r, all)
		state := w.visible()
		assert.Equal(t, to, state.Type(state.GuessManagementNetwork()))
		return w
	}
	start := bonded()
	end := convert(convert(start, steady.NetworkTypeLayer2Individual, nil), steady.NetworkTypeLayer3, nil)
	assert.Equal(t, start.Groups[0].VIF, end.Groups[0].VIF)

	// A port with an address on a network that the caller calls a VLAN stays where it is.
	end = convert(start, steady.NetworkTypeLayer2Bonded, vlans{"bond0": {management}})
	assert.Equal(t, start.Groups[0].VIF, end.Groups[0].VIF)
}

func BenchmarkPlanEveryVLAN(b *testing.B) {
	r := request(steady.NetworkTypeHybridBonded, vlans{})
	for number := 11; number <= 4094; number++ {
		id := fmt.Sprint(number)
		r.VLANs["bond0"], r.Matches[id] = append(r.VLANs["bond0"], id), []plan.Network{network(id)}
	}
	state := bonded().visible()
	for b.Loop() {
		_, err := plan.Plan(state, r)
		require.NoError(b, err)
	}
}
