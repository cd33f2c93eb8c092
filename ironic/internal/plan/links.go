package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// portsForTwoBonds is the number of ports from which a node gets a second bond.
const portsForTwoBonds = 4

// MaxLinks is the most ports that a node may have, and the most groups.
const MaxLinks = 64

// Link is an Ironic port or port group: something that can hold a VIF.
type Link struct {
	ID, Name string
	Aliases  []string
	VIF      string
	// Ports are the ports that carry the link now: a bond's members, or the port
	// itself. A port that is in a bond has none.
	Ports []Port

	IsBond bool
	Group  Group
	Exists bool   // It is false for a bond that is yet to be created.
	Home   []Port // These are the ports that a bond has when all are bonded.
}

// binding returns the binding that the link's VIF has when these ports carry it.
func (l Link) binding(node string, ports []Port) Binding {
	want := Binding{Host: node, BondMode: l.Group.Mode, Active: true}
	for _, p := range ports {
		want.SwitchPorts = append(want.SwitchPorts, p.SwitchPort)
	}
	slices.Sort(want.SwitchPorts)
	return want
}

// answersTo reports whether the caller may mean this link by name.
func (l Link) answersTo(name string) bool {
	matches := func(alias string) bool { return alias != "" && strings.EqualFold(alias, name) }
	return matches(l.Name) || matches(l.ID) || slices.ContainsFunc(l.Aliases, matches)
}

// Links returns the node's bonds and then its ports. If a port has a cable, the first link is bond0.
func (s *State) Links() []Link {
	links := s.bonds()
	for _, p := range s.Ports {
		link := Link{ID: p.ID, Name: p.Name, VIF: p.VIF, Exists: true}
		link.Aliases = append([]string{p.MAC, strings.ReplaceAll(p.MAC, ":", "-")}, p.Aliases...)
		if p.Group == "" {
			link.Ports = []Port{p}
		}
		links = append(links, link)
	}
	return links
}

// cabledPorts returns the ports that can be in a bond.
func (s *State) cabledPorts() []Port {
	return slices.DeleteFunc(slices.Clone(s.Ports), Port.isUncabled)
}

// bonds names the groups, adds those that are missing, and gives every cabled port a home
// in one. The answer must not change while a conversion moves ports in and out.
func (s *State) bonds() []Link {
	bonds, homeless := s.existingBonds()
	cabled := s.cabledPorts()
	wanted := 1
	if len(cabled) >= portsForTwoBonds {
		wanted = 2
	}
	if len(homeless) > 0 && homeless[0].ID == cabled[0].ID {
		bonds = s.giveFirstPortAHome(bonds, wanted)
		homeless = homeless[1:]
	}
	for len(homeless) > 0 && len(bonds) < wanted {
		bonds = append(bonds, s.newBond(bonds))
	}
	for _, p := range homeless {
		bond := &bonds[s.pickHome(bonds[:wanted], p)]
		bond.Home = append(bond.Home, p)
	}

	bonds = slices.DeleteFunc(bonds, func(b Link) bool { return !b.Exists && len(b.Home) == 0 })
	s.sortByFirstPort(bonds)
	for i := range bonds {
		bonds[i].Name = fmt.Sprintf("bond%d", i)
	}
	return bonds
}

// existingBonds returns the groups with the ports that are known to belong to them, and the other ports.
func (s *State) existingBonds() (bonds []Link, homeless []Port) {
	for _, g := range s.Groups {
		bonds = append(bonds, Link{ID: g.ID, Aliases: g.Aliases, VIF: g.VIF, IsBond: true, Group: g, Exists: true})
	}
	for _, p := range s.cabledPorts() {
		i := slices.IndexFunc(bonds, func(b Link) bool { return b.ID == p.Group })
		if i >= 0 {
			bonds[i].Ports = append(bonds[i].Ports, p)
		}
		if i < 0 {
			i = slices.IndexFunc(bonds, func(b Link) bool { return b.ID == p.LastGroup })
		}
		if i < 0 {
			i = slices.IndexFunc(bonds, func(b Link) bool { return b.Group.MAC == p.MAC })
		}
		if i < 0 {
			homeless = append(homeless, p)
			continue
		}
		bonds[i].Home = append(bonds[i].Home, p)
	}
	s.sortByFirstPort(bonds)
	return bonds, homeless
}

// giveFirstPortAHome picks bond0, and puts it first. With two bonds, eth1's is bond1.
func (s *State) giveFirstPortAHome(bonds []Link, wanted int) []Link {
	cabled := s.cabledPorts()
	first := cabled[0]
	i := slices.IndexFunc(bonds, func(b Link) bool {
		return wanted == 1 || (fits(b, first) && !hasPort(b.Home, cabled[1].ID))
	})
	if i < 0 {
		i = len(bonds)
		bonds = append(bonds, s.newBond(bonds))
	}
	bonds[i].Home = append(bonds[i].Home, first)
	s.sortByFirstPort(bonds)
	return bonds
}

// pickHome makes ports alternate between the bonds, unless their physical networks decide.
func (s *State) pickHome(bonds []Link, p Port) int {
	differs := func(other Port) bool { return other.PhysicalNetwork != p.PhysicalNetwork }
	if slices.ContainsFunc(s.cabledPorts(), differs) {
		return max(0, slices.IndexFunc(bonds, func(b Link) bool { return fits(b, p) }))
	}
	smallest := 0
	for i, b := range bonds {
		if len(b.Home) < len(bonds[smallest].Home) {
			smallest = i
		}
	}
	return smallest
}

func fits(bond Link, p Port) bool {
	return len(bond.Home) == 0 || bond.Home[0].PhysicalNetwork == p.PhysicalNetwork
}

func hasPort(ports []Port, id string) bool {
	return slices.ContainsFunc(ports, func(p Port) bool { return p.ID == id })
}

// sortByFirstPort orders each bond's home ports, and then the bonds by them. Bonds with none come last.
func (s *State) sortByFirstPort(bonds []Link) {
	position := func(p Port) int { return slices.IndexFunc(s.Ports, func(q Port) bool { return q.ID == p.ID }) }
	first := func(b Link) int {
		if len(b.Home) == 0 {
			return len(s.Ports)
		}
		return position(b.Home[0])
	}
	for _, b := range bonds {
		slices.SortFunc(b.Home, func(p, q Port) int { return position(p) - position(q) })
	}
	slices.SortStableFunc(bonds, func(a, b Link) int { return first(a) - first(b) })
}

// newBond derives the group's id from the node's, so that a repeated create cannot make a second group.
func (s *State) newBond(taken []Link) Link {
	for n := 0; ; n++ {
		id := s.bondID(n)
		if !slices.ContainsFunc(taken, func(b Link) bool { return b.ID == id }) {
			return Link{ID: id, IsBond: true, Group: Group{ID: id}}
		}
	}
}

func (s *State) bondID(n int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "steady %s %d", s.NodeID, n))
	sum[6] = sum[6]&0x0f | 0x80 // This is a UUID of version 8,
	sum[8] = sum[8]&0x3f | 0x80 // and of the usual variant.
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// isOurBond reports whether a conversion has made the group.
func (s *State) isOurBond(id string) bool {
	for n := range MaxLinks {
		if s.bondID(n) == id {
			return true
		}
	}
	return false
}

// holderOf returns the link that a Neutron port is attached to.
func holderOf(links []Link, neutronPort string) (Link, bool) {
	i := slices.IndexFunc(links, func(l Link) bool { return l.VIF != "" && l.VIF == neutronPort })
	if i < 0 {
		return Link{}, false
	}
	return links[i], true
}
