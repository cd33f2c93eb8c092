package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/rest"
)

// goal is a request applied to one node: what each link holds at the end.
type goal struct {
	Request
	state *State
	links []Link

	groups            map[string]string // It gives, by port id, the group that the port ends in.
	modes             map[string]string // It gives, by group id, the mode of each bond that gets another or is created with one.
	managementNetwork Network           // It is zero if there is none.
	management        NeutronPort       // It is zero if there is none yet.
	targets           []*target         // There is one for each link that ends with a VIF. Bond0's is first.
	named             map[string]bool   // It holds the ids of the links that the request lists VLANs for.
	frozen            map[string]bool   // It holds the ids of the Neutron ports whose bindings stay as they are, right or wrong.
	dropped           map[string]bool   // It holds the ids of the subports that the request takes off by name.
}

// target is the end state of one link.
type target struct {
	link   Link
	ports  []Port // They carry the link at the end.
	native slot
	tagged []slot
	// untouched is set for a link that the request does not name, and that keeps what it has.
	untouched bool
	// keepsVIF is set if the link keeps a VIF or subports that the request does not name, so that a later call must find the VIF by a mark.
	keepsVIF bool
	// inPlace is set if the link's VIF stays attached throughout.
	inPlace bool
	// triesLiveTrunk is set if it stays attached in the hope that the driver sets up a new trunk on a live link.
	triesLiveTrunk bool
}

// slot is one network on one link, and the Neutron port that puts it there.
type slot struct {
	network   Network
	claim     Claim
	tag       int
	port      string   // It is an id, or the [Claim.Key] of a port that is yet to be made.
	repair    bool     // The subport is in its trunk, and has to be added again.
	addresses []string // The port ends with exactly these. If there are none, it keeps its own.
}

// refuse returns the error for a node that the request cannot be applied to. Its text may hold the server's.
func refuse(field, format string, args ...any) error {
	return rest.Invalid(field, "%s", rest.Escape(fmt.Sprintf(format, args...)))
}

func newGoal(s *State, r Request) (*goal, error) {
	switch cabled := len(s.cabledPorts()); {
	case len(s.Ports) == 0:
		return nil, refuse("node", "it has no ports")
	case cabled == 0:
		return nil, refuse("node", "none of its ports has a local_link_connection, so Neutron cannot tell which switch ports to set")
	case cabled == 1 && r.Type == steady.NetworkTypeHybrid:
		return nil, refuse("network type", "hybrid needs two ports with a cable, and the node has one")
	}
	g := unchangedGoal(s, r)
	setTargets := g.convert
	switch r.Action {
	case Sync:
		setTargets = g.layOut
	case AttachVLAN, DetachVLAN:
		setTargets = g.editVLAN
	}
	if err := setTargets(); err != nil || s.Undeployed {
		return g, err
	}
	g.fillSlots()
	if err := g.check(); err != nil {
		return nil, err
	}
	return g, g.decideAttachments()
}

// unchangedGoal has the bonds as they are, and no targets yet.
func unchangedGoal(s *State, r Request) *goal {
	g := &goal{
		Request: r, state: s, links: s.Links(), groups: map[string]string{}, modes: map[string]string{},
		named: map[string]bool{}, frozen: map[string]bool{}, dropped: map[string]bool{},
	}
	for _, port := range s.Ports {
		g.groups[port.ID] = port.Group
	}
	return g
}

// convert sets the bonds and the targets of a [Convert].
func (g *goal) convert() error {
	g.groups = groupsUnder(g.Type, g.links)
	if g.state.Undeployed {
		return g.keepVIFs()
	}
	if err := g.findManagement(); err != nil {
		return err
	}

	vlans, vlansErr := byLinkID("VLANs", g.links, g.VLANs)
	natives, nativesErr := byLinkID("NativeVLANs", g.links, g.NativeVLANs)
	if err := errors.Join(vlansErr, nativesErr); err != nil {
		return err
	}
	for _, link := range g.links {
		var wish wish
		wish.vlans, wish.hasVLANs = vlans[link.ID]
		wish.native, wish.hasNative = natives[link.ID]
		g.named[link.ID] = wish.hasVLANs
		if err := g.addTarget(link, wish); err != nil {
			return err
		}
	}
	return nil
}

func (g *goal) findManagement() error {
	id, err := g.ManagementNetworkOf(g.state)
	switch {
	case err != nil:
		return err
	case id == "" && hasManagement(g.Type):
		return refuse("ManagementNetwork", "%s needs one, and the node has no management port to take it from", g.Type)
	case id == "":
		return nil
	}
	g.management, _ = g.state.ManagementPort(id)
	g.managementNetwork = g.state.Network(id)
	if g.ManagementNetwork != "" {
		g.managementNetwork, err = g.namedManagementNetwork(g.state)
	}
	return err
}

// keepVIFs is the goal for a node that is not deployed: the type's bonds, and the VIFs that wait for the next deployment.
func (g *goal) keepVIFs() error {
	listsVLANs := slices.ContainsFunc(slices.Collect(maps.Values(g.VLANs)), func(vlans []string) bool { return len(vlans) > 0 })
	if listsVLANs || len(g.NativeVLANs) > 0 || len(g.LaidOutVLANs()) > 0 || g.ManagementNetwork != "" || g.Rebind {
		return refuse("node", "it is not deployed, and Ironic binds ports only on an active node: name no network, to set only its bonds")
	}
	if _, err := byLinkID("VLANs", g.links, g.VLANs); err != nil {
		return err
	}
	for _, link := range g.links {
		if link.VIF != "" && g.membersChange(link) {
			return refuse("node", "%s changes %s, which has a VIF for the next deployment", g.cause(), link.Name)
		}
		if err := g.checkBond(link); err != nil {
			return err
		}
		g.frozen[link.VIF] = true
	}
	return nil
}

// targetOf returns the link's target, or nil if the link ends with no VIF.
func (g *goal) targetOf(link string) *target {
	i := slices.IndexFunc(g.targets, func(t *target) bool { return t.link.ID == link })
	if i < 0 {
		return nil
	}
	return g.targets[i]
}

// wish is what the request says of one link.
type wish struct {
	vlans               []string
	native              string
	hasVLANs, hasNative bool
}

// portsAtEnd returns the ports that carry a link under the wanted type.
func (g *goal) portsAtEnd(link Link) []Port {
	return slices.DeleteFunc(slices.Clone(g.state.Ports), func(p Port) bool { return cmp.Or(g.groups[p.ID], p.ID) != link.ID })
}

func (g *goal) membersChange(link Link) bool {
	return !slices.EqualFunc(link.Ports, g.portsAtEnd(link), func(a, b Port) bool { return a.ID == b.ID })
}

func (g *goal) addTarget(link Link, w wish) error {
	t := &target{link: link, ports: g.portsAtEnd(link)}
	if len(t.ports) == 0 {
		if len(w.vlans) == 0 && w.native == "" {
			return nil
		}
		if link.IsBond {
			return refuse("VLANs", "%s has no members under %s, so put the VLANs on its ports", link.Name, g.Type)
		}
		return refuse("VLANs", "%s is in a bond under %s, so put the VLANs on the bond", link.Name, g.Type)
	}

	networks, native, err := g.resolve(t, w)
	if err != nil {
		return err
	}
	switch {
	case link.ID == g.links[0].ID && hasManagement(g.Type):
		err = g.setManagement(t, w, networks, native)
	case w.hasVLANs:
		err = g.setVLANs(t, w, networks, native)
	default:
		err = g.keepVLANs(t, w, native)
	}
	if t.native.network.ID != "" {
		g.targets = append(g.targets, t)
	}
	return err
}

// resolve returns the distinct networks of a wish in order of tag, and the native one if it names one.
func (g *goal) resolve(t *target, w wish) (networks []Network, native Network, err error) {
	physicalNetwork := t.ports[0].PhysicalNetwork
	for _, ref := range w.vlans {
		network, err := pickNetwork("VLANs of "+rest.Escape(t.link.Name), ref, g.Matches[ref], physicalNetwork)
		if err != nil {
			return nil, Network{}, err
		}
		networks = append(networks, network)
	}
	slices.SortFunc(networks, func(a, b Network) int { return cmp.Or(a.VLAN-b.VLAN, cmp.Compare(a.ID, b.ID)) })
	if w.native != "" {
		native, err = pickNetwork("native VLAN of "+rest.Escape(t.link.Name), w.native, g.Matches[w.native], physicalNetwork)
	}
	return slices.Compact(networks), native, err
}

// setManagement fills bond0's target. Unless the request names bond0, the tagged VLANs stay with the management port.
func (g *goal) setManagement(t *target, w wish, networks []Network, native Network) error {
	if native.ID != "" && native.ID != g.managementNetwork.ID {
		return refuse("NativeVLANs", "under %s the management network is native on bond0, so %s cannot be", g.Type, native)
	}
	t.native = slot{network: g.managementNetwork, claim: g.state.managementClaim(), port: g.management.ID}
	if !w.hasVLANs && g.Type != steady.NetworkTypeLayer3 {
		t.tagged = g.managementSubports()
	}
	if err := g.addTagged(t, networks); err != nil {
		return err
	}
	switch {
	case g.Type == steady.NetworkTypeLayer3 && len(t.tagged) > 0:
		return refuse("VLANs", "layer3 has no VLANs on bond0: with them the type is hybrid-bonded")
	case g.Type == steady.NetworkTypeHybridBonded && len(t.tagged) == 0:
		return refuse("VLANs", "hybrid-bonded needs a VLAN on bond0: without one the type is layer3")
	}
	return nil
}

func (g *goal) setVLANs(t *target, w wish, networks []Network, native Network) error {
	isManagement := func(n Network) bool { return n.ID == g.managementNetwork.ID }
	switch {
	case slices.ContainsFunc(networks, isManagement):
		return refuse("VLANs", "%s is the management network, so under %s it cannot be on %s", g.managementNetwork, g.Type, t.link.Name)
	case native.ID != "" && !slices.Contains(networks, native):
		return refuse("NativeVLANs", "%s is not among the VLANs of %s", native, t.link.Name)
	case len(networks) == 0:
		return nil
	case !w.hasNative && len(networks) == 1:
		native = networks[0]
	case !w.hasNative:
		native = g.currentNative(t.link, networks)
	}
	if native.ID == "" {
		return refuse("NativeVLANs", "%s needs a native VLAN, because Neutron carries tagged VLANs only beside an untagged one", t.link.Name)
	}
	t.native = slot{network: native, claim: Claim{t.link.ID, Native}}
	return g.addTagged(t, networks)
}

// currentNative returns the one among networks that is native on the link, or was until a conversion was interrupted.
func (g *goal) currentNative(link Link, networks []Network) Network {
	var found []Network
	for _, network := range networks {
		if g.state.NeutronPorts[link.VIF].Network == network.ID {
			return network
		}
	}
	for _, p := range g.state.sortedNeutronPorts() {
		if link.VIF == "" && p.has(Claim{link.ID, Native}) {
			found = append(found, slices.DeleteFunc(slices.Clone(networks), func(n Network) bool { return n.ID != p.Network })...)
		}
	}
	if len(found) != 1 {
		return Network{}
	}
	return found[0]
}

// addTagged adds a slot for each network but the native one. Its tag is set once it has a port.
func (g *goal) addTagged(t *target, networks []Network) error {
	for _, network := range networks {
		if network.ID == t.native.network.ID {
			continue
		}
		if network.VLAN == 0 {
			return refuse("VLANs", "%s is not a VLAN, so it cannot be tagged on %s", network, t.link.Name)
		}
		t.tagged = append(t.tagged, slot{network: network, claim: Claim{t.link.ID, Tagged}})
	}
	return nil
}

// keepVLANs leaves a link that the request does not name as it is, if its VIF can stay attached.
func (g *goal) keepVLANs(t *target, w wish, native Network) error {
	vif, exists := g.state.NeutronPorts[t.link.VIF]
	stays, job := exists && !g.membersChange(t.link), Claim{t.link.ID, Native}
	switch {
	case vif.ID == g.management.ID: // Only this type says nothing of a management port that is on a physical port.
		stays, job = stays && g.Type == steady.NetworkTypeLayer2Individual, g.state.managementClaim()
	case vif.has(g.state.managementClaim()):
		stays = false
	}
	if stays {
		t.untouched = true
		t.native = slot{network: g.state.Network(vif.Network), claim: job, port: vif.ID}
		t.tagged = g.slotsOf(t.link, vif.subports())
	}
	if w.hasNative && native.ID != t.native.network.ID {
		return refuse("VLANs", "to change the native VLAN of %s, list all its VLANs, because they come off for a moment", t.link.Name)
	}
	return nil
}

// managementSubports returns the management port's tagged VLANs, with those that an interrupted conversion was to put back.
func (g *goal) managementSubports() []slot { return g.keptSubports(g.links[0], g.management) }

// keptSubports returns a VIF's tagged VLANs as slots of a link, with those that an interrupted conversion was to put back there.
func (g *goal) keptSubports(link Link, vif NeutronPort) []slot {
	subports := slices.Clone(vif.subports())
	for _, p := range g.state.sortedNeutronPorts() {
		isOnItsWay := p.transitTag() != 0 && p.has(Claim{link.ID, Tagged}) && !p.IsSubport && p.Binding.Host == ""
		tagIsFree := !slices.ContainsFunc(subports, func(sub Subport) bool { return sub.Tag == p.transitTag() })
		if isOnItsWay && tagIsFree && p.ID != g.management.ID && p.Trunk == nil {
			subports = append(subports, Subport{Port: p.ID, Tag: p.transitTag()})
		}
	}
	return g.slotsOf(link, subports)
}

func (g *goal) slotsOf(link Link, subports []Subport) []slot {
	var slots []slot
	for _, sub := range subports {
		network := g.state.Network(g.state.NeutronPorts[sub.Port].Network)
		slots = append(slots, slot{network: network, claim: Claim{link.ID, Tagged}, tag: sub.Tag, port: sub.Port})
	}
	return slots
}
