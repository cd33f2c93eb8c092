package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/steady-sdk/steady"
)

// Export returns the [Sync] request that asks for the node as it is. It names networks by id.
// Its error says why the node has no such request.
func (s *State) Export(managementNetwork string) (Request, error) {
	switch {
	case len(s.cabledPorts()) == 0:
		return Request{}, errors.New("none of its ports has a local_link_connection")
	case s.InOurMaintenance():
		return Request{}, errors.New("a conversion of it is unfinished")
	}
	r := Request{Action: Sync}
	var management NeutronPort
	if !s.Undeployed {
		management, _ = s.ManagementPort(managementNetwork)
		r.ManagementNetwork, r.Type = management.Network, s.Type(management.Network)
	}
	if r.Type == steady.NetworkTypeMixed {
		r.Type = ""
	}
	g := unchangedGoal(s, r)
	if g.checkShape() != nil {
		r.Type = ""
	}
	typeSaysAll := r.Type != "" && len(s.cabledPorts()) < portsForTwoBonds && s.hasGroups(s.plainGroups(r.Type))

	for _, link := range s.Links() {
		vif, exists := s.NeutronPorts[link.VIF]
		switch {
		case link.VIF != "" && !s.Undeployed && (!exists || len(link.Ports) == 0):
			return Request{}, fmt.Errorf("%s: %s", link.Name, s.Problem(link))
		case len(link.Ports) == 0 || (link.Ports[0].isUncabled() && !exists):
			continue
		}
		layout := LinkLayout{Name: link.Name, Mode: link.Group.Mode}
		for _, member := range link.Ports {
			if link.IsBond && !typeSaysAll {
				layout.Members = append(layout.Members, member.Name)
			}
		}
		if !s.Undeployed {
			s.exportVLANs(&layout, vif, management)
		}
		r.Links = append(r.Links, layout)
	}
	return r, nil
}

func (s *State) hasGroups(groups map[string]string) bool {
	return !slices.ContainsFunc(s.Ports, func(p Port) bool { return p.Group != groups[p.ID] })
}

func (s *State) exportVLANs(layout *LinkLayout, vif, management NeutronPort) {
	layout.NoNative, layout.Tagged = vif.ID == "", []VLAN{}
	switch vif.ID {
	case "":
	case management.ID: // It is never deleted, and each deployment has its own.
		layout.Native = &VLAN{Network: vif.Network}
	default:
		layout.Native = new(exportVLAN(vif, 0))
	}
	for _, sub := range vif.subports() {
		layout.Tagged = append(layout.Tagged, exportVLAN(s.NeutronPorts[sub.Port], sub.Tag))
	}
}

// exportVLAN says what it takes to get the VLAN back after a detach. That deletes a port of ours, and forgets another tool's.
func exportVLAN(port NeutronPort, tag int) VLAN {
	if port.isOurs() {
		return VLAN{Network: port.Network, Tag: tag, Addresses: Chosen(port.Addresses)}
	}
	return VLAN{Network: port.Network, Tag: tag, Port: port.ID}
}
