package sim

import (
	"fmt"
	"net/http"
	"slices"
)

const ionosMaxAttachedGroups = 10

// putGroups replaces the set of groups that is attached to a NIC or server.
//
// The vendor does not document the refusals, or what deleting an attached group
// does. Here the refusals are 422s, and a deleted group is detached.
func (a *IONOS) putGroups(c *ionosCall, member *ionosOwner, _ ionosVersion[ionosDoc]) reply {
	var body struct{ IDs []string }
	if err := c.decode(&body); err != nil || body.IDs == nil {
		return ionosRefusal("[(root).ids] Attribute 'ids' is required, and must be a list of strings.")
	}
	groups, problem := a.attachable(member, body.IDs)
	if problem != "" {
		return ionosRefusal(problem)
	}
	out := member.change(a, c, member, func() string {
		member.groups.set(a.s, groups)
		return ""
	})
	if c.fault == NoEffect {
		groups, _ = member.groups.latest()
	}
	out.status = http.StatusOK
	out.body = c.collection(c.path, c.items(groups), c.depth)
	return out
}

// attachable returns the groups with these ids, or why they cannot be attached to member.
func (a *IONOS) attachable(member *ionosOwner, ids []string) (groups []*ionosOwner, problem string) {
	for _, id := range ids {
		group := a.owners[id]
		if group == nil || !group.live || group.of != &ionosGroupKind || group.datacenter != member.datacenter {
			return nil, fmt.Sprintf("[(root).ids] The data center has no security group '%s'.", id)
		}
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	if len(groups) > ionosMaxAttachedGroups {
		return nil, "[(root).ids] At most 10 security groups can be attached."
	}
	return groups, ""
}

// member returns the NIC or server with that id, or nil.
func (a *IONOS) member(id string) *ionosOwner {
	if nic := a.owners[id]; nic != nil && nic.live && nic.of == &ionosNICKind {
		return nic
	}
	for _, d := range a.datacenters {
		if server := a.servers[d.path+"/servers/"+id]; server != nil {
			return server
		}
	}
	return nil
}

// AttachedGroups returns the ids of the groups that are attached to the NIC or
// server with that id, whatever reads show. A NIC's do not include its server's.
func (a *IONOS) AttachedGroups(memberID string) []string {
	defer a.s.lock()()
	member := a.member(memberID)
	if member == nil {
		return nil
	}
	var ids []string
	groups, _ := member.groups.latest()
	for _, group := range groups {
		if group.live {
			ids = append(ids, group.id)
		}
	}
	return ids
}

// SetAttachedGroups replaces the groups of a NIC or server, as another writer
// would. It panics on an unknown member, or a set that the API would refuse.
func (a *IONOS) SetAttachedGroups(memberID string, groupIDs ...string) {
	defer a.s.lock()()
	member, groups := a.mustAttach(memberID, groupIDs)
	member.groups.set(a.s, groups)
	a.recordWrite(http.MethodPut, member.kind, member.path, "/securitygroups", ionosDoc{"ids": append([]string{}, groupIDs...)})
}

// seedAttachedGroups is SetAttachedGroups for a change that every read sees at once.
func (a *IONOS) seedAttachedGroups(memberID string, groupIDs ...string) {
	defer a.s.lock()()
	member, groups := a.mustAttach(memberID, groupIDs)
	member.groups.seed(groups)
}

func (a *IONOS) mustAttach(memberID string, groupIDs []string) (*ionosOwner, []*ionosOwner) {
	member := a.member(memberID)
	if member == nil {
		panic(fmt.Sprintf("sim: there is no IONOS NIC or server %q", memberID))
	}
	groups, problem := a.attachable(member, groupIDs)
	if problem != "" {
		panic("sim: invalid IONOS attachment: " + problem)
	}
	return member, groups
}
