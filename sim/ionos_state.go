package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
)

// IONOSNIC names a NIC. It converts to steady.NICRef.
type IONOSNIC struct{ DatacenterID, ServerID, NICID string }

// IONOSGroup names a security group. It converts to steady.SecurityGroupRef.
type IONOSGroup struct{ DatacenterID, GroupID string }

func (a *IONOS) fillIDs(ids ...*string) {
	for _, id := range ids {
		if *id == "" {
			*id = a.s.uuid()
		}
	}
}

// AddNIC seeds a NIC whose firewall is on, with its server and data center. It
// keeps the ids that are given and makes up the others. Like [IONOS.AddRule],
// it panics on a rule that the API would refuse.
func (a *IONOS) AddNIC(nic IONOSNIC, rules ...IONOSRule) IONOSNIC {
	return a.AddNamedNIC(nic, IONOSNICState{FirewallActive: true}, rules...)
}

// AddNamedNIC is [IONOS.AddNIC] for a NIC with a name and settings of its own.
func (a *IONOS) AddNamedNIC(nic IONOSNIC, state IONOSNICState, rules ...IONOSRule) IONOSNIC {
	defer a.s.lock()()
	a.fillIDs(&nic.DatacenterID, &nic.ServerID, &nic.NICID)
	server := a.ensureServer(nic.DatacenterID, nic.ServerID, "")
	properties := state.over(ionosNICKind.defaults(len(a.ordered)))
	a.seedOwner(a.addOwner(&ionosNICKind, server.path, nic.NICID, properties), rules)
	return nic
}

// AddGroup is [IONOS.AddNIC] for a security group.
func (a *IONOS) AddGroup(group IONOSGroup, rules ...IONOSRule) IONOSGroup {
	return a.AddNamedGroup(group, "seeded", rules...)
}

// AddNamedGroup is [IONOS.AddGroup] for a group with a name of its own.
func (a *IONOS) AddNamedGroup(group IONOSGroup, name string, rules ...IONOSRule) IONOSGroup {
	defer a.s.lock()()
	a.fillIDs(&group.DatacenterID, &group.GroupID)
	datacenter := a.ensureDatacenter(group.DatacenterID, "")
	a.seedOwner(a.addOwner(&ionosGroupKind, datacenter.path, group.GroupID, ionosDoc{"name": name}), rules)
	return group
}

// IONOSNICState is a NIC's name and settings.
type IONOSNICState struct {
	Name           string
	LAN            int      // The default is 1. A LAN that does not exist is made, and is private.
	IPs            []string // By default the NIC is assigned one.
	IPv6IPs        []string // Any are accepted, since the simulator gives a NIC no IPv6 block.
	FirewallActive bool
	FirewallType   string // The default is INGRESS.
}

// over returns a copy of a NIC's properties with the state in it. It panics on a state that the API would refuse.
func (n IONOSNICState) over(properties ionosDoc) ionosDoc {
	properties = maps.Clone(properties)
	delete(properties, "name")
	if n.Name != "" {
		properties["name"] = n.Name
	}
	properties["ips"] = ionosList(n.IPs)
	delete(properties, "ipv6Ips")
	if n.IPv6IPs != nil {
		properties["ipv6Ips"] = ionosList(n.IPv6IPs)
	}
	properties["lan"] = float64(cmp.Or(n.LAN, 1))
	properties["firewallActive"] = n.FirewallActive
	properties["firewallType"] = cmp.Or(n.FirewallType, "INGRESS")
	if problem := ionosNICProblem(properties); problem != "" {
		panic("sim: invalid IONOS NIC: " + problem)
	}
	return properties
}

// NIC returns the settings in effect on a NIC, whatever reads show, and whether it exists.
func (a *IONOS) NIC(id string) (IONOSNICState, bool) {
	defer a.s.lock()()
	o := a.owners[id]
	if o == nil || !o.live || o.of != &ionosNICKind {
		return IONOSNICState{}, false
	}
	state := IONOSNICState{
		Name:           ionosName(o.properties),
		LAN:            int(o.properties["lan"].(float64)),
		FirewallActive: o.properties["firewallActive"].(bool),
		FirewallType:   o.properties["firewallType"].(string),
	}
	state.IPs, state.IPv6IPs = ionosTexts(o.properties["ips"]), ionosTexts(o.properties["ipv6Ips"])
	return state, true
}

// ionosList and ionosTexts convert a list of strings to its form in a document, and back.
func ionosList(texts []string) []any {
	var list []any
	for _, text := range texts {
		list = append(list, text)
	}
	return list
}

func ionosTexts(value any) []string {
	list, _ := value.([]any)
	var texts []string
	for _, item := range list {
		texts = append(texts, item.(string))
	}
	return texts
}

// GroupName returns the name in effect on a security group, whatever reads show, and whether it exists.
func (a *IONOS) GroupName(id string) (string, bool) {
	defer a.s.lock()()
	o := a.owners[id]
	if o == nil || !o.live || o.of != &ionosGroupKind {
		return "", false
	}
	return ionosName(o.properties), true
}

// SetNIC replaces a NIC's settings, as another writer would, and reports whether there is such a NIC.
func (a *IONOS) SetNIC(id string, state IONOSNICState) bool {
	defer a.s.lock()()
	o := a.owners[id]
	if o == nil || !o.live || o.of != &ionosNICKind {
		return false
	}
	o.properties = state.over(o.properties)
	o.fillNIC()
	o.publish(a.s)
	return true
}

func (a *IONOS) seedOwner(o *ionosOwner, rules []IONOSRule) {
	o.seed(a.s)
	for _, rule := range rules {
		a.addRule(o, ionosSeedable(rule)).seed(a.s)
	}
}

func ionosSeedable(rule IONOSRule) IONOSRule {
	if problem := rule.problem(); problem != "" {
		panic("sim: invalid IONOS rule: " + problem)
	}
	return rule.clone().filled()
}

// AddRule makes a rule at once, as another writer would, on the NIC or group
// with that id. It keeps rule.ID if that is set, and returns the stored rule.
// It panics on an unknown owner, or a rule that the API would refuse.
func (a *IONOS) AddRule(ownerID string, rule IONOSRule) IONOSRule {
	defer a.s.lock()()
	o := a.owners[ownerID]
	if o == nil || o.rule(rule.ID) != nil {
		panic(fmt.Sprintf("sim: there is no IONOS NIC or group %q, or it has had a rule %q", ownerID, rule.ID))
	}
	r := a.addRule(o, ionosSeedable(rule))
	r.live = true
	r.publish(a.s)
	a.changed(o)
	return r.properties.clone()
}

// SetRule replaces the rule that has rule.ID, as another writer would, and reports whether there is one.
func (a *IONOS) SetRule(ownerID string, rule IONOSRule) bool {
	rule = ionosSeedable(rule)
	return a.editRule(ownerID, rule.ID, func(r *ionosStoredRule) {
		r.properties = rule
		properties := rule.wire()
		delete(properties, "protocol")
		a.recordWrite(http.MethodPut, r.kind, r.path, "", ionosDoc{"properties": properties})
	})
}

// RemoveRule deletes a rule, as another writer would, and reports whether there was one.
func (a *IONOS) RemoveRule(ownerID, ruleID string) bool {
	return a.editRule(ownerID, ruleID, func(r *ionosStoredRule) {
		r.remove()
		a.recordWrite(http.MethodDelete, r.kind, r.path, "", nil)
	})
}

func (a *IONOS) editRule(ownerID, ruleID string, edit func(*ionosStoredRule)) bool {
	defer a.s.lock()()
	o := cmp.Or(a.owners[ownerID], &ionosOwner{})
	r := o.rule(ruleID)
	if r == nil || !r.live || !o.live {
		return false
	}
	edit(r)
	r.publish(a.s)
	a.changed(o)
	return true
}

// RemoveOwner deletes a NIC or group with its rules, as another writer would, and reports whether there was one.
func (a *IONOS) RemoveOwner(ownerID string) bool {
	defer a.s.lock()()
	o := a.owners[ownerID]
	if o == nil || !o.live {
		return false
	}
	o.remove()
	a.recordWrite(http.MethodDelete, o.kind, o.path, "", nil)
	o.publish(a.s)
	a.changed(o)
	return true
}

// Rules returns the rules in effect on a NIC or group, oldest first, whatever
// reads show. A write counts from the moment when its request is DONE.
func (a *IONOS) Rules(ownerID string) []IONOSRule {
	defer a.s.lock()()
	return cmp.Or(a.owners[ownerID], &ionosOwner{}).liveRules()
}

// Owners returns the ids of the NICs and groups that exist, oldest first.
func (a *IONOS) Owners() []string {
	defer a.s.lock()()
	var ids []string
	for _, o := range a.ordered {
		if o.live && a.owners[o.id] == o {
			ids = append(ids, o.id)
		}
	}
	return ids
}

// Watch calls f with an owner's rules after every change to them, so that a test
// can check each moment. f must not call the simulator. Nil stops the calls.
func (a *IONOS) Watch(f func(ownerID string, rules []IONOSRule)) {
	defer a.s.lock()()
	a.watch = f
}

func (a *IONOS) changed(o *ionosOwner) {
	if a.watch != nil && o.of != &ionosServerKind {
		a.watch(o.id, o.liveRules())
	}
}
