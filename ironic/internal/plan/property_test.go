package plan_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

var long = flag.Bool("long", false, "try 50,000 seeds in place of 400")

const management = "10"

// networks are named by their VLAN numbers.
var networks = []string{management, "100", "200", "300", "400"}

func network(id string) plan.Network {
	number, _ := strconv.Atoi(id)
	return plan.Network{ID: id, Name: "net" + id, VLAN: number}
}

func newWorld(ports int) *world {
	w := &world{State: plan.State{NodeID: "node", NeutronPorts: map[string]plan.NeutronPort{}, Networks: map[string]plan.Network{}}}
	for i := range ports {
		name := fmt.Sprint("eth", i)
		w.Ports = append(w.Ports, plan.Port{ID: "id-" + name, Name: name, MAC: fmt.Sprint("mac:", i), SwitchPort: name})
	}
	for _, id := range networks {
		w.Networks[id] = network(id)
	}
	return w.clone()
}

func (w *world) addGroup(ports ...int) string {
	group := plan.Group{ID: w.newID("group"), Mode: "802.3ad"}
	w.Groups = append(w.Groups, group)
	for _, i := range ports {
		w.Ports[i].Group = group.ID
	}
	return group.ID
}

// addVIF attaches another tool's port, with a trunk if there are tagged VLANs.
func (w *world) addVIF(link, native string, tagged ...string) string {
	add := func(network string) string {
		id := w.newID("foreign")
		w.NeutronPorts[id] = plan.NeutronPort{ID: id, Network: network, Addresses: []string{"address of " + id}}
		return id
	}
	vif := add(native)
	*w.vifOf(link) = vif
	w.edit(vif, func(p *plan.NeutronPort) { p.Binding = w.bindingOf(link) })
	var subports []plan.Subport
	for _, id := range tagged {
		subports = append(subports, plan.Subport{Port: add(id), Tag: network(id).VLAN})
	}
	if len(subports) > 0 {
		w.edit(vif, func(p *plan.NeutronPort) { p.Trunk = &plan.Trunk{ID: w.newID("trunk")} })
		w.setSubports(vif, subports)
	}
	return vif
}

func request(t steady.NetworkType, vlans map[string][]string) plan.Request {
	r := plan.Request{
		Type: t, ManagementNetwork: management, VLANs: vlans, NativeVLANs: map[string]string{},
		ChangeBonds: true, DetachVLANs: true, Matches: map[string][]plan.Network{},
	}
	for _, id := range networks {
		r.Matches[id] = []plan.Network{network(id)}
	}
	return r
}

func someVLANs(rng *rand.Rand) []string {
	var vlans []string
	for _, i := range rng.Perm(len(networks) - 1)[:rng.IntN(4)] {
		vlans = append(vlans, networks[i+1])
	}
	return vlans
}

// randomWorld is a node as other tools might leave it, their false successes included.
func randomWorld(rng *rand.Rand) *world {
	w := newWorld([]int{2, 2, 2, 3, 4, 4, 4, 6}[rng.IntN(8)])
	groups := []string{""}
	for range rng.IntN(3) {
		groups = append(groups, w.addGroup())
	}
	for i := range w.Ports {
		w.Ports[i].Group = groups[rng.IntN(len(groups))]
	}
	hasManagement := false
	for _, link := range w.linkIDs() {
		vlans := someVLANs(rng)
		if !hasManagement && rng.IntN(2) == 0 {
			vlans = append([]string{management}, vlans...)
		}
		if len(vlans) > 0 && len(w.bindingOf(link).SwitchPorts) > 0 {
			hasManagement = hasManagement || vlans[0] == management
			w.addVIF(link, vlans[0], vlans[1:]...)
		}
	}
	if rng.IntN(5) == 0 {
		w.Maintenance, w.MaintenanceReason = true, "a new disk"
	}
	w.damage(rng)
	return w
}

func (w *world) damage(rng *rand.Rand) {
	links := w.linkIDs()
	vif := w.vifOf(links[rng.IntN(len(links))])
	port, exists := w.NeutronPorts[*vif]
	switch kind := rng.IntN(10); {
	case kind == 0 && len(w.Groups) > 0: // A port joins or leaves, and the switch hears nothing.
		w.Ports[rng.IntN(len(w.Ports))].Group = []string{"", w.Groups[0].ID}[rng.IntN(2)]
	case kind == 1 && len(w.Groups) > 0:
		w.Groups[0].Mode = "balance-rr"
	case !exists:
	case kind == 2:
		w.edit(*vif, func(p *plan.NeutronPort) { p.Binding.Active, p.Binding.Failed = false, true })
	case kind == 3:
		w.edit(*vif, func(p *plan.NeutronPort) { p.Binding = plan.Binding{} })
	case kind == 4: // Ironic forgets a bound VIF.
		*vif = ""
	case kind == 5 && port.Trunk == nil:
		delete(w.NeutronPorts, *vif)
	}
}

// carriers returns the ports of each link under a type, by the table in the docs.
func carriers(state *plan.State, t steady.NetworkType) map[string][]string {
	links, carriers := state.Links(), map[string][]string{}
	for i, bond := range links {
		for j, port := range bond.Home {
			inBond0 := i == 0 && (j == 0 || len(links[1].Home) > 0)
			name := bond.Name
			if t == steady.NetworkTypeLayer2Individual || (t == steady.NetworkTypeHybrid && !inBond0) {
				name = port.Name
			}
			carriers[name] = append(carriers[name], port.Name)
		}
	}
	return carriers
}

// randomRequest returns a request, and what each link that it names must then carry.
func randomRequest(rng *rand.Rand, state *plan.State) (plan.Request, map[string]string) {
	r := request(steady.NetworkTypes()[rng.IntN(5)], map[string][]string{})
	want := map[string]string{}
	ports := carriers(state, r.Type)
	for _, link := range state.Links() {
		vlans := someVLANs(rng)
		managed := link.Name == "bond0" && !strings.HasPrefix(string(r.Type), "layer2")
		switch {
		case managed && r.Type == steady.NetworkTypeLayer3:
			vlans = nil
		case managed && r.Type == steady.NetworkTypeHybridBonded && len(vlans) == 0:
			vlans = []string{"100"}
		case !managed && (ports[link.Name] == nil || (state.Problem(link) == "" && rng.IntN(4) == 0)):
			continue
		}
		r.VLANs[link.Name] = vlans
		if managed {
			vlans = append([]string{management}, vlans...)
		} else if len(vlans) > 1 {
			r.NativeVLANs[link.Name] = vlans[0]
		}
		key := fmt.Sprint(ports[link.Name])
		want[key] = ""
		if len(vlans) > 0 {
			want[key] = fmt.Sprint(vlans[0], slices.Sorted(slices.Values(vlans[1:])))
		}
	}
	return r, want
}

// onSwitch reads the bindings alone. It returns the VLANs of each set of switch ports, and the other tools' ports among them.
func (w *world) onSwitch() (links map[string]string, foreign []string) {
	links = map[string]string{}
	for _, p := range w.NeutronPorts {
		if !p.Binding.Active {
			continue
		}
		ids, tags := []string{p.ID}, []string{}
		for _, sub := range cmp.Or(p.Trunk, &plan.Trunk{}).Subports {
			ids, tags = append(ids, sub.Port), append(tags, strconv.Itoa(sub.Tag))
		}
		links[fmt.Sprint(p.Binding.SwitchPorts)] = fmt.Sprint(p.Network, tags)
		foreign = append(foreign, slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, "foreign") })...)
	}
	slices.Sort(foreign)
	return links, foreign
}

// run plans as a new process would, and returns the world after the first limit steps, with the whole plan.
func (w *world) run(t *testing.T, r plan.Request, limit int) (*world, []plan.Step) {
	t.Helper()
	steps, err := plan.Plan(w.visible(), r)
	require.NoError(t, err)
	after := w.clone()
	for i, step := range steps[:min(limit, len(steps))] {
		if err := after.apply(step); err != nil {
			t.Fatalf("step %d, %q: %v\nplan: %q\nfrom: %+v", i, step, err, steps, w.State)
		}
	}
	return after, steps
}

const all = 1 << 20

func TestAnyHalfDoneStateReachesTheGoal(t *testing.T) {
	seeds := 400
	if *long {
		seeds = 50_000
	}
	states := 0
	for seed := range seeds {
		ok := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { states += trySeed(t, uint64(seed)) })
		if !ok {
			return
		}
	}
	t.Logf("%d seeds, and %d states that a plan was cut short in", seeds, states)
}

func trySeed(t *testing.T, seed uint64) (states int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	w := randomWorld(rng)
	foundReason := w.MaintenanceReason
	for range rng.IntN(4) { // These are earlier conversions to other goals, some of them cut short.
		earlier, _ := randomRequest(rng, w.visible())
		w, _ = w.run(t, earlier, rng.IntN(30))
		w.damage(rng)
	}

	r, want := randomRequest(rng, w.visible())
	end, steps := w.run(t, r, all)
	links, foreign := end.onSwitch()
	for ports, vlans := range want {
		require.Equal(t, vlans, links[ports], "the VLANs of %s after %q", ports, steps)
	}
	requireFinished(t, w, end, r)
	require.Equal(t, foundReason, end.MaintenanceReason)
	requireNoNeedlessDrop(t, w, end, steps)

	for cut := 1; cut < len(steps); cut++ {
		half, _ := w.run(t, r, cut)
		resumed, rest := half.run(t, r, all)
		resumedLinks, resumedForeign := resumed.onSwitch()
		require.Equal(t, links, resumedLinks, "cut after %q, then %q", steps[:cut], rest)
		require.Equal(t, foreign, resumedForeign, "cut after %q, then %q", steps[:cut], rest)
		require.Equal(t, foundReason, resumed.MaintenanceReason)
		requireFinished(t, w, resumed, r)
	}
	return max(len(steps)-1, 0)
}

func requireFinished(t *testing.T, start, end *world, r plan.Request) {
	t.Helper()
	_, again := end.run(t, r, 0)
	require.Empty(t, again, "a second call makes no write")
	require.Equal(t, r.Type, end.visible().Type(management))

	before, had := start.visible().ManagementPort(management)
	kept, _ := end.visible().ManagementPort(management)
	require.True(t, !had || before.ID == kept.ID, "the management port %q became %q", before.ID, kept.ID)

	inUse := map[string]bool{kept.ID: true}
	for _, link := range end.linkIDs() {
		vif := end.NeutronPorts[*end.vifOf(link)]
		require.Equal(t, *end.vifOf(link), vif.ID)
		if vif.ID != "" {
			require.Equal(t, end.bindingOf(link), vif.Binding)
			inUse[vif.ID] = true
		}
		for _, sub := range cmp.Or(vif.Trunk, &plan.Trunk{}).Subports {
			inUse[sub.Port] = true
		}
	}
	for id, p := range end.NeutronPorts {
		isUntouched := p.MadeFor == plan.Claim{} && len(p.Marks) == 0 && p.Binding.Host == ""
		require.True(t, inUse[id] || isUntouched, "left behind: %+v", p)
		ourTrunk := p.Trunk != nil && p.Trunk.Ours
		require.True(t, !ourTrunk || (end.isAttached(id) && len(p.Trunk.Subports) > 0), "a trunk is left behind on %+v", p)
	}
}

// requireNoNeedlessDrop checks that a sound link stays up if it keeps its ports and its native VLAN.
func requireNoNeedlessDrop(t *testing.T, start, end *world, steps []plan.Step) {
	t.Helper()
	for _, step := range steps {
		if step.Kind != plan.Detach || !step.DropsLink {
			continue
		}
		before, after := start.NeutronPorts[step.Port], end.NeutronPorts[*end.vifOf(step.Link.ID)]
		same := func(a, b plan.Binding) bool { return a.Problem(b) == "" }
		unchanged := before.Network == after.Network && same(before.Binding, after.Binding) && same(before.Binding, start.bindingOf(step.Link.ID))
		require.False(t, unchanged, "%q was needless", step)
	}
}
