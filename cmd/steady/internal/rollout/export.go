package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/cmd/steady/internal/input"
)

// Export returns the file for which [New] plans nothing. It goes by names, sorted,
// and adds an id only where a name is empty or shared. all is every data center of
// the account, which a data center's name must be unique among.
func Export(inventory *steady.Inventory, all []*steady.Datacenter) input.Firewall {
	names := countNames(all, func(dc *steady.Datacenter) string { return dc.Name })
	file := input.Firewall{Datacenters: []input.Datacenter{}}
	for _, dc := range inventory.Datacenters {
		file.Datacenters = append(file.Datacenters, exportDatacenter(dc, names.ref(dc.Name, dc.ID)))
	}
	slices.SortFunc(file.Datacenters, func(a, b input.Datacenter) int { return compareRefs(a.Ref, b.Ref) })
	return file
}

func exportDatacenter(dc *steady.Datacenter, ref input.Ref) input.Datacenter {
	exported := input.Datacenter{Ref: ref}
	groupNames := countNames(dc.SecurityGroups, func(g *steady.SecurityGroup) string { return g.Name })
	groupKeys := map[string]string{}
	for _, g := range dc.SecurityGroups {
		group := input.Group{Ref: groupNames.ref(g.Name, g.GroupID), Rules: input.ExportRules(g.Rules)}
		if g.Description != "" {
			group.Description = steady.Some(g.Description)
		}
		groupKeys[g.GroupID] = key(group.Ref)
		exported.Groups = append(exported.Groups, group)
	}
	attached := func(ids []string) []input.GroupRef {
		refs := make([]input.GroupRef, len(ids))
		for i, id := range ids {
			refs[i].NameOrID = cmp.Or(groupKeys[id], id)
		}
		slices.SortFunc(refs, func(a, b input.GroupRef) int { return strings.Compare(a.NameOrID, b.NameOrID) })
		return refs
	}
	serverNames := countNames(dc.Servers, func(s *steady.Server) string { return s.Name })
	for _, s := range dc.Servers {
		server := input.Server{Ref: serverNames.ref(s.Name, s.ServerID), Groups: attached(s.SecurityGroupIDs)}
		nicNames := countNames(s.NICs, func(n *steady.NIC) string { return n.Name })
		for _, n := range s.NICs {
			settings := SettingsOf(n)
			server.NICs = append(server.NICs, input.NIC{
				Ref: nicNames.ref(n.Name, n.NICID), FirewallActive: steady.Some(settings.Active), FirewallDirection: settings.Direction,
				Groups: attached(n.SecurityGroupIDs), Rules: input.ExportRules(n.Rules),
			})
		}
		slices.SortFunc(server.NICs, func(a, b input.NIC) int { return compareRefs(a.Ref, b.Ref) })
		exported.Servers = append(exported.Servers, server)
	}
	slices.SortFunc(exported.Groups, func(a, b input.Group) int { return compareRefs(a.Ref, b.Ref) })
	slices.SortFunc(exported.Servers, func(a, b input.Server) int { return compareRefs(a.Ref, b.Ref) })
	return exported
}

func compareRefs(a, b input.Ref) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
}

// nameCounts says how many siblings have each name, in lower case.
type nameCounts map[string]int

func countNames[T any](siblings []T, name func(T) string) nameCounts {
	counts := nameCounts{}
	for _, sibling := range siblings {
		counts[strings.ToLower(name(sibling))]++
	}
	return counts
}

func (c nameCounts) ref(name, id string) input.Ref {
	if strings.TrimSpace(name) == "" || c[strings.ToLower(name)] > 1 || input.IsUUID(name) {
		return input.Ref{Name: name, ID: id}
	}
	return input.Ref{Name: name}
}
