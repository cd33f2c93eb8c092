package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/resilient"
)

// Datacenter is an IONOS virtual data center.
type Datacenter struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Location    string `json:"location"`
	// DefaultSecurityGroupID is the group that each new server joins, if there is one.
	DefaultSecurityGroupID string `json:"defaultSecurityGroupId"`
	State                  string `json:"state"`

	// These are set only in an [Inventory].
	Servers        []*Server        `json:"servers,omitempty"`
	SecurityGroups []*SecurityGroup `json:"securityGroups,omitempty"`
	LANs           []*LAN           `json:"lans,omitempty"`
}

// ServerRef names an IONOS server.
type ServerRef struct{ DatacenterID, ServerID string }

func (r ServerRef) String() string { return "server " + rest.Printable(r.ServerID) }

// Server is an IONOS server, with its NICs and their rules.
type Server struct {
	ServerRef      `json:"ref"`
	Name           string `json:"name"`
	DatacenterName string `json:"datacenterName"`
	State          string `json:"state"`
	// SecurityGroupIDs are the groups that all its NICs inherit. It is nil if the API did not say.
	SecurityGroupIDs []string `json:"securityGroupIds"`
	NICs             []*NIC   `json:"nics"`
}

// LAN is a network within a data center.
type LAN struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	Public bool   `json:"public"` // It faces the internet.
}

// Inventory is an account as it was read once. Its methods make no request.
type Inventory struct {
	Datacenters []*Datacenter `json:"datacenters"`
}

// Inventory reads a data center's servers, NICs, groups, rules and LANs, or those of
// every data center if the name or id is empty. It takes one request, and three for
// each data center of up to 100 servers. It is no older than this client's writes.
//
// Routes: GET /datacenters, and GET /datacenters/{datacenter}/servers, /securitygroups and /lans.
func (s *FirewallService) Inventory(ctx context.Context, datacenter string) (*Inventory, error) {
	return s.readInventory(ctx, datacenter, s.readServers, s.readGroups, s.readLANs, completeAttachments)
}

// ListDatacenters returns the account's data centers, without their contents.
//
// Route: GET /datacenters.
func (s *FirewallService) ListDatacenters(ctx context.Context) ([]*Datacenter, error) {
	if err := s.ready(); err != nil {
		return nil, err
	}
	// Every listing starts here, so this is the one read that waits out MaxStaleness.
	once := s.api.Poll()
	once.Confirmations = 1
	replies, err := resilient.ReadConsistent(ctx, once, func(ctx context.Context) ([]ionos.Envelope[Datacenter], error) {
		listing := ionos.Listing{Path: ionos.Path{"datacenters"}, Query: ionos.Depth(1)}
		return rest.Collect(ionos.All[ionos.Envelope[Datacenter]](ctx, s.api, listing))
	}, nil)
	if err != nil {
		return nil, resilient.HideNotFound(err)
	}
	datacenters := make([]*Datacenter, len(replies))
	for i, reply := range replies {
		p := reply.Properties
		datacenters[i] = &Datacenter{
			ID: reply.ID, Name: p.Name, Description: p.Description, Location: p.Location,
			DefaultSecurityGroupID: p.DefaultSecurityGroupID, State: reply.Metadata.State,
		}
	}
	return datacenters, nil
}

// ListServers returns the servers of a data center, or of all if the name or id is empty.
//
// Routes: GET /datacenters, GET /datacenters/{datacenter}/servers.
func (s *FirewallService) ListServers(ctx context.Context, datacenter string) ([]*Server, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readServers)
	if err != nil {
		return nil, err
	}
	return inventory.servers(), nil
}

// ListNICs returns the NICs of a server, or of all if the name or id is empty. Its routes are those of [FirewallService.ListServers].
func (s *FirewallService) ListNICs(ctx context.Context, datacenter, server string) ([]*NIC, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readServers)
	if err != nil {
		return nil, err
	}
	if server == "" {
		return inventory.NICs(), nil
	}
	found, err := inventory.FindServer(datacenter, server)
	if err != nil {
		return nil, err
	}
	return found.NICs, nil
}

// ListSecurityGroups returns the groups of a data center, or of all if the name or id is empty.
//
// Routes: GET /datacenters, GET /datacenters/{datacenter}/securitygroups.
func (s *FirewallService) ListSecurityGroups(ctx context.Context, datacenter string) ([]*SecurityGroup, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readGroups)
	if err != nil {
		return nil, err
	}
	return inventory.SecurityGroups(), nil
}

// FindDatacenter is [Inventory.FindDatacenter] on the live account. Its route is that of [FirewallService.ListDatacenters].
func (s *FirewallService) FindDatacenter(ctx context.Context, datacenter string) (*Datacenter, error) {
	datacenters, err := s.ListDatacenters(ctx)
	if err != nil {
		return nil, err
	}
	return (&Inventory{Datacenters: datacenters}).FindDatacenter(datacenter)
}

// FindServer is [Inventory.FindServer] on the live account. Its routes are those of [FirewallService.ListServers].
func (s *FirewallService) FindServer(ctx context.Context, datacenter, server string) (*Server, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readServers)
	if err != nil {
		return nil, err
	}
	return inventory.FindServer(datacenter, server)
}

// FindNIC is [Inventory.FindNIC] on the live account. Its routes are those of [FirewallService.ListServers].
func (s *FirewallService) FindNIC(ctx context.Context, datacenter, server, nic string) (*NIC, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readServers)
	if err != nil {
		return nil, err
	}
	return inventory.FindNIC(datacenter, server, nic)
}

// FindSecurityGroup is [Inventory.FindSecurityGroup] on the live account. Its routes are those of [FirewallService.ListSecurityGroups].
func (s *FirewallService) FindSecurityGroup(ctx context.Context, datacenter, group string) (*SecurityGroup, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readGroups)
	if err != nil {
		return nil, err
	}
	return inventory.FindSecurityGroup(datacenter, group)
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

// parallelDatacenters is how many data centers are read at once.
const parallelDatacenters = 4

// readInventory runs the steps on each data center, each of which fills in a part of it.
func (s *FirewallService) readInventory(ctx context.Context, datacenter string, steps ...func(context.Context, *Datacenter) error) (*Inventory, error) {
	datacenters, err := s.ListDatacenters(ctx)
	if err != nil {
		return nil, err
	}
	inventory, err := (&Inventory{Datacenters: datacenters}).within(datacenter)
	if err != nil {
		return nil, err
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelDatacenters)
	for i, d := range inventory.Datacenters {
		read := func(ctx context.Context) error {
			for _, step := range steps {
				if err := step(ctx, d); err != nil {
					return err
				}
			}
			return nil
		}
		readers.Go(func() error {
			err := ionos.ReadCurrent(ctx, s.api, read, func(ctx context.Context) (string, error) { return s.whyStale(ctx, d) })
			if errors.Is(err, ErrNotFound) && !s.isDeleted(ctx, d) {
				err = resilient.HideNotFound(err)
			}
			if errors.Is(err, ErrNotFound) && datacenter == "" {
				inventory.Datacenters[i] = nil
				return nil
			}
			if err != nil {
				return fmt.Errorf("reading data center %s: %w", rest.Printable(cmp.Or(d.Name, d.ID)), err)
			}
			return nil
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	inventory.Datacenters = slices.DeleteFunc(inventory.Datacenters, func(d *Datacenter) bool { return d == nil })
	return inventory, nil
}

// isDeleted reports whether the account no longer lists a data center. A 404 for its
// contents is not enough to leave it out, since an audit would then miss its open NICs.
func (s *FirewallService) isDeleted(ctx context.Context, d *Datacenter) bool {
	listed, err := s.ListDatacenters(ctx)
	return err == nil && !slices.ContainsFunc(listed, func(other *Datacenter) bool { return other.ID == d.ID })
}

// serverReply is a server on the wire.
type serverReply struct {
	ionos.Envelope[struct{ Name string }]
	Entities struct {
		NICs           *ionos.Collection[nicReply]
		SecurityGroups *ionos.Collection[ionos.Reference]
	}
}

// These depths reach the properties of the rules. Each collection and each of its items takes one level.
const (
	ownerListDepth  = 3
	serverListDepth = 5
)

func (s *FirewallService) readServers(ctx context.Context, d *Datacenter) error {
	servers := ionos.Path{"datacenters", d.ID, "servers"}
	replies, err := ionos.ListDeep[serverReply](ctx, s.api, servers, serverListDepth)
	if err != nil {
		return err
	}
	d.Servers = make([]*Server, len(replies))
	for i, reply := range replies {
		server := &Server{
			ServerRef: ServerRef{DatacenterID: d.ID, ServerID: reply.ID}, Name: reply.Properties.Name, DatacenterName: d.Name,
			State: reply.Metadata.State, SecurityGroupIDs: ionos.IDs(reply.Entities.SecurityGroups),
		}
		nics := servers.Child(reply.ID, "nics")
		if reply.Entities.NICs.Complete() {
			server.NICs, err = s.nicsOf(ctx, nics, reply.Entities.NICs.Items)
		} else {
			server.NICs, err = s.listNICs(ctx, nics)
		}
		if err != nil {
			return resilient.HideNotFound(err)
		}
		for _, nic := range server.NICs {
			nic.DatacenterName, nic.ServerName = d.Name, server.Name
		}
		d.Servers[i] = server
	}
	return nil
}

func (s *FirewallService) readGroups(ctx context.Context, d *Datacenter) error {
	groups, err := s.listGroups(ctx, ionos.Path{"datacenters", d.ID, "securitygroups"})
	for _, group := range groups {
		group.DatacenterName = d.Name
	}
	d.SecurityGroups = groups
	return err
}

func (s *FirewallService) readLANs(ctx context.Context, d *Datacenter) error {
	d.LANs = []*LAN{}
	listing := ionos.Listing{Path: ionos.Path{"datacenters", d.ID, "lans"}, Query: ionos.Depth(1)}
	for reply, err := range ionos.All[ionos.Envelope[LAN]](ctx, s.api, listing) {
		if err != nil {
			return err
		}
		reply.Properties.ID, err = strconv.Atoi(reply.ID)
		if err != nil {
			return fmt.Errorf("%w: the LAN id %q is not a number", ErrBadReply, reply.ID)
		}
		d.LANs = append(d.LANs, reply.Properties)
	}
	return nil
}

// member is a NIC or server, and where its groups are kept.
type member struct {
	path     ionos.Path
	groupIDs *[]string
}

func (d *Datacenter) members() []member {
	var members []member
	for _, server := range d.Servers {
		path := ionos.Path{"datacenters", d.ID, "servers", server.ServerID}
		members = append(members, member{path, &server.SecurityGroupIDs})
		for _, nic := range server.NICs {
			members = append(members, member{path.Child("nics", nic.NICID), &nic.SecurityGroupIDs})
		}
	}
	return members
}

// completeAttachments takes from the groups what a NIC or server did not show, so that an audit misses none.
func completeAttachments(_ context.Context, d *Datacenter) error {
	groups := make([]ionos.GroupMembers, len(d.SecurityGroups))
	for i, group := range d.SecurityGroups {
		groups[i] = ionos.GroupMembers{GroupID: group.GroupID, NICIDs: group.NICIDs, ServerIDs: group.ServerIDs}
	}
	for _, m := range d.members() {
		if *m.groupIDs != nil {
			continue
		}
		ids, err := ionos.GroupsOf(m.path, groups)
		if err != nil {
			return err
		}
		*m.groupIDs = ids
	}
	return nil
}

// whyStale says how what was read of a data center is older than this client's writes, or at odds with itself.
func (s *FirewallService) whyStale(ctx context.Context, d *Datacenter) (string, error) {
	groupExists := map[string]bool{}
	var owners []RuleOwner
	var rules [][]*FirewallRule
	for _, group := range d.SecurityGroups {
		groupExists[group.GroupID] = true
		owners, rules = append(owners, group), append(rules, group.Rules)
	}
	for _, m := range d.members() {
		if s.api.GroupsAreStale(m.path, *m.groupIDs) {
			return "stale reads: " + m.path.ID() + " does not show the last change to its groups", nil
		}
		for _, id := range *m.groupIDs {
			if d.SecurityGroups != nil && !groupExists[id] {
				return "stale reads: the listing lacks group " + id + ", which is attached", nil
			}
		}
	}
	if d.SecurityGroups != nil {
		reason, err := s.groupKind().WhyStale(ctx, ionos.Path{"datacenters", d.ID, "securitygroups"}, d.SecurityGroups)
		if reason != "" || err != nil {
			return reason, err
		}
	}
	for _, server := range d.Servers {
		reason, err := s.nicKind().WhyStale(ctx, ionos.Path{"datacenters", d.ID, "servers", server.ServerID, "nics"}, server.NICs)
		if reason != "" || err != nil {
			return reason, err
		}
		for _, nic := range server.NICs {
			owners, rules = append(owners, nic), append(rules, nic.Rules)
		}
	}
	for i, owner := range owners {
		path, _ := owner.rulesPath() // The ids were checked when they were read.
		reason, err := s.ruleKind().WhyStale(ctx, path, rules[i])
		if reason != "" || err != nil {
			return reason, err
		}
	}
	return "", nil
}
