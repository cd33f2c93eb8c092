package steady

import (
	"cmp"
	"fmt"
	"strings"
)

// nameIndex finds IONOS objects of one kind by name or id.
type nameIndex[T any] struct {
	kind     string
	items    []*T
	describe func(*T) (id, name, place string)
	byID     map[string]*T
	byName   map[string][]*T
	// similar has a name for each way to fold one, for a hint.
	similar map[string]string
}

func indexDatacenters(datacenters []*Datacenter) nameIndex[Datacenter] {
	return newNameIndex("data center", datacenters, func(d *Datacenter) (id, name, place string) { return d.ID, d.Name, d.Location })
}

func indexServers(servers []*Server) nameIndex[Server] {
	return newNameIndex("server", servers, func(s *Server) (id, name, place string) {
		return s.ServerID, s.Name, cmp.Or(s.DatacenterName, s.DatacenterID)
	})
}

func indexNICs(nics []*NIC) nameIndex[NIC] {
	return newNameIndex("NIC", nics, func(n *NIC) (id, name, place string) { return n.NICID, n.Name, n.serverPath() })
}

func indexGroups(groups []*SecurityGroup) nameIndex[SecurityGroup] {
	return newNameIndex("security group", groups, func(g *SecurityGroup) (id, name, place string) {
		return g.GroupID, g.Name, cmp.Or(g.DatacenterName, g.DatacenterID)
	})
}

func newNameIndex[T any](kind string, items []*T, describe func(*T) (id, name, place string)) nameIndex[T] {
	index := nameIndex[T]{kind, items, describe, map[string]*T{}, map[string][]*T{}, map[string]string{}}
	for _, item := range items {
		id, name, _ := describe(item)
		index.byID[foldName(id)] = item
		index.byName[name] = append(index.byName[name], item)
		index.similar[foldName(name)] = name
	}
	return index
}

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// find is described at [Inventory.FindDatacenter].
func (index nameIndex[T]) find(nameOrID string) (*T, error) {
	if item := index.byID[foldName(nameOrID)]; item != nil {
		return item, nil
	}
	matches := index.byName[nameOrID]
	if nameOrID == "" {
		matches = index.items
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) == 0 && nameOrID == "":
		return nil, fmt.Errorf("%w: there is no %s", ErrNotFound, index.kind)
	case len(matches) == 0:
		return nil, fmt.Errorf("%w: no %s has the name or id %.200q%s", ErrNotFound, index.kind, nameOrID, index.hint(nameOrID))
	}
	ambiguous := &AmbiguousNameError{Kind: index.kind, Name: nameOrID}
	for _, item := range matches {
		id, name, place := index.describe(item)
		ambiguous.Candidates = append(ambiguous.Candidates, fmt.Sprintf("%s (%s in %s)", id, cmp.Or(name, "unnamed"), place))
	}
	return nil, ambiguous
}

func (index nameIndex[T]) hint(name string) string {
	similar, exists := index.similar[foldName(name)]
	if !exists {
		return ""
	}
	return fmt.Sprintf(" (there is one named %.200q)", similar)
}
