package rollout

import (
	"cmp"
	"slices"

	"github.com/steady-sdk/steady"
)

// model is one data center before and after a plan.
type model struct {
	dc   *steady.Datacenter
	nics []*node
	// byID has the NICs, servers and groups that exist, and created the groups that do not yet, by name.
	byID, created map[string]*node
}

// node is a NIC, a server or a group.
type node struct {
	*Object
	before, after state
	// server is a NIC's.
	server *node
	// listed is true of a NIC that the file has, and offAsWanted if the file turns its firewall off.
	listed, offAsWanted bool
}

type state struct {
	Settings
	rules  []steady.FirewallRuleSpec
	groups []*node
}

func newModel(dc *steady.Datacenter) *model {
	m := &model{dc: dc, byID: map[string]*node{}, created: map[string]*node{}}
	for _, group := range dc.SecurityGroups {
		m.add(m.object(kindGroup, group.GroupID, group.Name), state{rules: SpecsOf(group.Rules)})
	}
	for _, s := range dc.Servers {
		server := m.add(m.object(kindServer, s.ServerID, s.Name), state{groups: m.groups(s.SecurityGroupIDs)})
		for _, n := range s.NICs {
			object := &Object{Kind: kindNIC, ID: n.NICID, Path: server.Path + "/" + cmp.Or(n.Name, n.NICID), DatacenterID: dc.ID, ServerID: s.ServerID}
			nic := m.add(object, state{SettingsOf(n), SpecsOf(n.Rules), m.groups(n.SecurityGroupIDs)})
			nic.server = server
			m.nics = append(m.nics, nic)
		}
	}
	return m
}

func (m *model) object(kind, id, name string) *Object {
	return &Object{Kind: kind, ID: id, Path: cmp.Or(m.dc.Name, m.dc.ID) + "/" + cmp.Or(name, id), DatacenterID: m.dc.ID}
}

func (m *model) add(object *Object, now state) *node {
	n := &node{Object: object, before: now, after: now}
	m.byID[object.ID] = n
	return n
}

func (m *model) addGroup(name string, rules []steady.FirewallRuleSpec) *node {
	m.created[name] = &node{Object: m.object(kindGroup, "", name), after: state{rules: rules}}
	return m.created[name]
}

func (m *model) groups(ids []string) []*node {
	var groups []*node
	for _, id := range ids {
		if m.byID[id] == nil { // The group was made between the listings of groups and of servers.
			m.add(m.object(kindGroup, id, ""), state{})
		}
		groups = append(groups, m.byID[id])
	}
	return groups
}

// groupsBefore and groupsAfter return the groups that apply to a NIC, its server's included.
func (n *node) groupsBefore() []*node { return slices.Concat(n.before.groups, n.server.before.groups) }
func (n *node) groupsAfter() []*node  { return slices.Concat(n.after.groups, n.server.after.groups) }

// fillNICs tells each of this data center's steps which NICs it concerns.
func (m *model) fillNICs(steps []*Step) {
	before, after := map[*Object][]string{}, map[*Object][]string{}
	for _, nic := range m.nics {
		for _, n := range append(nic.groupsBefore(), nic, nic.server) {
			before[n.Object] = append(before[n.Object], nic.ID)
		}
		for _, n := range append(nic.groupsAfter(), nic, nic.server) {
			after[n.Object] = append(after[n.Object], nic.ID)
		}
	}
	for _, s := range steps {
		if s.Subject.DatacenterID == m.dc.ID {
			s.nicsBefore, s.nicsAfter = before[s.Subject], after[s.Subject]
		}
	}
}
