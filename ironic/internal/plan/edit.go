package plan

import "slices"

// editVLAN sets the targets of an [AttachVLAN] or a [DetachVLAN]. It freezes all that the VLAN does not concern.
func (g *goal) editVLAN() error {
	switch {
	case g.state.Undeployed && g.Action == AttachVLAN:
		return refuse("node", "it is not deployed, and Ironic binds ports only on an active node")
	case g.state.Undeployed:
		return refuse("node", "it is not deployed, so it has no VLANs: release removes what is left of them")
	case g.state.InOurMaintenance():
		return refuse("node", "a conversion of it is unfinished: run that again first")
	}
	if err := g.findManagement(); err != nil {
		return err
	}
	links, err := g.editedLinks()
	if err != nil {
		return err
	}
	edit := g.attachTo
	if g.Action == DetachVLAN {
		edit = g.detachFrom
	}
	for _, link := range links {
		if g.isHidden(link) {
			return errHiddenLink(link)
		}
		if err := edit(g.keptTarget(link)); err != nil {
			return err
		}
	}
	if err := g.freezeAllBut(links); err != nil {
		return err
	}
	return g.checkSlots()
}

// isEdited reports whether a network is the one to attach or detach.
func (g *goal) isEdited(network string) bool {
	return slices.ContainsFunc(g.Matches[g.VLAN.Network], func(n Network) bool { return n.ID == network })
}

func (g *goal) isEditedSlot(s slot) bool { return g.isEdited(s.network.ID) }

// keptTarget returns the target that leaves a link as it is.
func (g *goal) keptTarget(link Link) *target {
	t := &target{link: link, ports: link.Ports}
	if vif := g.currentVIF(link); vif.ID != "" {
		t.native, t.tagged, t.keepsVIF = g.keptNative(link, vif), g.keptSubports(link, vif), true
	}
	return t
}

// editedLinks returns the link that is named, or else those that carry the VLAN, or else the node's main link.
func (g *goal) editedLinks() ([]Link, error) {
	var carriers []Link
	for _, link := range g.links {
		t := g.keptTarget(link)
		isInterrupted := g.currentVIF(link).isMarked(Claim{link.ID, Returning})
		if len(link.Ports) > 0 && (g.isEditedSlot(t.native) || slices.ContainsFunc(t.tagged, g.isEditedSlot) || (isInterrupted && g.Action == DetachVLAN)) {
			carriers = append(carriers, link)
		}
	}
	switch {
	case len(g.Matches[g.VLAN.Network]) == 0:
		return nil, g.state.NoSuchNetwork(g.VLAN.Network)
	case g.Link != "":
		return g.namedLink()
	case g.Action == DetachVLAN && (len(carriers) > 0 || !g.Rebind):
		return carriers, g.checkNoneHidden(carriers)
	case len(carriers) > 0:
		return carriers[:1], nil
	}
	return g.mainLink()
}

// checkNoneHidden keeps a tenant from being told that a VLAN is off the node, while it may be on a link that the tenant cannot see.
func (g *goal) checkNoneHidden(carriers []Link) error {
	for _, link := range g.links {
		if len(carriers) == 0 && g.isHidden(link) {
			return errHiddenLink(link)
		}
	}
	return nil
}

func (g *goal) namedLink() ([]Link, error) {
	link, err := findLink("port", g.links, g.Link)
	switch {
	case err != nil:
		return nil, err
	case len(link.Ports) == 0 && link.IsBond:
		return nil, refuse("port", "%s has no members, so name one of the node's ports", link.Name)
	case len(link.Ports) == 0:
		return nil, refuse("port", "%s is in a bond, so name the bond", link.Name)
	}
	return []Link{link}, nil
}

// firstLink returns the link that the first port with a cable carries.
func (g *goal) firstLink() ([]Link, error) {
	first := g.state.cabledPorts()[0]
	i := slices.IndexFunc(g.links, func(link Link) bool { return hasPort(link.Ports, first.ID) })
	if i < 0 {
		return nil, refuse("node", "%s is in a group that Ironic does not list", first.Name)
	}
	return []Link{g.links[i]}, nil
}

// mainLink returns the link of the management port, or else the only one that is in use, or else the first.
func (g *goal) mainLink() ([]Link, error) {
	var inUse []Link
	for _, link := range g.links {
		vif := g.currentVIF(link)
		switch {
		case len(link.Ports) == 0 || (link.VIF == "" && vif.ID == ""):
		case vif.ID != "" && vif.ID == g.management.ID:
			return []Link{link}, nil
		default:
			inUse = append(inUse, link)
		}
	}
	switch len(inUse) {
	case 0:
		return g.firstLink()
	case 1:
		return inUse, nil
	}
	return nil, refuse("port", "both %s and %s are in use, and neither has the management port: name one", inUse[0].Name, inUse[1].Name)
}

func (g *goal) attachTo(t *target) error {
	g.targets = append(g.targets, t)
	wanted, err := g.newSlot(t, g.VLAN, Tagged)
	if err != nil {
		return err
	}
	for _, s := range t.slots() {
		if s.network.ID == wanted.network.ID {
			return g.updateSlot(t, s, wanted)
		}
	}

	isManagement := wanted.network.ID == g.managementNetwork.ID
	_, isAttached := holderOf(g.links, g.management.ID)
	switch {
	case isManagement && (t.native.port != "" || isAttached):
		return refuse("VLAN", "%s is the management network, which is native on one link: convert the node to move it", wanted.network)
	case t.native.port != "":
		t.tagged = append(t.tagged, wanted)
		return g.checkNewTag(t, wanted)
	case t.link.VIF != "":
		return refuse("node", "%s: %s: convert the node to repair that", t.link.Name, g.state.Problem(t.link))
	case wanted.tag != 0:
		return refuse("tag", "%s has no native VLAN, and Neutron carries tagged VLANs only beside an untagged one", t.link.Name)
	}
	t.native, t.native.claim = wanted, Claim{t.link.ID, Native}
	if isManagement && wanted.port == "" {
		t.native.claim, t.native.port = g.state.managementClaim(), g.management.ID
	}
	return nil
}

// updateSlot gives a VLAN that is there already the tag and the addresses that are asked for. It takes no address away.
func (g *goal) updateSlot(t *target, s *slot, wanted slot) error {
	switch {
	case wanted.port != "" && wanted.port != s.port:
		return refuse("Neutron port", "%s is on %s already, with the port %s: detach it first", s.network, t.link.Name, s.port)
	case wanted.tag != 0 && s.claim.Role != Tagged:
		return refuse("tag", "%s is the native VLAN of %s", s.network, t.link.Name)
	}
	s.addresses = wanted.addresses
	if len(s.addresses) > 0 && s.addresses[0] != AnyAddress {
		all := slices.Concat(s.addresses, g.state.NeutronPorts[s.port].Addresses)
		s.addresses = slices.Compact(slices.Sorted(slices.Values(all)))
	}
	if wanted.tag == 0 || wanted.tag == s.tag {
		return nil
	}
	s.tag = wanted.tag
	return g.checkNewTag(t, *s)
}

func (g *goal) detachFrom(t *target) error {
	var networks []string
	for _, s := range t.slots() {
		if g.isEditedSlot(*s) {
			g.dropped[s.port] = true
			networks = append(networks, s.network.ID)
		}
	}
	t.tagged = slices.DeleteFunc(t.tagged, g.isEditedSlot)
	switch {
	case len(slices.Compact(networks)) > 1:
		return refuse("VLAN", "%q fits both %s and %s on %s: use an id", g.VLAN.Network, networks[0], networks[len(networks)-1], t.link.Name)
	case t.native.port == "":
		g.named[t.link.ID] = true
	case !g.isEditedSlot(t.native):
		g.targets = append(g.targets, t)
	case t.native.claim.Role == Management:
		return refuse("VLAN", "%s is the management network: convert the node to a layer-2 type to take it off", t.native.network)
	case len(t.tagged) > 0:
		return refuse("VLAN", "%s is the native VLAN of %s, and the tagged ones need it: detach those first", t.native.network, t.link.Name)
	default:
		g.named[t.link.ID] = true
	}
	return nil
}

// freezeAllBut leaves to the plan only the edited links, the idle ports on the edited network, and the ports that Ironic has forgotten.
func (g *goal) freezeAllBut(edited []Link) error {
	for _, port := range g.state.NeutronPorts {
		isIdle := g.isEdited(port.Network) && port.ID != g.management.ID
		g.frozen[port.ID] = !isIdle && !g.dropped[port.ID]
	}
	for _, port := range g.state.Forgotten() {
		g.frozen[port.ID] = false
	}
	for _, link := range g.links {
		isEdited := slices.ContainsFunc(edited, func(other Link) bool { return other.ID == link.ID })
		if link.VIF == "" || isEdited {
			continue
		}
		g.frozen[link.VIF] = true
		_, exists := g.state.NeutronPorts[link.VIF]
		if problem := g.state.Problem(link); problem != "" && exists {
			return refuse("node", "%s: %s: convert the node to repair that", link.Name, problem)
		}
	}
	for _, t := range g.targets {
		for _, s := range t.slots() {
			if holder, attached := holderOf(g.links, s.port); !attached || holder.ID == t.link.ID {
				g.frozen[s.port] = false
			}
		}
	}
	return nil
}
