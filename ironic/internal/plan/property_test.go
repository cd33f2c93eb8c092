package plan_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

var long = flag.Bool("long", false, "try 10,000 seeds in place of 100")

const management = "10"

// networks are named by their VLAN numbers.
var networks = []string{management, "100", "200", "300", "400"}

func network(id string) plan.Network {
	number, _ := strconv.Atoi(id)
	return plan.Network{ID: id, Name: "net" + id, VLAN: number, HasSubnet: true}
}

func newWorld(ports int) *world {
	w := &world{State: plan.State{NodeID: "node", NeutronPorts: map[string]plan.NeutronPort{}, Networks: map[string][]plan.Network{}}}
	w.wires, w.DeployedAt = map[string]wire{}, time.Unix(1_000_000, 0)
	for i := range ports {
		name := fmt.Sprint("eth", i)
		w.Ports = append(w.Ports, plan.Port{ID: "id-" + name, Name: name, MAC: fmt.Sprint("mac:", i), SwitchPort: name})
	}
	for _, id := range networks {
		w.Networks[id] = []plan.Network{network(id)}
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
	var subports []plan.Subport
	for _, id := range tagged {
		subports = append(subports, plan.Subport{Port: add(id), Tag: network(id).VLAN})
	}
	if len(subports) > 0 {
		w.edit(vif, func(p *plan.NeutronPort) { p.Trunk = &plan.Trunk{ID: w.newID("trunk")} })
		w.setSubports(vif, subports)
	}
	w.plug(vif, link)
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
	w.silent = rng.IntN(3) == 0
	groups := []string{""}
	for range rng.IntN(3) {
		groups = append(groups, w.addGroup())
		w.Groups[len(w.Groups)-1].NoStandalone = rng.IntN(4) == 0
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
	case kind == 2 && port.Trunk == nil:
		w.unplug(*vif)
		w.edit(*vif, func(p *plan.NeutronPort) {
			p.Binding = port.Binding
			p.Binding.Active, p.Binding.Failed = false, true
		})
	case kind == 3 && port.Trunk == nil:
		w.unplug(*vif)
	case kind == 4: // Ironic forgets a bound VIF.
		*vif = ""
	case kind == 5 && port.Trunk == nil:
		w.unplug(*vif)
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

// randomRequest returns a request, and what each switch port of a link that it names must then carry.
func randomRequest(rng *rand.Rand, w *world) (plan.Request, map[string]string) {
	state := w.visible()
	r := request(steady.NetworkTypes()[rng.IntN(5)], map[string][]string{})
	r.TrustSubports = w.silent
	want := map[string]string{}
	ports := carriers(state, r.Type)
	isSound := len(state.Forgotten()) == 0 && !slices.ContainsFunc(state.Links(), func(link plan.Link) bool { return state.Problem(link) != "" })
	for _, link := range state.Links() {
		vlans := someVLANs(rng)
		managed := link.Name == "bond0" && !strings.HasPrefix(string(r.Type), "layer2")
		isLeftOut := isSound && len(state.SubportProblems(link)) == 0 && rng.IntN(4) == 0
		switch {
		case managed && r.Type == steady.NetworkTypeLayer3:
			vlans = nil
		case managed && r.Type == steady.NetworkTypeHybrid && isLeftOut:
			continue
		case managed && r.Type == steady.NetworkTypeHybridBonded && len(vlans) == 0:
			vlans = []string{"100"}
		case !managed && (ports[link.Name] == nil || isLeftOut):
			continue
		}
		r.VLANs[link.Name] = vlans
		if managed {
			vlans = append([]string{management}, vlans...)
		} else if len(vlans) > 1 {
			r.NativeVLANs[link.Name] = vlans[0]
		}
		for _, port := range ports[link.Name] {
			want[port] = ""
			if len(vlans) > 0 {
				want[port] = fmt.Sprint(vlans[0], slices.Sorted(slices.Values(vlans[1:])))
			}
		}
	}
	return r, want
}

// onSwitch returns what each switch port carries. Those that carry nothing are left out.
func (w *world) onSwitch() map[string]string {
	carried := map[string]string{}
	for name, wire := range w.wires {
		if wire.native != "" || len(wire.tags) > 0 {
			carried[name] = fmt.Sprint(wire.native, wire.tags)
		}
	}
	return carried
}

// livePorts returns, by network, the Neutron ports that are on the switch.
func (w *world) livePorts() map[string][]string {
	ports := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(w.NeutronPorts)) {
		p := w.NeutronPorts[id]
		if !p.Binding.Active {
			continue
		}
		ports[p.Network] = append(ports[p.Network], id)
		for _, sub := range cmp.Or(p.Trunk, &plan.Trunk{}).Subports {
			network := w.NeutronPorts[sub.Port].Network
			ports[network] = append(ports[network], sub.Port)
		}
	}
	return ports
}

// foreignPorts counts, by network, the other tools' ports that are on the switch.
func (w *world) foreignPorts() map[string]int {
	counts := map[string]int{}
	for network, ids := range w.livePorts() {
		for _, id := range ids {
			if strings.HasPrefix(id, "foreign") {
				counts[network]++
			}
		}
	}
	return counts
}

// run plans as a new process would, and returns the world after the first limit steps, with the whole plan.
func (w *world) run(t *testing.T, r plan.Request, limit int) (*world, []plan.Step) {
	t.Helper()
	steps, err := plan.Plan(w.visible(broughtBy(r)...), r)
	require.NoError(t, err)
	return w.after(t, steps[:min(limit, len(steps))]), steps
}

func broughtBy(r plan.Request) []string { return slices.Collect(maps.Keys(r.PortMatches)) }

func (w *world) after(t *testing.T, steps []plan.Step) *world {
	t.Helper()
	after := w.clone()
	for i, step := range steps {
		if err := after.apply(step); err != nil {
			t.Fatalf("step %d, %q: %v\nplan: %q\nfrom: %+v", i, step, err, steps, w.State)
		}
	}
	return after
}

const all = 1 << 20

func TestAnyHalfDoneStateReachesTheGoal(t *testing.T) {
	seeds := 100
	if *long {
		seeds = 10_000
	}
	states := 0
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { states += trySeed(t, uint64(seed)) })
	}
	t.Logf("%d seeds, and %d states that a plan was cut short in", seeds, states)
}

func trySeed(t *testing.T, seed uint64) (states int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	w := randomWorld(rng)
	foundReason := w.MaintenanceReason
	for range rng.IntN(4) { // These are earlier conversions to other goals, some of them cut short.
		earlier, _ := randomRequest(rng, w)
		limit := rng.IntN(30)
		t.Logf("the switch has %v, and %+v is to become %s with %v", w.onSwitch(), w.Ports, earlier.Type, earlier.VLANs)
		var steps []plan.Step
		w, steps = w.run(t, earlier, limit)
		t.Logf("done: %q", steps[:min(limit, len(steps))])
		w.damage(rng)
	}

	r, want := randomRequest(rng, w)
	t.Logf("the switch has %v, and %+v is to become %s with %v", w.onSwitch(), w.Ports, r.Type, r.VLANs)
	end, steps := w.run(t, r, all)
	links := end.onSwitch()
	for ports, vlans := range want {
		require.Equal(t, vlans, links[ports], "the VLANs of %s after %q", ports, steps)
	}
	requireFinished(t, w, end, r)
	require.Equal(t, foundReason, end.MaintenanceReason)
	requireNoNeedlessDrop(t, w, end, steps)
	requireKeptPorts(t, w, end, steps)

	for cut := 1; cut < len(steps); cut++ {
		half, _ := w.run(t, r, cut)
		resumed, rest := half.run(t, r, all)
		require.Equal(t, links, resumed.onSwitch(), "cut after %q, then %q", steps[:cut], rest)
		require.Equal(t, end.foreignPorts(), resumed.foreignPorts(), "cut after %q, then %q", steps[:cut], rest)
		require.Equal(t, foundReason, resumed.MaintenanceReason)
		requireFinished(t, w, resumed, r)
		if steps[cut-1].Phase != plan.CleanUp {
			requireRollback(t, w, half, steps, cut)
		}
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
			requireWired(t, end, vif)
			inUse[vif.ID] = true
		}
		for _, sub := range cmp.Or(vif.Trunk, &plan.Trunk{}).Subports {
			inUse[sub.Port] = true
		}
	}
	for id, p := range end.NeutronPorts {
		isUntouched := p.MadeFor == plan.Claim{} && !slices.ContainsFunc(p.Marks, plan.Claim.IsJob) && p.Binding.Host == ""
		require.True(t, inUse[id] || isUntouched, "left behind: %+v", p)
		ourTrunk := p.Trunk != nil && p.Trunk.Ours
		require.True(t, !ourTrunk || end.isAttached(id), "a trunk is left behind on %+v", p)
	}
}

// requireWired checks that the switch carries what Neutron records of a VIF.
func requireWired(t *testing.T, w *world, vif plan.NeutronPort) {
	t.Helper()
	var tags []int
	for _, sub := range cmp.Or(vif.Trunk, &plan.Trunk{}).Subports {
		tags = append(tags, sub.Tag)
	}
	for _, name := range vif.Binding.SwitchPorts {
		require.Equal(t, fmt.Sprint(vif.Network, tags), w.onSwitch()[name])
		require.True(t, len(tags) == 0 || w.wires[name].trunkMode, "%s is in access mode", name)
	}
}

// requireKeptPorts checks that no network gets a new port while it gives up one that was on the switch.
func requireKeptPorts(t *testing.T, start, end *world, steps []plan.Step) {
	t.Helper()
	for network, ids := range end.livePorts() {
		isNew := func(id string) bool { return start.NeutronPorts[id].ID == "" }
		isGone := func(id string) bool { return !slices.Contains(ids, id) }
		isReplaced := slices.ContainsFunc(ids, isNew) && slices.ContainsFunc(start.livePorts()[network], isGone)
		require.False(t, isReplaced, "the network %s lost its port in %q", network, steps)
	}
}

// requireRollback checks that a node which was sound gets its bonds, its VLANs and its ports back.
func requireRollback(t *testing.T, start, half *world, whole []plan.Step, cut int) {
	t.Helper()
	done := whole[:cut]
	var named []string
	for _, step := range whole {
		named = append(named, step.Port)
	}
	before := start.visible(named...)
	ids := slices.Collect(maps.Keys(before.NeutronPorts))
	steps := plan.Rollback(half.visible(ids...), before, whole, start.silent)
	back := half.after(t, steps)
	for i, port := range start.Ports {
		require.Equal(t, port.Group, back.Ports[i].Group)
	}
	for _, group := range start.Groups {
		require.Equal(t, group.Mode, back.group(group.ID).Mode)
	}
	for id, port := range back.NeutronPorts {
		require.Contains(t, start.NeutronPorts, id, "after %q, the rollback %q left a port", done, steps)
		require.Equal(t, start.NeutronPorts[id].Addresses, port.Addresses)
	}
	if len(before.Forgotten()) > 0 || slices.ContainsFunc(before.Links(), func(link plan.Link) bool { return before.Problem(link) != "" }) {
		return
	}
	require.Equal(t, start.onSwitch(), back.onSwitch(), "after %q, and the rollback %q", done, steps)
	require.Equal(t, start.livePorts(), back.livePorts(), "after %q, and the rollback %q", done, steps)
	require.False(t, back.InOurMaintenance())
}

// requireNoNeedlessDrop checks that a sound link stays up if it keeps its ports, its native VLAN and its switch's mode.
func requireNoNeedlessDrop(t *testing.T, start, end *world, steps []plan.Step) {
	t.Helper()
	for _, step := range steps {
		if step.Kind != plan.Detach || !step.DropsLink {
			continue
		}
		before, after := start.NeutronPorts[step.Port], end.NeutronPorts[*end.vifOf(step.Link.ID)]
		same := func(a, b plan.Binding) bool { return a.Problem(b) == "" }
		unchanged := before.Network == after.Network && same(before.Binding, after.Binding) && same(before.Binding, start.bindingOf(step.Link.ID))
		needsTrunkMode := after.Trunk != nil && (before.Trunk == nil || len(before.Trunk.Subports) == 0 || start.silent)
		sharesSwitchPort := slices.ContainsFunc(slices.Collect(maps.Values(start.NeutronPorts)), func(other plan.NeutronPort) bool {
			return other.ID != before.ID && slices.ContainsFunc(other.Binding.SwitchPorts, func(name string) bool { return slices.Contains(before.Binding.SwitchPorts, name) })
		})
		require.False(t, unchanged && !needsTrunkMode && !sharesSwitchPort, "%q was needless in %q", step, steps)
	}
}

// These tests have a small heap and much garbage, so collecting less often saves a third of their time.
func init() { debug.SetGCPercent(400) }
