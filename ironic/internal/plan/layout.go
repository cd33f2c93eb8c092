package plan

import (
	"cmp"
	"slices"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/rest"
)

// layOut sets the bonds and the targets of a [Sync].
func (g *goal) layOut() error {
	layouts, err := g.arrangeBonds()
	if err != nil {
		return err
	}
	if g.state.Undeployed {
		return g.keepVIFs()
	}
	if err := g.findManagement(); err != nil {
		return err
	}
	managed, err := g.placeManagement(layouts)
	if err != nil {
		return err
	}
	if err := g.checkManagementLink(layouts, managed); err != nil {
		return err
	}
	for _, link := range g.links {
		if err := g.layOutLink(link, layouts, link.ID == managed); err != nil {
			return err
		}
	}
	return g.checkSlots()
}

// placeManagement returns the id of the link that ends with the management port, or "".
func (g *goal) placeManagement(layouts map[string]LinkLayout) (string, error) {
	if hasManagement(g.Type) {
		bond0, err := findLink("links", g.links[:len(g.links)-len(g.state.Ports)], "bond0")
		return bond0.ID, err
	}
	isTagged := false
	native := ""
	for _, link := range g.links {
		layout, isListed := layouts[link.ID]
		isNamed := layout.Native != nil && g.isOnManagementNetwork(*layout.Native)
		holdsIt := g.management.ID != "" && g.currentVIF(link).ID == g.management.ID && len(g.portsAtEnd(link)) > 0
		keepsIt := !layout.statesNative() && (isListed || !g.membersChange(link)) && g.Type != steady.NetworkTypeLayer2Bonded
		if (holdsIt && (isNamed || keepsIt)) || (isNamed && native == "") {
			native = link.ID
		}
		isTagged = isTagged || slices.ContainsFunc(layout.Tagged, g.isOnManagementNetwork)
	}

	isPlainVLAN := (native == "" && isTagged) || (native != "" && g.Type == steady.NetworkTypeLayer2Bonded)
	switch {
	case !isPlainVLAN:
		return native, nil
	case g.ManagementNetwork == "": // The layout's word outweighs the guess, and the port moves like that of any VLAN.
		g.management, g.managementNetwork = NeutronPort{}, Network{}
	case native != "":
		return "", refuse("native", "%s is the management network, so under %s it cannot be on a link", g.managementNetwork, g.Type)
	}
	return "", nil
}

// checkManagementLink keeps a layout with no type from cutting the node off by what it leaves out.
func (g *goal) checkManagementLink(layouts map[string]LinkLayout, managed string) error {
	holder, attached := holderOf(g.links, g.management.ID)
	if !attached || g.Type != "" || holder.ID == managed || layouts[holder.ID].statesNative() {
		return nil
	}
	if len(g.portsAtEnd(holder)) > 0 || (managed == "" && !g.areRestated(holder.Ports, layouts)) {
		return refuse("links", "the layout takes ports from %s, which has the management port, and does not say what becomes of that: "+
			"give each link that gets or keeps one of them its native and its tagged VLANs", holder.Name)
	}
	return nil
}

// isOnManagementNetwork reports whether the VLAN names that network, and no other port than the management port.
func (g *goal) isOnManagementNetwork(v VLAN) bool {
	if v.Port != "" {
		return slices.Equal(g.PortMatches[v.Port], []string{g.management.ID})
	}
	return slices.ContainsFunc(g.Matches[v.Network], func(n Network) bool { return n.ID == g.managementNetwork.ID })
}

// currentVIF returns the link's VIF, or else the one that an interrupted call was to put back. It is zero if there is neither.
func (g *goal) currentVIF(link Link) NeutronPort {
	if link.VIF != "" {
		return g.state.NeutronPorts[link.VIF]
	}
	for _, p := range g.state.sortedNeutronPorts() {
		_, attached := holderOf(g.links, p.ID)
		if p.isMarked(Claim{link.ID, Returning}) && !attached && !p.leftover && !p.IsSubport && !g.state.isOnAnotherHost(p) {
			return p
		}
	}
	return NeutronPort{}
}

func (g *goal) layOutLink(link Link, layouts map[string]LinkLayout, isManaged bool) error {
	layout, isListed := layouts[link.ID]
	t := &target{link: link, ports: g.portsAtEnd(link)}
	vif := g.currentVIF(link)
	hasVLANs := layout.Native != nil || len(layout.Tagged) > 0
	switch {
	case len(t.ports) == 0 && (hasVLANs || isManaged):
		return refuse("links", "%s has no members: list them, or name a type that has the bond", link.Name)
	case g.isHidden(link):
		g.frozen[link.VIF] = true
		if layout.statesNative() || layout.Tagged != nil {
			return errHiddenLink(link)
		}
		return nil
	case !isListed && !isManaged && g.membersChange(link), len(t.ports) == 0:
		g.named[link.ID] = link.VIF != "" && (layout.statesNative() || g.areRestated(link.Ports, layouts))
		return nil
	case layout.Members != nil && g.membersChange(link) && vif.ID != "" && (!layout.statesNative() || (layout.Tagged == nil && len(vif.subports()) > 0)):
		return refuse("links", "to change the members of %s, list its native and its tagged VLANs, because they come off for a moment", link.Name)
	}

	if err := g.layOutNative(t, layout, vif, isManaged); err != nil {
		return err
	}
	if err := g.layOutTagged(t, layouts, vif); err != nil {
		return err
	}
	t.untouched = !isListed && (!isManaged || g.Type == "" || g.Type == steady.NetworkTypeLayer2Individual)
	if t.native.network.ID == "" && len(t.tagged) > 0 {
		return refuse("native", "%s needs a native VLAN, because Neutron carries tagged VLANs only beside an untagged one", link.Name)
	}
	if t.native.network.ID != "" {
		g.targets = append(g.targets, t)
	}
	return g.checkType(t, isManaged)
}

// isHidden reports whether the link's VIF or its trunk is another project's, which a tenant cannot change.
func (g *goal) isHidden(link Link) bool {
	vif, exists := g.state.NeutronPorts[link.VIF]
	return g.state.Limited && link.VIF != "" && (!exists || (vif.Trunk != nil && vif.Trunk.Hidden))
}

func errHiddenLink(link Link) error {
	return refuse("credentials", "the Neutron port or the trunk of %s belongs to another project, so only an operator can change that link", link.Name)
}

// areRestated reports whether the layouts say what each of the ports carries from now on.
func (g *goal) areRestated(ports []Port, layouts map[string]LinkLayout) bool {
	return !slices.ContainsFunc(ports, func(p Port) bool {
		layout := layouts[cmp.Or(g.groups[p.ID], p.ID)]
		return !layout.statesNative() || layout.Tagged == nil
	})
}

func (g *goal) layOutNative(t *target, layout LinkLayout, vif NeutronPort, isManaged bool) (err error) {
	switch {
	case layout.Native != nil:
		t.native, err = g.newSlot(t, *layout.Native, Native)
		if t.native.port == "" && t.native.network.ID == vif.Network && vif.ID != g.management.ID && !g.isBrought(vif.ID) {
			t.native.port = vif.ID
		}
	case isManaged && !layout.NoNative:
		t.native.network, t.keepsVIF = g.managementNetwork, !hasManagement(g.Type)
	case !layout.NoNative && vif.ID != "" && vif.ID != g.management.ID && !g.isFormerManagement(vif):
		t.native, t.keepsVIF = g.keptNative(t.link, vif), true
	}
	if err != nil || !isManaged {
		return err
	}
	if t.native.network.ID != g.managementNetwork.ID {
		return refuse("native", "under %s the management network, %s, is native on bond0: name another management network, or leave out the type",
			g.cause(), g.managementNetwork)
	}
	if t.native.port != "" {
		g.management = g.state.NeutronPorts[t.native.port]
	}
	t.native.claim, t.native.port = g.state.managementClaim(), g.management.ID
	return nil
}

func (g *goal) keptNative(link Link, vif NeutronPort) slot {
	native := slot{network: g.state.Network(vif.Network), claim: Claim{link.ID, Native}, port: vif.ID}
	if vif.ID == g.management.ID {
		native.claim = g.state.managementClaim()
	}
	return native
}

func (g *goal) layOutTagged(t *target, layouts map[string]LinkLayout, vif NeutronPort) error {
	layout := layouts[t.link.ID]
	parent := g.state.NeutronPorts[t.native.port]
	if layout.Tagged == nil {
		if holder, attached := holderOf(g.links, parent.ID); attached && holder.ID != t.link.ID && layouts[holder.ID].Tagged != nil {
			parent = NeutronPort{} // Its tagged VLANs do not come along.
		}
		if layout.statesNative() && parent.ID != vif.ID && len(vif.subports()) > 0 {
			return refuse("tagged", "to change the native VLAN of %s, list its tagged VLANs too, or [] for none", t.link.Name)
		}
		if t.native.network.ID != "" {
			t.tagged = g.keptSubports(t.link, parent)
			t.keepsVIF = t.keepsVIF || (len(t.tagged) > 0 && parent.ID == vif.ID)
		}
		g.named[t.link.ID] = layout.statesNative() && len(t.tagged) == 0
		return nil
	}

	g.named[t.link.ID] = true
	inPlace := g.slotsOf(t.link, parent.subports())
	for _, v := range layout.Tagged {
		s, err := g.newSlot(t, v, Tagged)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(inPlace, func(old slot) bool { return old.network.ID == s.network.ID && (s.tag == 0 || s.tag == old.tag) })
		if i >= 0 && (s.port == inPlace[i].port || (s.port == "" && !g.isBrought(inPlace[i].port))) {
			s.port, s.tag = inPlace[i].port, inPlace[i].tag
		} else if err := g.checkNewTag(t, s); err != nil {
			return err
		}
		t.tagged = append(t.tagged, s)
	}
	return nil
}

// isBrought reports whether the request names the Neutron port for some VLAN.
func (g *goal) isBrought(id string) bool {
	for _, ids := range g.PortMatches {
		if slices.Contains(ids, id) {
			return true
		}
	}
	return false
}

// newSlot looks up a VLAN's network, and the port that the caller brings for it.
func (g *goal) newSlot(t *target, v VLAN, role Role) (slot, error) {
	s := slot{claim: Claim{t.link.ID, role}, tag: v.Tag, addresses: v.Addresses}
	var err error
	s.network, err = g.findNetwork(t.link, v.Network)
	if err != nil || v.Port == "" {
		return s, err
	}
	ids := slices.DeleteFunc(slices.Clone(g.PortMatches[v.Port]), func(id string) bool { return g.state.NeutronPorts[id].Network != s.network.ID })
	switch {
	case len(ids) == 0:
		return s, refuse("Neutron port", "%s has no port with the id or name %q", s.network, v.Port)
	case len(ids) > 1:
		return s, refuse("Neutron port", "%q is the name of %d ports on %s: use an id", v.Port, len(ids), s.network)
	}
	port := g.state.NeutronPorts[ids[0]]
	isInOtherTrunk := port.IsSubport && g.currentTags()[port.ID] == 0
	if g.lentPorts()[port.ID] || isInOtherTrunk || (port.Device != "" && !port.IsSubport && port.leftover) {
		return s, refuse("Neutron port", "%s is in use elsewhere", port.ID)
	}
	s.port = port.ID
	return s, nil
}

// findNetwork returns the segment that answers to ref and reaches the link.
func (g *goal) findNetwork(link Link, ref string) (Network, error) {
	if len(g.Matches[ref]) == 0 {
		return Network{}, g.state.NoSuchNetwork(ref)
	}
	return pickNetwork("VLAN", ref, g.Matches[ref], g.portsAtEnd(link)[0].PhysicalNetwork)
}

// NoSuchNetwork returns the refusal of a VLAN that no network answers to.
func (s *State) NoSuchNetwork(ref string) error {
	if s.Limited {
		return rest.Invalid("VLAN", "no network that the login sees has the id or name %q, and Neutron hides VLAN numbers from a tenant", ref)
	}
	return rest.Invalid("VLAN", "no network has the id, name or VLAN number %q", ref)
}

// checkNewTag refuses a tag that would not lead to its network.
func (g *goal) checkNewTag(t *target, s slot) error {
	isGenericSwitch := slices.ContainsFunc(g.state.attachedPorts(), NeutronPort.HasGenericSwitch)
	switch {
	case g.state.Limited && s.tag != 0 && !g.TrustSubports:
		return refuse("tag", "a tenant cannot see whether %d is the number of %s, or whether the switch translates tags: "+
			"leave the tag out, or set TrustDriver, or set Verify", s.tag, s.network)
	case g.state.Limited:
	case s.network.VLAN == 0:
		return refuse("VLAN", "%s is not a VLAN, so it cannot be tagged on %s", s.network, t.link.Name)
	case s.tag != 0 && s.tag != s.network.VLAN && isGenericSwitch:
		return refuse("tag", "networking-generic-switch translates no tag, so the tag %d would put %s on the switch's VLAN %[1]d, and not on %[3]s",
			s.tag, t.link.Name, s.network)
	}
	return nil
}

func (g *goal) checkType(t *target, isManaged bool) error {
	switch {
	case isManaged && g.Type == steady.NetworkTypeLayer3 && len(t.tagged) > 0:
		return refuse("type", "layer3 has no tagged VLANs on bond0: make the type hybrid-bonded, or give bond0 \"tagged: []\"")
	case isManaged && g.Type == steady.NetworkTypeHybridBonded && len(t.tagged) == 0:
		return refuse("type", "hybrid-bonded needs a tagged VLAN on bond0: without one the type is layer3")
	}
	return nil
}

// checkSlots refuses a layout that needs one Neutron port in two places.
func (g *goal) checkSlots() error {
	seen := g.frozenPorts()
	for _, t := range g.targets {
		for _, s := range t.slots() {
			port := cmp.Or(s.port, s.key())
			isManagement := s.port != "" && s.port == g.management.ID
			switch {
			case seen[port]:
				return refuse("VLAN", "%s is listed twice on %s, or its Neutron port is needed on another link", s.network, t.link.Name)
			case isManagement && s.claim.Role != Management:
				return refuse("Neutron port", "%s is the management port", s.port)
			}
			seen[port] = true
		}
	}
	return nil
}
