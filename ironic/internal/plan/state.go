// Package plan works out the writes that take an Ironic node to a network type.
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
)

// MaintenanceReason tells a later process that a conversion turned maintenance on, and so may turn it off.
const MaintenanceReason = "steady is changing the members of a bond"

// State is what Ironic and Neutron show of one node.
type State struct {
	NodeID            string
	Maintenance       bool
	MaintenanceReason string

	Ports  []Port  // The first is eth0.
	Groups []Group // They are in order of id.
	// NeutronPorts holds, by id, those that are attached or bound to the node, those
	// that were made or marked for it, and the subports of them all.
	NeutronPorts map[string]NeutronPort
	Networks     map[string]Network
}

// Port is an Ironic port.
type Port struct {
	ID, Name, MAC   string
	Aliases         []string // These are its other names.
	PhysicalNetwork string
	SwitchPort      string // It names the switch and the port on it, and is empty if Ironic does not know them.
	PXE             bool
	Group           string // It is the id of the group that the port is in.
	LastGroup       string // It is the id that [RememberBond] stored.
	VIF             string
}

// Group is an Ironic port group.
type Group struct {
	ID, MAC, Mode string
	Aliases       []string
	VIF           string
	Dynamic       bool // Ironic creates and removes it by itself.
	NoStandalone  bool // It refuses a member that boots by PXE.
}

// Network is a Neutron network.
type Network struct {
	ID, Name        string
	PhysicalNetwork string
	VLAN            int // It is 0 if the network is not a VLAN.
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
	ID, Network string
	Addresses   []string
	MadeFor     Claim   // It is zero if another tool made the port.
	Marks       []Claim // They are the claims in the port's tags.
	Binding     Binding
	IsSubport   bool
	Trunk       *Trunk // It is the trunk whose parent this port is.
}

func (p NeutronPort) isOurs() bool { return p.MadeFor != Claim{} }

func (p NeutronPort) isClaimed() bool { return p.isOurs() || len(p.Marks) > 0 }

func (p NeutronPort) has(claim Claim) bool {
	return p.MadeFor == claim || slices.Contains(p.Marks, claim)
}

func (p NeutronPort) subports() []Subport {
	if p.Trunk == nil {
		return nil
	}
	return p.Trunk.Subports
}

// Trunk is a Neutron trunk.
type Trunk struct {
	ID       string
	Ours     bool
	Subports []Subport
}

// Subport is a Neutron port that a trunk carries with a tag.
type Subport struct {
	Port string
	Tag  int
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

// Role is what a Neutron port does for a node.
type Role string

// The roles.
const (
	Management Role = "management"
	Native     Role = "native"
	Tagged     Role = "tagged"
)

// Claim says what a Neutron port is for, so that a later process can find it while it is detached.
type Claim struct {
	Owner string // It is the node's id for [Management], and a link's id otherwise.
	Role  Role
}

// Tag is the claim as a Neutron tag.
func (c Claim) Tag() string { return "steady:" + c.Owner + ":" + string(c.Role) }

// Key is the create key of the port that fills the claim on a network.
func (c Claim) Key(network string) string { return c.Tag() + ":" + network }

// ParseClaim reads a [Claim.Tag] or a [Claim.Key].
func ParseClaim(s string) (Claim, bool) {
	parts := strings.SplitN(s, ":", 4)
	if len(parts) < 3 || parts[0] != "steady" || !slices.Contains([]Role{Management, Native, Tagged}, Role(parts[2])) {
		return Claim{}, false
	}
	return Claim{Owner: parts[1], Role: Role(parts[2])}, true
}

// InOurMaintenance reports whether maintenance is on, and a conversion turned it on.
func (s *State) InOurMaintenance() bool {
	return s.Maintenance && s.MaintenanceReason == MaintenanceReason
}

func (s *State) managementClaim() Claim { return Claim{Owner: s.NodeID, Role: Management} }

// sortedNeutronPorts gives the ports a fixed order, so that equal states have equal plans.
func (s *State) sortedNeutronPorts() []NeutronPort {
	return slices.SortedFunc(maps.Values(s.NeutronPorts), func(a, b NeutronPort) int { return cmp.Compare(a.ID, b.ID) })
}

// Network returns a network by id. One that could not be read has only its id.
func (s *State) Network(id string) Network {
	return cmp.Or(s.Networks[id], Network{ID: id})
}

// isOnAnotherHost reports whether another node, or a virtual machine, uses the port.
func (s *State) isOnAnotherHost(p NeutronPort) bool {
	return !p.IsSubport && p.Binding.Host != "" && p.Binding.Host != s.NodeID
}
