package ironic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// NodeSummary is what a listing shows of a node.
type NodeSummary struct {
	ID                string `json:"id"`
	Name              string `json:"name"`
	ProvisionState    string `json:"provision_state"`
	PowerState        string `json:"power_state"`
	ResourceClass     string `json:"resource_class"`
	NetworkInterface  string `json:"network_interface"`
	Maintenance       bool   `json:"maintenance"`
	MaintenanceReason string `json:"maintenance_reason,omitempty"`
}

// Node is a node with its network.
type Node struct {
	NodeSummary
	// NetworkType is [steady.NetworkTypeMixed] if the node is none of the five, or has
	// Problems. It is [steady.NetworkTypeUnknown] if the node has no ports, is not active,
	// or does not use the neutron network interface, or has a smart NIC, or if LacksRights is set.
	NetworkType steady.NetworkType `json:"network_type"`
	// Management is nil if the node has no management port.
	Management *ManagementPort `json:"management,omitempty"`
	Bonds      []*Port         `json:"bonds"`
	Ports      []*Port         `json:"ports"`
	// Problems says, a sentence each, where Neutron's bindings differ from Ironic's
	// records, and which tagged VLANs the switch driver has not confirmed.
	Problems []string `json:"problems,omitempty"`
	// LacksRights says which rights the login lacks, if it cannot see the node's networks.
	LacksRights string `json:"lacks_rights,omitempty"`
	// Unfinished is set if a conversion has turned maintenance on and not off again.
	Unfinished bool `json:"unfinished,omitempty"`

	hidesPorts bool // Some of its Neutron ports are missing, because the login cannot see them.
}

// ManagementPort is the Neutron port that holds a node's management addresses.
type ManagementPort struct {
	VLAN
	// Port names the bond or port that it is attached to. Under a layer-2 type it is
	// empty: the Neutron port is then kept, detached, so that the node gets its addresses back.
	Port string `json:"port,omitempty"`
}

// Port is a physical port or a bond. In Ironic they are a port and a port group.
type Port struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Aliases are the other names that it answers to, besides its id and a physical port's MAC.
	Aliases []string `json:"aliases,omitempty"`
	MAC     string   `json:"mac,omitempty"`

	// A physical port has these. Bond is empty while it is in none.
	Bond            string `json:"bond,omitempty"`
	PhysicalNetwork string `json:"physical_network,omitempty"`
	SwitchPort      string `json:"switch_port,omitempty"`

	// A bond has these.
	Members    []string          `json:"members,omitempty"`
	Mode       string            `json:"mode,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`

	// Native is the untagged network, which may be the management network. It is nil if there is none.
	Native *VLAN  `json:"native,omitempty"`
	Tagged []VLAN `json:"tagged,omitempty"`
}

// VLAN is a Neutron network on a port or bond.
type VLAN struct {
	NetworkID string `json:"network_id"`
	Name      string `json:"name"`
	// Number is the network's VLAN number. It is 0 if the network is not a VLAN.
	Number int `json:"number,omitempty"`
	// Tag is set for a tagged VLAN. It is Number, unless another tool has chosen otherwise.
	Tag         int      `json:"tag,omitempty"`
	NeutronPort string   `json:"neutron_port"`
	Addresses   []string `json:"addresses,omitempty"`
	MAC         string   `json:"mac,omitempty"` // It is the Neutron port's.
	MTU         int      `json:"mtu,omitempty"`
}

func (v VLAN) String() string {
	return rest.Escape(plan.Network{ID: v.NetworkID, Name: v.Name, VLAN: v.Number}.String())
}

// Is reports whether ref is the network's id, name or VLAN number.
func (v VLAN) Is(ref string) bool {
	return api.Answers(plan.Network{ID: v.NetworkID, Name: v.Name, VLAN: v.Number}, ref)
}

// Port returns the bond or physical port with this name, alias, MAC or id, or nil.
func (n *Node) Port(name string) *Port {
	name = strings.TrimSpace(name)
	matches := func(alias string) bool { return alias != "" && strings.EqualFold(alias, name) }
	for _, p := range slices.Concat(n.Ports, n.Bonds) { // Ports come first, since a bond may have a member's MAC.
		if slices.ContainsFunc(append([]string{p.Name, p.ID, p.MAC, strings.ReplaceAll(p.MAC, ":", "-")}, p.Aliases...), matches) {
			return p
		}
	}
	return nil
}

// Links returns what can carry VLANs: the bonds that have members, and then the physical ports that are in none.
func (n *Node) Links() []*Port {
	bonds := slices.DeleteFunc(slices.Clone(n.Bonds), func(p *Port) bool { return len(p.Members) == 0 })
	return append(bonds, slices.DeleteFunc(slices.Clone(n.Ports), func(p *Port) bool { return p.Bond != "" })...)
}

// VLANs returns the port's native VLAN, and then its tagged ones.
func (p *Port) VLANs() []VLAN {
	if p.Native == nil {
		return nil
	}
	return append([]VLAN{*p.Native}, p.Tagged...)
}

func newSummary(n api.Node) NodeSummary {
	return NodeSummary{
		ID: n.ID, Name: n.Name, ProvisionState: n.ProvisionState, PowerState: n.PowerState, ResourceClass: n.ResourceClass,
		NetworkInterface: n.NetworkInterface, Maintenance: n.Maintenance, MaintenanceReason: n.MaintenanceReason,
	}
}

func newNode(snapshot *api.Snapshot, managementNetwork string) *Node {
	state := snapshot.State
	node := &Node{NodeSummary: newSummary(snapshot.Node), Bonds: []*Port{}, Ports: []*Port{}}
	node.Unfinished = state.InOurMaintenance()
	management, hasManagement := state.ManagementPort(managementNetwork)
	if hasManagement {
		node.Management = &ManagementPort{VLAN: newVLAN(state, management.ID, 0)}
	}

	links := state.Links()
	for _, link := range links {
		if hasManagement && link.VIF == management.ID {
			node.Management.Port = link.Name
		}
		switch {
		case !link.IsBond:
			node.Ports = append(node.Ports, newPhysicalPort(state, links, link))
		case link.Exists:
			node.Bonds = append(node.Bonds, newBond(state, link))
		}
	}

	if err := snapshot.Rights(); err != nil {
		node.LacksRights, node.hidesPorts = err.Error(), state.HidesPorts()
		return node
	}
	if checkSupported(snapshot) != nil || state.Undeployed {
		return node // Its bindings say nothing.
	}
	node.Problems = problemsOf(state)
	node.NetworkType = state.Type(managementNetwork)
	if len(node.Problems) > 0 {
		node.NetworkType = steady.NetworkTypeMixed
	}
	return node
}

func problemsOf(state *plan.State) []string {
	var problems []string
	for _, link := range state.Links() {
		if problem := state.Problem(link); problem != "" {
			problems = append(problems, rest.Escape(link.Name+": "+problem))
		}
		for _, problem := range state.SubportProblems(link) {
			problems = append(problems, rest.Escape(link.Name+": "+problem))
		}
	}
	for _, port := range state.Forgotten() {
		problem := fmt.Sprintf("the Neutron port %s on %s is bound to the node, and Ironic does not list it", port.ID, state.Network(port.Network))
		problems = append(problems, rest.Escape(problem))
	}
	return problems
}

func newBond(state *plan.State, link plan.Link) *Port {
	bond := newPort(state, link, link.Aliases)
	bond.MAC, bond.Mode, bond.Properties = link.Group.MAC, link.Group.Mode, link.Group.Properties
	for _, member := range link.Ports {
		bond.Members = append(bond.Members, member.Name)
	}
	return bond
}

func newPhysicalPort(state *plan.State, links []plan.Link, link plan.Link) *Port {
	physical := state.Ports[slices.IndexFunc(state.Ports, func(p plan.Port) bool { return p.ID == link.ID })]
	port := newPort(state, link, physical.Aliases)
	port.MAC, port.PhysicalNetwork, port.SwitchPort = physical.MAC, physical.PhysicalNetwork, physical.SwitchPort
	port.Bond = physical.Group
	for _, bond := range links {
		if bond.ID == physical.Group {
			port.Bond = bond.Name
		}
	}
	return port
}

func newPort(state *plan.State, link plan.Link, aliases []string) *Port {
	port := &Port{ID: link.ID, Name: link.Name}
	for _, alias := range aliases {
		if alias != link.Name {
			port.Aliases = append(port.Aliases, alias)
		}
	}
	vif, exists := state.NeutronPorts[link.VIF]
	if !exists {
		return port
	}
	native := newVLAN(state, vif.ID, 0)
	port.Native = &native
	for _, sub := range cmp.Or(vif.Trunk, &plan.Trunk{}).Subports {
		port.Tagged = append(port.Tagged, newVLAN(state, sub.Port, sub.Tag))
	}
	return port
}

func newVLAN(state *plan.State, neutronPort string, tag int) VLAN {
	port := state.NeutronPorts[neutronPort]
	network := state.Network(port.Network)
	vlan := VLAN{NetworkID: network.ID, Name: network.Name, Number: network.VLAN, Tag: tag, Addresses: port.Addresses, MAC: port.MAC, MTU: network.MTU}
	if !port.IsPlanned() {
		vlan.NeutronPort = port.ID
	}
	return vlan
}
