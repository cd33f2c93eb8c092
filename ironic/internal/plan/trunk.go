package plan

import (
	"fmt"
	"slices"
)

// Trunk is a Neutron trunk.
type Trunk struct {
	ID   string
	Ours bool
	// Hidden is set if the trunk is another project's, and the login knows of it only from its parent.
	Hidden bool
	// Active and Failed are from its status. networking-generic-switch reports neither.
	Active, Failed bool
	Subports       []Subport
}

// Subport is a Neutron port that a trunk carries with a tag.
type Subport struct {
	Port string
	Tag  int // In a step, 0 leaves it to Neutron to take the network's VLAN number.
}

// genericSwitch is the name of networking-generic-switch. It puts a switch port into trunk mode
// only while it binds a port that has a trunk. A subport that is added to a later trunk does
// nothing on some switches, and cuts the native VLAN on others, yet it can turn ACTIVE.
const genericSwitch = "genericswitch"

// HasGenericSwitch reports whether networking-generic-switch has bound the port.
func (p NeutronPort) HasGenericSwitch() bool { return p.Driver == genericSwitch }

func (p NeutronPort) subports() []Subport {
	if p.Trunk == nil {
		return nil
	}
	return p.Trunk.Subports
}

// isConfirmed reports whether the driver or a caller has confirmed that a subport of the link's VIF works.
func (s *State) isConfirmed(link string, sub Subport) bool {
	port := s.NeutronPorts[sub.Port]
	return port.Active || port.isMarked(Claim{link, Trusted})
}

// isInTrunkMode reports whether there is a sign that the switch carries tagged VLANs beside the link's VIF.
func (s *State) isInTrunkMode(link string, vif NeutronPort) bool {
	if vif.Trunk == nil {
		return false
	}
	hasConfirmed := slices.ContainsFunc(vif.Trunk.Subports, func(sub Subport) bool { return s.isConfirmed(link, sub) })
	return hasConfirmed || vif.Trunk.Active || vif.isMarked(Claim{vif.Trunk.ID, Trunked})
}

// SubportProblems names the link's tagged VLANs that nothing has confirmed.
func (s *State) SubportProblems(link Link) []string {
	if s.Problem(link) != "" {
		return nil
	}
	var problems []string
	for _, sub := range s.NeutronPorts[link.VIF].subports() {
		if !s.isConfirmed(link.ID, sub) {
			problems = append(problems, fmt.Sprintf("the switch driver has not confirmed the tagged VLAN %d, whose subport is DOWN", sub.Tag))
		}
	}
	return problems
}

func setOf(subports []Subport) map[Subport]bool {
	set := make(map[Subport]bool, len(subports))
	for _, sub := range subports {
		set[sub] = true
	}
	return set
}
