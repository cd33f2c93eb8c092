package steady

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
	return indexDatacenters(inv.Datacenters).find(datacenter)
}

// FindServer is [Inventory.FindDatacenter] for a server. If datacenter is empty, it looks in all.
func (inv *Inventory) FindServer(datacenter, server string) (*Server, error) {
	scope, err := inv.within(datacenter)
	if err != nil {
		return nil, err
	}
	return indexServers(scope.servers()).find(server)
}

// FindNIC is [Inventory.FindDatacenter] for a NIC. If datacenter or server is empty, it looks in all.
func (inv *Inventory) FindNIC(datacenter, server, nic string) (*NIC, error) {
	scope, err := inv.within(datacenter)
	if err != nil {
		return nil, err
	}
	if server == "" {
		return indexNICs(scope.NICs()).find(nic)
	}
	found, err := scope.FindServer("", server)
	if err != nil {
		return nil, err
	}
	return indexNICs(found.NICs).find(nic)
}

// FindSecurityGroup is [Inventory.FindDatacenter] for a group. If datacenter is empty, it looks in all.
func (inv *Inventory) FindSecurityGroup(datacenter, group string) (*SecurityGroup, error) {
	scope, err := inv.within(datacenter)
	if err != nil {
		return nil, err
	}
	return indexGroups(scope.SecurityGroups()).find(group)
}

// within narrows the inventory to one data center, unless the name or id is empty.
func (inv *Inventory) within(datacenter string) (*Inventory, error) {
	if datacenter == "" {
		return inv, nil
	}
	found, err := inv.FindDatacenter(datacenter)
	return &Inventory{Datacenters: []*Datacenter{found}}, err
}
