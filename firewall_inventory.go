package steady

import (
	"cmp"
	"fmt"
	"strings"
)

// Inventory is an account as it was read once. Its methods make no request.
type Inventory struct {
	Datacenters []*Datacenter `json:"datacenters"`
}

func (inv *Inventory) servers() []*Server {
	servers := []*Server{}
	for _, datacenter := range inv.Datacenters {
		servers = append(servers, datacenter.Servers...)
	}
	return servers
}

// NICs returns the NICs of every server.
func (inv *Inventory) NICs() []*NIC {
	nics := []*NIC{}
	for _, server := range inv.servers() {
		nics = append(nics, server.NICs...)
	}
	return nics
}

// SecurityGroups returns the groups of every data center.
func (inv *Inventory) SecurityGroups() []*SecurityGroup {
	groups := []*SecurityGroup{}
	for _, datacenter := range inv.Datacenters {
		groups = append(groups, datacenter.SecurityGroups...)
	}
	return groups
}

// FindDatacenter returns the data center with this id, or else with exactly this
// name. An empty string finds the only one. If none fits, the error matches
// [ErrNotFound]. If several do, it is an [*AmbiguousNameError].
func (inv *Inventory) FindDatacenter(datacenter string) (*Datacenter, error) {
	return findNamed("data center", datacenter, inv.Datacenters, func(d *Datacenter) (id, name, place string) {
		return d.ID, d.Name, d.Location
	})
}

// FindServer is [Inventory.FindDatacenter] for a server. If datacenter is empty, it looks in all.
func (inv *Inventory) FindServer(datacenter, server string) (*Server, error) {
	scope, err := inv.within(datacenter)
	if err != nil {
		return nil, err
	}
	return findNamed("server", server, scope.servers(), func(s *Server) (id, name, place string) {
		return s.ServerID, s.Name, cmp.Or(s.DatacenterName, s.DatacenterID)
	})
}

// FindNIC is [Inventory.FindDatacenter] for a NIC. If datacenter or server is empty, it looks in all.
func (inv *Inventory) FindNIC(datacenter, server, nic string) (*NIC, error) {
	scope, err := inv.within(datacenter)
	if err != nil {
		return nil, err
	}
	describe := func(n *NIC) (id, name, place string) {
		return n.NICID, n.Name, cmp.Or(n.DatacenterName, n.DatacenterID) + "/" + cmp.Or(n.ServerName, n.ServerID)
	}
	if server == "" {
		return findNamed("NIC", nic, scope.NICs(), describe)
	}
	found, err := scope.FindServer("", server)
	if err != nil {
		return nil, err
	}
	return findNamed("NIC", nic, found.NICs, describe)
}

// FindSecurityGroup is [Inventory.FindDatacenter] for a group. If datacenter is empty, it looks in all.
func (inv *Inventory) FindSecurityGroup(datacenter, group string) (*SecurityGroup, error) {
	scope, err := inv.within(datacenter)
	if err != nil {
		return nil, err
	}
	return findNamed("security group", group, scope.SecurityGroups(), func(g *SecurityGroup) (id, name, place string) {
		return g.GroupID, g.Name, cmp.Or(g.DatacenterName, g.DatacenterID)
	})
}

// within narrows the inventory to one data center, unless the name or id is empty.
func (inv *Inventory) within(datacenter string) (*Inventory, error) {
	if datacenter == "" {
		return inv, nil
	}
	found, err := inv.FindDatacenter(datacenter)
	return &Inventory{Datacenters: []*Datacenter{found}}, err
}

func findNamed[T any](kind, nameOrID string, items []*T, describe func(*T) (id, name, place string)) (*T, error) {
	var matches []*T
	var hint string
	for _, item := range items {
		id, name, _ := describe(item)
		switch {
		case strings.EqualFold(id, strings.TrimSpace(nameOrID)):
			return item, nil
		case nameOrID == "" || name == nameOrID:
			matches = append(matches, item)
		case strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(nameOrID)):
			hint = fmt.Sprintf(" (there is one named %.200q)", name)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) == 0 && nameOrID == "":
		return nil, fmt.Errorf("%w: there is no %s", ErrNotFound, kind)
	case len(matches) == 0:
		return nil, fmt.Errorf("%w: no %s has the name or id %.200q%s", ErrNotFound, kind, nameOrID, hint)
	}
	ambiguous := &AmbiguousNameError{Kind: kind, Name: nameOrID}
	for _, item := range matches {
		id, name, place := describe(item)
		ambiguous.Candidates = append(ambiguous.Candidates, fmt.Sprintf("%s (%s in %s)", id, cmp.Or(name, "unnamed"), place))
	}
	return nil, ambiguous
}
