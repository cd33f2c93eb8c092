package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// allowing gives a request every permission, and the matches of its networks and ports.
func (w *world) allowing(r plan.Request) plan.Request {
	r.ChangeBonds, r.DetachVLANs, r.TrustSubports = true, true, w.silent
	r.Matches, r.PortMatches = request("", nil).Matches, map[string][]string{}
	for _, v := range r.LaidOutVLANs() {
		if v.Port != "" {
			r.PortMatches[v.Port] = []string{v.Port}
		}
	}
	return r
}

// soundWorld is a random node that a conversion has put in order.
func soundWorld(t *testing.T, rng *rand.Rand) *world {
	w := randomWorld(rng)
	r, _ := randomRequest(rng, w)
	w, _ = w.run(t, r, all)
	return w
}

// randomLayout bonds the ports in any way. It also returns what each switch port must then carry.
func randomLayout(rng *rand.Rand, w *world) (plan.Request, map[string]string) {
	members := map[string][]string{}
	for _, port := range w.Ports {
		link := []string{port.Name, "bond0", "bond1", "bond2"}[rng.IntN(4)]
		members[link] = append(members[link], port.Name)
	}
	r, want := plan.Request{Action: plan.Sync}, map[string]string{}
	isManaged := rng.IntN(3) == 0
	for _, name := range slices.Sorted(maps.Keys(members)) {
		layout := plan.LinkLayout{Name: name, NoNative: true, Tagged: []plan.VLAN{}}
		if strings.HasPrefix(name, "bond") {
			layout.Members, layout.Mode = members[name], plan.BondModes[rng.IntN(2)*3+1]
		}
		vlans := someVLANs(rng)
		if !isManaged && rng.IntN(2) == 0 {
			vlans, isManaged = append([]string{management}, vlans...), true
		}
		for i, vlan := range vlans {
			v := plan.VLAN{Network: vlan, Addresses: [][]string{nil, nil, {plan.AnyAddress}}[rng.IntN(3)]}
			if i == 0 {
				layout.Native, layout.NoNative = &v, false
			} else {
				layout.Tagged = append(layout.Tagged, v)
			}
		}
		for _, port := range members[name] {
			if len(vlans) > 0 {
				want[port] = fmt.Sprint(vlans[0], slices.Sorted(slices.Values(vlans[1:])))
			}
		}
		r.Links = append(r.Links, layout)
	}
	return w.allowing(r), want
}

// bonds describes which ports share a bond, and its mode.
func (w *world) bonds() []string {
	var bonds []string
	for _, group := range w.Groups {
		if binding := w.bindingOf(group.ID); len(binding.SwitchPorts) > 0 {
			bonds = append(bonds, fmt.Sprint(binding.SwitchPorts, binding.BondMode))
		}
	}
	slices.Sort(bonds)
	return bonds
}

// idlePortsOfOurs returns those that conversions have made, and that are neither on the switch nor kept for management.
func (w *world) idlePortsOfOurs() []string {
	state, live := w.visible(), w.livePorts()
	kept, _ := state.ManagementPort(state.GuessManagementNetwork())
	var idle []string
	for id, port := range w.NeutronPorts {
		if port.MadeFor != (plan.Claim{}) && id != kept.ID && !slices.Contains(live[port.Network], id) {
			idle = append(idle, id)
		}
	}
	return idle
}

// reach runs a request, and checks that it can be cut short anywhere, and then be resumed or rolled back.
func (w *world) reach(t *testing.T, r plan.Request) (*world, []plan.Step) {
	t.Helper()
	end, steps := w.run(t, r, all)
	settled := r
	settled.Rebind = false
	_, again := end.run(t, settled, 0)
	require.Empty(t, again, "a second call makes no write, after %q", steps)
	for cut := 1; cut < len(steps); cut++ {
		half := w.after(t, steps[:cut])
		resumed, rest := half.run(t, r, all)
		require.Equal(t, end.onSwitch(), resumed.onSwitch(), "cut after %q, then %q", steps[:cut], rest)
		require.Equal(t, end.bonds(), resumed.bonds(), "cut after %q, then %q", steps[:cut], rest)
		require.Empty(t, resumed.idlePortsOfOurs(), "cut after %q, then %q", steps[:cut], rest)
		if steps[cut-1].Phase != plan.CleanUp {
			requireRollback(t, w, half, steps, cut)
		}
	}
	return end, steps
}

func forSeeds(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	seeds := uint64(40)
	if *long {
		seeds = 2_000
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 1))) })
	}
}

func TestAnyLayoutIsReachedAndAnExportUndoesIt(t *testing.T) {
	forSeeds(t, func(t *testing.T, rng *rand.Rand) {
		start := soundWorld(t, rng)
		for range 2 {
			export, err := start.visible().Export(start.visible().GuessManagementNetwork())
			require.NoError(t, err)
			export = start.allowing(export)
			export.DetachVLANs = false
			_, steps := start.run(t, export, 0)
			require.Empty(t, steps, "an export asks for no change: %+v", export)

			r, want := randomLayout(rng, start)
			changed, steps := start.reach(t, r)
			require.Equal(t, want, changed.onSwitch(), "after %q", steps)
			assert.Equal(t, shapeOf(changed.visible()), shapeOf(start.visible(broughtBy(r)...).After(steps)), "the forecast of %q", steps)

			undone, steps := changed.reach(t, export)
			require.Equal(t, start.onSwitch(), undone.onSwitch(), "after %q", steps)
			require.Equal(t, start.bonds(), undone.bonds(), "after %q", steps)
			if export.ManagementNetwork == management { // A layout that tags the management network gives that port up.
				require.Equal(t, start.foreignPorts(), undone.foreignPorts(), "after %q", steps)
			}
			start = changed
		}
	})
}

// carelessLayout says any part of anything, whether that makes sense or not.
func carelessLayout(rng *rand.Rand) plan.Request {
	r := plan.Request{Action: plan.Sync}
	if rng.IntN(3) == 0 {
		r.Type = steady.NetworkTypes()[rng.IntN(5)]
	}
	names := []string{"bond0", "bond1", "eth0", "eth1"}
	for _, i := range rng.Perm(len(names))[:rng.IntN(3)] {
		layout := plan.LinkLayout{Name: names[i], NoNative: rng.IntN(6) == 0}
		if i < 2 && rng.IntN(2) == 0 {
			layout.Members = [][]string{{}, {"eth0"}, {"eth1"}, {"eth0", "eth1"}}[rng.IntN(4)]
		}
		if i < 2 && rng.IntN(5) == 0 {
			layout.Mode = "balance-rr"
		}
		if !layout.NoNative && rng.IntN(2) == 0 {
			layout.Native = &plan.VLAN{Network: networks[rng.IntN(len(networks))]}
		}
		if rng.IntN(2) == 0 {
			layout.Tagged = []plan.VLAN{}
			for _, vlan := range someVLANs(rng) {
				layout.Tagged = append(layout.Tagged, plan.VLAN{Network: vlan})
			}
		}
		r.Links = append(r.Links, layout)
	}
	return r
}

func TestPartOfALayoutIsRefusedOrReached(t *testing.T) {
	forSeeds(t, func(t *testing.T, rng *rand.Rand) {
		w := soundWorld(t, rng)
		for range 6 {
			r := w.allowing(carelessLayout(rng))
			r.DetachVLANs = false
			if _, err := plan.Plan(w.visible(), r); err != nil {
				require.ErrorIs(t, err, steady.ErrInvalid)
				continue
			}
			links, _ := json.Marshal(r.Links)
			t.Logf("the switch has %v in %v, and is to get %s %s", w.onSwitch(), w.bonds(), r.Type, links)
			w, _ = w.reach(t, r)
		}
	})
}

// shapeOf describes the links that a state has, with no ids.
func shapeOf(s *plan.State) []string {
	var links []string
	for _, link := range s.Links() {
		vif := s.NeutronPorts[link.VIF]
		text := fmt.Sprint(link.Group.Mode, vif.Network, len(vif.Addresses))
		for _, port := range link.Ports {
			text += " " + port.Name
		}
		if vif.Trunk != nil {
			for _, sub := range vif.Trunk.Subports {
				text += fmt.Sprint(" +", sub.Tag, s.NeutronPorts[sub.Port].Network, len(s.NeutronPorts[sub.Port].Addresses))
			}
		}
		if len(link.Ports) > 0 {
			links = append(links, text)
		}
	}
	slices.Sort(links)
	return links
}

func TestAttachAndDetachLeaveTheRest(t *testing.T) {
	forSeeds(t, func(t *testing.T, rng *rand.Rand) {
		start := soundWorld(t, rng)
		links := slices.DeleteFunc(start.visible().Links(), func(l plan.Link) bool { return len(l.Ports) == 0 })
		link := links[rng.IntN(len(links))]
		r := start.allowing(plan.Request{Action: plan.AttachVLAN, Link: link.Name, VLAN: plan.VLAN{Network: "500"}, Rebind: rng.IntN(4) == 0})
		r.Matches["500"], r.DetachVLANs = []plan.Network{network("500")}, false
		start.Networks["500"] = r.Matches["500"]

		attached, steps := start.reach(t, r)
		want := start.onSwitch()
		for _, port := range link.Ports {
			want[port.Name] = fmt.Sprint(start.wires[port.Name].native, append(slices.Clone(start.wires[port.Name].tags), 500))
			if link.VIF == "" {
				want[port.Name] = "500[]"
			}
		}
		require.Equal(t, want, attached.onSwitch(), "after %q", steps)

		r.Action, r.Link, r.Rebind = plan.DetachVLAN, "", false
		detached, steps := attached.reach(t, r)
		require.Equal(t, start.onSwitch(), detached.onSwitch(), "after %q", steps)
		require.Equal(t, start.livePorts(), detached.livePorts(), "after %q", steps)
		require.Len(t, detached.NeutronPorts, len(start.NeutronPorts))
	})
}

func TestReleaseLeavesNothingOfOurs(t *testing.T) {
	forSeeds(t, func(t *testing.T, rng *rand.Rand) {
		w := soundWorld(t, rng)
		r := plan.Request{Action: plan.Release, DetachVLANs: true, DropLinks: true}
		if rng.IntN(2) == 0 {
			for _, link := range w.linkIDs() {
				if vif := w.vifOf(link); *vif != "" {
					w.unplug(*vif)
					*vif = ""
				}
			}
			w.Undeployed, r = true, plan.Request{Action: plan.Release, ChangeBonds: true}
		}
		steps, err := plan.Plan(w.visible(), r)
		require.NoError(t, err)
		for cut := range len(steps) + 1 {
			end, _ := w.after(t, steps[:cut]).run(t, r, all)
			for _, port := range end.NeutronPorts {
				require.Zero(t, port.MadeFor, "after %q", steps)
				// A port's deployment is unmarked last, and by then nothing leads to the port.
				isLost := cut < len(steps) && cut > 0 && steps[cut].Port == port.ID && steps[cut].Claim.Role == plan.Deployment
				require.True(t, len(port.Marks) == 0 || isLost, "%v is left after %q", port.Marks, steps)
				require.False(t, port.Trunk != nil && port.Trunk.Ours, "after %q", steps)
			}
			for _, port := range end.Ports {
				require.Empty(t, port.LastGroup)
			}
			for _, group := range end.Groups {
				isKept := strings.HasPrefix(group.ID, "group") || (!r.ChangeBonds && len(end.bindingOf(group.ID).SwitchPorts) > 0)
				require.True(t, isKept, "after %q", steps)
			}
		}
	})
}

func TestLayoutRefusals(t *testing.T) {
	type links = []plan.LinkLayout
	both, web := []string{"eth0", "eth1"}, &plan.VLAN{Network: "200"}
	for want, r := range map[string]plan.Request{
		"listed as a link, and as a member of bond0":  {Links: links{{Name: "bond0", Members: both}, {Name: "eth1"}}},
		"eth0 is listed in bond0, and again in bond1": {Links: links{{Name: "bond0", Members: both}, {Name: "bond1", Members: both}}},
		"only a bond has members":                     {Links: links{{Name: "eth0", Members: both}}},
		`no port "eth7"`:                              {Links: links{{Name: "bond0", Members: []string{"eth7"}}}},
		`"lacp" is not one of`:                        {Links: links{{Name: "bond0", Mode: "lacp"}}},
		"changes the mode of bond0":                   {Links: links{{Name: "bond0", Mode: "balance-rr"}}},
		"which is not hybrid":                         {Type: steady.NetworkTypeHybrid, Links: links{{Name: "bond0", Members: both}}},
		"eth1 is in a bond under layer3":              {Type: steady.NetworkTypeLayer3, Links: links{{Name: "eth1", Native: web}}},
		"make the type hybrid-bonded":                 {Type: steady.NetworkTypeLayer3},
		"is native on bond0":                          {Type: steady.NetworkTypeHybridBonded, Links: links{{Name: "bond0", Native: web}}},
		"does not say what becomes of that":           {Links: links{{Name: "eth1", Native: web}}},
		"list its tagged VLANs too":                   {Links: links{{Name: "bond0", Native: web}}},
		"list its native and its tagged VLANs":        {Links: links{{Name: "bond0", Members: both[:1]}}},
		"bond0 needs a native VLAN":                   {Links: links{{Name: "bond0", NoNative: true, Tagged: []plan.VLAN{*web}}}},
		"is listed twice on bond0":                    {Links: links{{Name: "bond0", Tagged: []plan.VLAN{*web, *web}}}},
		"translates no tag":                           {Links: links{{Name: "bond0", Tagged: []plan.VLAN{{Network: "200", Tag: 7}}}}},
		"the management port would lose":              {Links: links{{Name: "bond0", Native: &plan.VLAN{Network: management, Addresses: []string{"192.0.2.1"}}}}},
		`has no port with the id or name "mine"`:      {Action: plan.AttachVLAN, VLAN: plan.VLAN{Network: "200", Port: "mine"}},
		"eth1 is in a bond, so name the bond":         {Action: plan.AttachVLAN, VLAN: *web, Link: "eth1"},
		"convert the node to a layer-2 type":          {Action: plan.DetachVLAN, VLAN: plan.VLAN{Network: management}},
		`no network has the id, name or VLAN number`:  {Action: plan.DetachVLAN, VLAN: plan.VLAN{Network: "999"}},
	} {
		t.Run(want, func(t *testing.T) {
			r.Action, r.Matches = max(r.Action, plan.Sync), request("", nil).Matches
			_, err := plan.Plan(bonded("100").visible(), r)
			require.ErrorIs(t, err, steady.ErrInvalid)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestAnotherSpellingOfAModeIsNoChange(t *testing.T) {
	_, steps := bonded().run(t, plan.Request{Action: plan.Sync, Links: []plan.LinkLayout{{Name: "BOND0", Mode: "4"}}}, all)
	assert.Empty(t, steps)
}
