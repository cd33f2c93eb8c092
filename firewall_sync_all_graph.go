package steady

import (
	"cmp"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
)

// graph is one data center before and after a plan: its NICs, servers and groups, and which applies to which.
type graph struct {
	dc     *Datacenter
	groups nameIndex[SecurityGroup]
	// nics and servers are in the order of the listing.
	nics, servers []*node
	// byID has the objects that exist, and created the groups that do not yet, by name.
	byID, created map[string]*node
	// deleted are the groups that are to go, and gone has the names or ids of those that have gone already.
	deleted []*node
	gone    []string
}

// node is a NIC, a server or a group.
type node struct {
	*FirewallObject
	before, after nodeState
	// server is set for a NIC.
	server *node
	// entry is set for a group that has one.
	entry entry
	// existing are the rules as they were listed, goal those that are wanted, and rules the plan from one to the other.
	existing []*FirewallRule
	goal     ruleGoal
	rules    *SyncResult
	// unwanted are the groups that the entry's Detach names.
	unwanted []*node
}

type nodeState struct {
	filter filter
	// rules are the object's own that are in effect.
	rules []FirewallRuleSpec
	// groups are attached to a NIC or server, and members are what a group is attached to.
	groups, members []*node
	// nics are those whose traffic the object has a say in.
	nics []*node
}

// newGraph returns a graph in which nothing changes.
func newGraph(dc *Datacenter) *graph {
	g := &graph{dc: dc, groups: indexGroups(dc.SecurityGroups), byID: map[string]*node{}, created: map[string]*node{}}
	for _, group := range dc.SecurityGroups {
		g.add(g.object(objectGroup, group.GroupID, group.Name), group.Rules, nodeState{filter: everyDirection})
	}
	for _, s := range dc.Servers {
		server := g.add(g.object(objectServer, s.ServerID, s.Name), nil, nodeState{groups: g.attached(s.SecurityGroupIDs)})
		g.servers = append(g.servers, server)
		for _, n := range s.NICs {
			object := &FirewallObject{Kind: objectNIC, ID: n.NICID, Path: n.Path(), DatacenterID: dc.ID, ServerID: s.ServerID}
			nic := g.add(object, n.Rules, nodeState{filter: n.filter(), groups: g.attached(n.SecurityGroupIDs)})
			nic.server = server
			g.nics = append(g.nics, nic)
		}
	}
	return g
}

func (g *graph) object(kind, id, name string) *FirewallObject {
	return &FirewallObject{Kind: kind, ID: id, Path: cmp.Or(g.dc.Name, g.dc.ID) + "/" + cmp.Or(name, id), DatacenterID: g.dc.ID}
}

func (g *graph) add(object *FirewallObject, existing []*FirewallRule, state nodeState) *node {
	state.rules = RulesInEffect(existing)
	n := &node{FirewallObject: object, existing: oldestFirst(existing), before: state, after: state}
	g.byID[object.ID] = n
	return n
}

// addGroup adds one that the plan creates.
func (g *graph) addGroup(name string, rules []FirewallRuleSpec) *node {
	g.created[name] = &node{FirewallObject: g.object(objectGroup, "", name), after: nodeState{filter: everyDirection, rules: rules}}
	return g.created[name]
}

func (g *graph) attached(ids []string) []*node {
	var groups []*node
	for _, id := range ids {
		if g.byID[id] == nil { // The group was made after the groups were listed.
			g.add(g.object(objectGroup, id, ""), nil, nodeState{filter: everyDirection})
		}
		groups = append(groups, g.byID[id])
	}
	return groups
}

// findGroup returns the group with this name or id, which may be one that the plan creates.
func (g *graph) findGroup(nameOrID string) (*node, error) {
	if nameOrID == "" {
		return nil, rest.Invalid("security group", "the name is empty")
	}
	if created := g.created[nameOrID]; created != nil {
		return created, nil
	}
	existing, err := g.groups.find(nameOrID)
	if err != nil {
		return nil, err
	}
	return g.byID[existing.GroupID], nil
}

// linkGroups fills in the members and NICs of each object, once the attachments are planned.
func (g *graph) linkGroups() {
	for _, at := range []moment{beforePlan, afterPlan} {
		for _, member := range slices.Concat(g.servers, g.nics) {
			for _, group := range at(member).groups {
				at(group).members = append(at(group).members, member)
			}
		}
		for _, nic := range g.nics {
			for _, n := range append(nic.groupsAt(at), nic, nic.server) {
				at(n).nics = append(at(n).nics, nic)
			}
		}
	}
}

// moment picks a node's state before or after the plan.
type moment func(*node) *nodeState

func beforePlan(n *node) *nodeState { return &n.before }
func afterPlan(n *node) *nodeState  { return &n.after }

// groupsAt returns the groups that apply to a NIC, its server's included. A group has none.
func (n *node) groupsAt(at moment) []*node {
	if n.server == nil {
		return nil
	}
	return slices.Concat(at(n).groups, at(n.server).groups)
}

// firewallAt returns what a NIC lets through, or what a group does by itself.
func (n *node) firewallAt(at moment) firewall {
	f := firewall{filter: at(n).filter, own: at(n).rules}
	for _, group := range n.groupsAt(at) {
		f.inherited = append(f.inherited, at(group).rules...)
	}
	return f
}
