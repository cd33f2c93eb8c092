// Package plan works out the writes that take an Ironic node to a network type, or to a layout of links.
// It makes no request: a plan is a function of the observed [State] and the [Request].
//
// Three words recur. A link is an Ironic port or port group. A VIF is the Neutron
// port that is attached to a link, and its network is the link's native VLAN. A
// subport is a Neutron port in the VIF's trunk, and its network is a tagged VLAN.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// MaintenanceReason tells a later process that a conversion turned maintenance on, and so may turn it off.
const MaintenanceReason = "steady is changing the members of a bond"

// State is what Ironic and Neutron show of one node.
type State struct {
	NodeID            string
	Maintenance       bool
	MaintenanceReason string
	Owner, Lessee     string
	Undeployed        bool      // The node is not active, so Ironic binds no VIF.
	DeployedAt        time.Time // It is when the node's provision state last changed.
	// Limited is set if the login is a tenant's. It sees no VLAN numbers, no bindings and nothing
	// of other projects. A VIF's Binding is then its link's, and is active if the port is.
	Limited bool

	Ports  []Port  // The first is eth0.
	Groups []Group // They are in order of id.
	// NeutronPorts holds, by id, those that are attached or bound to the node, those
	// that were made or marked for it, and the subports of them all.
	NeutronPorts map[string]NeutronPort
	Networks     map[string][]Network // It gives the segments of each network.
}

// Port is an Ironic port.
type Port struct {
	ID, Name, MAC   string
	Aliases         []string // These are its other names.
	PhysicalNetwork string
	SwitchPort      string // It names the switch and the port on it, and is empty if Ironic does not know them.
	SwitchName      string // It tells switches apart where they have been given the same id.
	PXE             bool
	Group           string // It is the id of the group that the port is in.
	LastGroup       string // It is the id that [RememberBond] stored.
	VIF             string
}

// isUncabled reports whether the port leads nowhere that Ironic knows of. It then belongs to no bond.
func (p Port) isUncabled() bool { return p.SwitchPort == "" && p.Group == "" }

// Group is an Ironic port group.
type Group struct {
	ID, MAC, Mode string
	Aliases       []string
	Properties    map[string]string // They are options of the server's bonding driver.
	VIF           string
	Dynamic       bool // Ironic creates and removes it by itself.
	NoStandalone  bool // It refuses a member that boots by PXE.
}

// Network is a Neutron network as one physical network carries it. A routed network has several such segments.
type Network struct {
	ID, Name        string
	PhysicalNetwork string
	VLAN            int // It is 0 if the network is not a VLAN.
	MTU             int // It is 0 if Neutron does not say.
	HasSubnet       bool
}

func (n Network) String() string {
	name := cmp.Or(n.Name, n.ID)
	if n.VLAN == 0 {
		return "network " + name
	}
	return fmt.Sprintf("VLAN %d (%s)", n.VLAN, name)
}

// NeutronPort is a VIF, a subport, or a port that waits to become one.
type NeutronPort struct {
	ID, Network, Project string
	MAC                  string
	Addresses            []string
	CreatedAt, UpdatedAt time.Time
	Device               string // It is the id of the server or router that the port belongs to.
	IsNovas              bool   // That device is a server of Nova's.

	MadeFor   Claim   // It is zero if another tool made the port.
	MadeIn    string  // It is the deployment that it was made in.
	MadeUnder string  // It is the port whose subport it was made to be.
	Marks     []Claim // They are the claims in the port's tags.

	// Active is its status. A subport keeps that after it has left its trunk.
	Active    bool
	Binding   Binding
	Driver    string // It names the switch driver that has bound it, if Neutron says.
	IsSubport bool
	Trunk     *Trunk // It is the trunk whose parent this port is.

	leftover bool // See [State.FindLeftovers].
}

// Binding is what Neutron has told the switch about a VIF.
type Binding struct {
	Host        string   // It is the id of a node, or empty.
	SwitchPorts []string // They are sorted.
	BondMode    string
	Failed      bool
	Active      bool
}

// Problem says how b falls short of the wanted host, switch ports and bond mode. It is empty if b is right and active.
func (b Binding) Problem(want Binding) string {
	switch {
	case b.Host == "":
		return "Neutron has not bound it"
	case b.Host != want.Host:
		return "Neutron has bound it to another host, " + b.Host
	case b.Failed:
		return "the switch driver refused it"
	case !slices.Equal(b.SwitchPorts, want.SwitchPorts):
		return fmt.Sprintf("it is bound to the switch ports [%s] in place of [%s]", strings.Join(b.SwitchPorts, ", "), strings.Join(want.SwitchPorts, ", "))
	case b.BondMode != want.BondMode:
		return fmt.Sprintf("it is bound with the bond mode %q in place of %q", b.BondMode, want.BondMode)
	case !b.Active:
		return "it is not active"
	}
	return ""
}

// isOnSwitch reports whether the driver has taken the binding, and so will undo it at a detach.
func (b Binding) isOnSwitch() bool { return b.Host != "" && !b.Failed }

// InOurMaintenance reports whether maintenance is on, and a conversion turned it on.
func (s *State) InOurMaintenance() bool {
	return s.Maintenance && s.MaintenanceReason == MaintenanceReason
}

// AssumeBindings gives each VIF the binding that a [State.Limited] login cannot see. Call it once the state is filled in.
func (s *State) AssumeBindings() {
	for _, link := range s.Links() {
		if vif, exists := s.NeutronPorts[link.VIF]; exists {
			vif.Binding = link.binding(s.NodeID, link.Ports)
			vif.Binding.Active = vif.Active
			s.NeutronPorts[vif.ID] = vif
		}
	}
}

// HidesPorts reports whether the node has a VIF or a subport that a [State.Limited] login cannot see.
func (s *State) HidesPorts() bool {
	isHidden := func(id string) bool { return id != "" && s.NeutronPorts[id].Network == "" }
	return s.Limited && slices.ContainsFunc(s.Links(), func(link Link) bool {
		return isHidden(link.VIF) || slices.ContainsFunc(s.NeutronPorts[link.VIF].subports(), func(sub Subport) bool { return isHidden(sub.Port) })
	})
}

// sortedNeutronPorts gives the ports a fixed order, so that equal states have equal plans.
func (s *State) sortedNeutronPorts() []NeutronPort {
	return slices.SortedFunc(maps.Values(s.NeutronPorts), func(a, b NeutronPort) int { return cmp.Compare(a.ID, b.ID) })
}

// Network returns the segment of a network that the node's ports are on. If the network
// could not be read, or the segment cannot be told, it has no VLAN number.
func (s *State) Network(id string) Network {
	segments := s.Networks[id]
	reached := slices.DeleteFunc(slices.Clone(segments), func(n Network) bool {
		return !slices.ContainsFunc(s.Ports, func(p Port) bool { return p.PhysicalNetwork == n.PhysicalNetwork })
	})
	switch {
	case len(segments) == 0:
		return Network{ID: id}
	case len(segments) == 1:
		return segments[0]
	case len(reached) == 1:
		return reached[0]
	}
	return Network{ID: id, Name: segments[0].Name, MTU: segments[0].MTU, HasSubnet: segments[0].HasSubnet}
}

// isOnAnotherHost reports whether another node, or a virtual machine, uses the port.
func (s *State) isOnAnotherHost(p NeutronPort) bool {
	return !p.IsSubport && p.Binding.Host != "" && p.Binding.Host != s.NodeID
}
