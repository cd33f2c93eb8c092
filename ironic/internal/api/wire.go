package api

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// lastGroupKey is the key in a port's extra that records its bond while it is out of it.
const lastGroupKey = "steady_portgroup_uuid"

// nameFor is the name of every Neutron port and trunk that is made for a node.
func nameFor(nodeID string) string { return "steady-" + nodeID }

// Node is an Ironic node.
type Node struct {
	ID                string `json:"uuid"`
	Name              string `json:"name"`
	ProvisionState    string `json:"provision_state"`
	PowerState        string `json:"power_state"`
	NetworkInterface  string `json:"network_interface"`
	ResourceClass     string `json:"resource_class"`
	Maintenance       bool   `json:"maintenance"`
	MaintenanceReason string `json:"maintenance_reason"`
	Reservation       string `json:"reservation"` // It names the conductor that holds the node's lock.
	Owner             string `json:"owner"`
	Lessee            string `json:"lessee"`

	ProvisionUpdatedAt time.Time `json:"provision_updated_at"`
}

// nodeFields must name the owner, or Ironic's default policy hides the reservation even from that owner.
const nodeFields = "uuid,name,provision_state,power_state,network_interface,resource_class,maintenance,maintenance_reason," +
	"reservation,owner,lessee,provision_updated_at"

// hidesLock reports whether Ironic has put a note of its policy in place of the reservation.
func (n Node) hidesLock() bool { return strings.HasPrefix(n.Reservation, "** Redacted") }

func (n Node) isLocked() bool { return n.Reservation != "" && !n.hidesLock() }

// IsUndeployed reports whether the node is at rest between two deployments.
func (n Node) IsUndeployed() bool {
	return n.ProvisionState == "available" || n.ProvisionState == "manageable"
}

func (n Node) id() string { return n.ID }

func (n Node) subject() []string { return []string{n.ID, n.Name} }

func needID(id string) error {
	if id == "" {
		return errors.New("the object has no id")
	}
	return nil
}

// link is an Ironic port or port group. They share most of their fields.
type link struct {
	ID           string         `json:"uuid"`
	NodeID       string         `json:"node_uuid"`
	Name         string         `json:"name"`
	MAC          string         `json:"address"`
	Extra        map[string]any `json:"extra"`
	InternalInfo struct {
		VIF string `json:"tenant_vif_port_id"`
	} `json:"internal_info"`

	// A port has these.
	Group           string     `json:"portgroup_uuid"`
	PhysicalNetwork string     `json:"physical_network"`
	PXE             bool       `json:"pxe_enabled"`
	SwitchPort      switchPort `json:"local_link_connection"`
	SmartNIC        bool       `json:"is_smartnic"`

	// A group has these.
	Mode       string         `json:"mode"`
	Standalone bool           `json:"standalone_ports_supported"`
	Dynamic    bool           `json:"dynamic_portgroup"`
	Properties map[string]any `json:"properties"`
}

func (l link) id() string { return l.ID }

func (l link) subject() []string { return []string{l.ID} }

func (l link) extra(key string) string {
	text, _ := l.Extra[key].(string)
	return text
}

// names returns the names that the link has been given.
func (l link) names() []string {
	return slices.DeleteFunc([]string{l.Name, l.extra("name")}, func(name string) bool { return name == "" })
}

type switchPort struct {
	Switch     string `json:"switch_id"`
	SwitchName string `json:"switch_info"`
	Port       string `json:"port_id"`
}

func (p switchPort) String() string {
	if p.Switch == "" && p.Port == "" {
		return ""
	}
	return p.Port + " of " + strings.ToLower(p.Switch)
}

type neutronPort struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Network     string    `json:"network_id"`
	MAC         string    `json:"mac_address"`
	Status      string    `json:"status"`
	Project     string    `json:"project_id"`
	Device      string    `json:"device_id"`
	DeviceOwner string    `json:"device_owner"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	Revision    int       `json:"revision_number"`
	Tags        []string  `json:"tags"`
	FixedIPs    []struct {
		Address string `json:"ip_address"`
	} `json:"fixed_ips"`
	Trunk *struct {
		ID       string    `json:"trunk_id"`
		Subports []subport `json:"sub_ports"`
	} `json:"trunk_details"`

	Host     string  `json:"binding:host_id"`
	VIFType  *string `json:"binding:vif_type"` // Only an operator sees the binding.
	VNICType string  `json:"binding:vnic_type"`
	Details  struct {
		Drivers map[string]string `json:"bound_drivers"` // They are by level of binding, from "0".
	} `json:"binding:vif_details"`
	Profile *struct {
		Links []switchPort `json:"local_link_information"`
		Group struct {
			Mode string `json:"bond_mode"`
		} `json:"local_group_information"`
	} `json:"binding:profile"`
}

func portFields() []string {
	return []string{
		"id", "name", "description", "network_id", "mac_address", "status", "project_id", "device_id", "device_owner", "created_at", "updated_at",
		"revision_number", "tags", "fixed_ips", "trunk_details",
		"binding:host_id", "binding:vif_type", "binding:vnic_type", "binding:vif_details", "binding:profile",
	}
}

func (p neutronPort) id() string { return p.ID }

// hidesBinding reports whether Neutron's policy has left out a part of the binding.
func (p neutronPort) hidesBinding() bool {
	return p.VIFType == nil || (p.Host != "" && p.Profile == nil)
}

// addresses returns them sorted.
func (p neutronPort) addresses() []string {
	var addresses []string
	for _, ip := range p.FixedIPs {
		addresses = append(addresses, ip.Address)
	}
	slices.Sort(addresses)
	return addresses
}

// trunk returns as much of its trunk as the port itself shows. It is zero if the port has none.
func (p neutronPort) trunk() trunk {
	if p.Trunk == nil {
		return trunk{}
	}
	return trunk{ID: p.Trunk.ID, Parent: p.ID, Subports: p.Trunk.Subports}
}

func (p neutronPort) isActive() bool { return p.Status == "ACTIVE" }

// driver returns the driver of the last level of binding, which is the one that sets up the switch port.
func (p neutronPort) driver() string {
	return p.Details.Drivers[strconv.Itoa(len(p.Details.Drivers)-1)]
}

func (p neutronPort) binding() plan.Binding {
	if p.Host == "" || p.Profile == nil {
		return plan.Binding{Host: p.Host}
	}
	b := plan.Binding{Host: p.Host, BondMode: p.Profile.Group.Mode, Active: p.isActive()}
	b.Failed = p.VIFType != nil && *p.VIFType == "binding_failed"
	for _, switchPort := range p.Profile.Links {
		b.SwitchPorts = append(b.SwitchPorts, switchPort.String())
	}
	slices.Sort(b.SwitchPorts)
	return b
}

type portReply struct {
	Port neutronPort `json:"port"`
}

func (r portReply) CheckReply() error { return needID(r.Port.ID) }

func (r portReply) subject() []string { return []string{r.Port.ID} }

type trunk struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Parent   string    `json:"port_id"`
	Status   string    `json:"status"`
	Subports []subport `json:"sub_ports"`

	Project     string    `json:"project_id"`
	Description string    `json:"description"`
	Revision    int       `json:"revision_number"`
	UpdatedAt   time.Time `json:"updated_at"`
}

func trunkFields() []string {
	return []string{"id", "name", "port_id", "status", "sub_ports", "project_id", "description", "revision_number", "updated_at"}
}

func (t trunk) id() string { return t.ID }

func (t trunk) isActive() bool { return t.Status == "ACTIVE" }

func (t trunk) hasFailed() bool { return t.Status == "DEGRADED" || t.Status == "ERROR" }

// subports returns them in order of tag, which Neutron does not.
func (t trunk) subports() []plan.Subport {
	var subports []plan.Subport
	for _, sub := range t.Subports {
		subports = append(subports, plan.Subport{Port: sub.Port, Tag: sub.Tag})
	}
	slices.SortFunc(subports, func(a, b plan.Subport) int { return a.Tag - b.Tag })
	return subports
}

type trunkReply struct {
	Trunk trunk `json:"trunk"`
}

func (r trunkReply) CheckReply() error { return needID(r.Trunk.ID) }

func (r trunkReply) subject() []string { return []string{r.Trunk.ID} }

type subport struct {
	Port string `json:"port_id"`
	Type string `json:"segmentation_type,omitempty"`
	Tag  int    `json:"segmentation_id,omitempty"`
}

type network struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	MTU     int      `json:"mtu"`
	Project string   `json:"project_id"`
	Subnets []string `json:"subnets"`
	segment
	Segments []segment `json:"segments"` // A network of several segments has these in place of one of its own.
}

// segment is empty to anyone but an operator.
type segment struct {
	Type            string `json:"provider:network_type"`
	PhysicalNetwork string `json:"provider:physical_network"`
	Tag             int    `json:"provider:segmentation_id"`
}

func networkFields() []string {
	return []string{"id", "name", "mtu", "project_id", "subnets", "provider:network_type", "provider:physical_network", "provider:segmentation_id", "segments"}
}

func (n network) id() string { return n.ID }

func (n network) showsSegments() bool { return n.Type != "" || len(n.Segments) > 0 }

// segments returns the network as each physical network carries it. A segment
// on none, such as a tunnel between switches, counts only if there is no other.
func (n network) segments() []plan.Network {
	segments := slices.DeleteFunc(slices.Clone(n.Segments), func(s segment) bool { return s.PhysicalNetwork == "" })
	if len(segments) == 0 {
		segments = []segment{n.segment}
	}
	var models []plan.Network
	for _, s := range segments {
		model := plan.Network{ID: n.ID, Name: n.Name, PhysicalNetwork: s.PhysicalNetwork, MTU: n.MTU, HasSubnet: len(n.Subnets) > 0}
		if s.Type == "vlan" {
			model.VLAN = s.Tag
		}
		models = append(models, model)
	}
	return models
}

// These histories keep the client from planning on a read that is older than its own writes.

func (c *Cloud) nodeHistory(id string) resilient.History[Node] {
	return resilient.History[Node]{Memory: c.memory, Key: id, State: func(n Node) string { return fmt.Sprint(n.Maintenance) }}
}

func (c *Cloud) linkHistory(id string) resilient.History[link] {
	return resilient.History[link]{Memory: c.memory, Key: id, State: func(l link) string {
		return fmt.Sprintf("%q", []string{l.Group, l.InternalInfo.VIF, l.extra(lastGroupKey), l.Mode})
	}}
}

func (c *Cloud) portHistory(id string) resilient.History[neutronPort] {
	return resilient.History[neutronPort]{Memory: c.memory, Key: id, Versioned: true, State: func(p neutronPort) string { return fmt.Sprint(p.Revision) }}
}

func (c *Cloud) trunkHistory(id string) resilient.History[trunk] {
	return resilient.History[trunk]{Memory: c.memory, Key: id, State: func(t trunk) string { return fmt.Sprint(t.subports()) }}
}
