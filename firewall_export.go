package steady

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/steady-sdk/steady/resilient"
)

// Export returns the rules, groups and settings of a data center, or of all if the name or id is empty, in the form
// for which [FirewallService.SyncAll] plans nothing. It goes by names, sorted, and adds an id only where a name is
// empty or shared. It leaves out the rules that are not in effect. Package rulefile writes the result as a file.
//
// Routes: GET /requests, and those of [FirewallService.Inventory].
func (s *FirewallService) Export(ctx context.Context, datacenter string) ([]WantedDatacenter, error) {
	all, err := s.ListDatacenters(ctx)
	if err != nil {
		return nil, err
	}
	scope, err := (&Inventory{Datacenters: all}).within(datacenter)
	if err != nil {
		return nil, err
	}
	if err := s.awaitFirewallWrites(ctx, scope.Datacenters); err != nil {
		return nil, err
	}
	names := countNames(all, func(dc *Datacenter) string { return dc.Name })
	read := func(ctx context.Context) ([]WantedDatacenter, error) {
		if err := s.readFirewalls(ctx, scope.Datacenters); err != nil {
			return nil, err
		}
		exported := []WantedDatacenter{}
		for _, dc := range scope.Datacenters {
			exported = append(exported, exportDatacenter(dc, names))
		}
		sortByName(exported, func(dc WantedDatacenter) (string, string) { return dc.Name, dc.ID })
		return exported, nil
	}
	return resilient.ReadConsistent(ctx, s.accountPoll(), read, func(a, b []WantedDatacenter) bool { return reflect.DeepEqual(a, b) })
}

func exportDatacenter(dc *Datacenter, siblings nameCounts) WantedDatacenter {
	exported := WantedDatacenter{Name: dc.Name, ID: siblings.idIfNeeded(dc.Name, dc.ID)}
	groupNames := countNames(dc.SecurityGroups, func(g *SecurityGroup) string { return g.Name })
	groupKeys := map[string]string{}
	for _, g := range dc.SecurityGroups {
		group := WantedGroup{Name: g.Name, ID: groupNames.idIfNeeded(g.Name, g.GroupID), Rules: RulesInEffect(g.Rules)}
		if g.Description != "" {
			group.Description = Some(g.Description)
		}
		groupKeys[g.GroupID] = cmp.Or(group.ID, group.Name)
		exported.Groups = append(exported.Groups, group)
	}
	sortByName(exported.Groups, func(g WantedGroup) (string, string) { return g.Name, g.ID })

	attached := func(ids []string) []string {
		keys := make([]string, len(ids))
		for i, id := range ids {
			keys[i] = cmp.Or(groupKeys[id], id)
		}
		slices.Sort(keys)
		return keys
	}
	serverNames := countNames(dc.Servers, func(s *Server) string { return s.Name })
	for _, s := range dc.Servers {
		server := WantedServer{Name: s.Name, ID: serverNames.idIfNeeded(s.Name, s.ServerID), Groups: attached(s.SecurityGroupIDs)}
		nicNames := countNames(s.NICs, func(n *NIC) string { return n.Name })
		for _, n := range s.NICs {
			server.NICs = append(server.NICs, WantedNIC{
				Name: n.Name, ID: nicNames.idIfNeeded(n.Name, n.NICID),
				FirewallActive: Some(n.FirewallActive), FirewallDirection: n.filter().direction,
				Groups: attached(n.SecurityGroupIDs), Rules: RulesInEffect(n.Rules),
			})
		}
		sortByName(server.NICs, func(n WantedNIC) (string, string) { return n.Name, n.ID })
		exported.Servers = append(exported.Servers, server)
	}
	sortByName(exported.Servers, func(s WantedServer) (string, string) { return s.Name, s.ID })
	return exported
}

func sortByName[T any](entries []T, nameAndID func(T) (string, string)) {
	slices.SortFunc(entries, func(a, b T) int {
		aName, aID := nameAndID(a)
		bName, bID := nameAndID(b)
		return cmp.Or(strings.Compare(aName, bName), strings.Compare(aID, bID))
	})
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

// idIfNeeded returns "" if the name alone picks out the object.
func (c nameCounts) idIfNeeded(name, id string) string {
	if strings.TrimSpace(name) == "" || c[strings.ToLower(name)] > 1 || uuid.Validate(name) == nil {
		return id
	}
	return ""
}
