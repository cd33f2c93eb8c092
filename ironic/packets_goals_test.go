package ironic_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/ironic"
)

// walkState is a state of the random walk. It follows the manual, and shares no code with the planner.
type walkState struct {
	kind       steady.NetworkType // It is empty for a node that has just been deployed.
	management int
	links      map[string]cabled
}

func (s walkState) wiring() wiring {
	var w wiring
	for _, name := range slices.Sorted(maps.Keys(s.links)) {
		w = append(w, s.links[name])
	}
	return w
}

func (s walkState) String() string { return fmt.Sprint(s.kind, s.wiring().links()) }

func (s walkState) hasManagement() bool {
	return s.kind != steady.NetworkTypeLayer2Bonded && s.kind != steady.NetworkTypeLayer2Individual
}

// linksOf returns the links of a type on two or four NICs, with no VLANs.
func linksOf(kind steady.NetworkType, nics int) map[string]cabled {
	links := map[string]cabled{}
	for nic := range nics {
		name := fmt.Sprint("bond", nic%(nics/2))
		if kind == steady.NetworkTypeLayer2Individual || (kind == steady.NetworkTypeHybrid && nic%2 == 1) {
			name = fmt.Sprint("eth", nic)
		}
		links[name] = cabled{nics: append(links[name].nics, nic)}
	}
	return links
}

// openLinks returns the links whose VLANs a request of this type can choose.
func (s walkState) openLinks() []string {
	names := slices.Sorted(maps.Keys(s.links))
	switch s.kind {
	case "", steady.NetworkTypeLayer3:
		return nil
	case steady.NetworkTypeHybrid:
		return names[1:] // The first is bond0.
	}
	return names
}

// refill gives a link other VLANs, from those that no other link has. It tends to keep some that it has.
func (s walkState) refill(random *rand.Rand, name string) {
	free := []int{10, 100, 200, 300, 400}
	free = slices.DeleteFunc(free, func(vlan int) bool { return vlan == s.management })
	for other, link := range s.links {
		if other != name {
			free = slices.DeleteFunc(free, func(vlan int) bool { return slices.Contains(link.vlans, vlan) })
		}
	}
	random.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })

	link := s.links[name]
	var chosen []int
	least := 0
	switch {
	case name == "bond0" && s.hasManagement():
		chosen, least = []int{s.management}, 2 // With no tag it would be layer3.
	case len(link.vlans) > 0 && random.IntN(4) > 0:
		chosen = []int{link.vlans[0]}
	}
	for _, vlan := range free {
		chance := 0.35
		if slices.Contains(link.vlans, vlan) {
			chance = 0.6
		}
		if !slices.Contains(chosen, vlan) && (random.Float64() < chance || len(chosen) < least) {
			chosen = append(chosen, vlan)
		}
	}
	s.links[name] = cabled{link.nics, chosen}
}

// withType returns a random state of a random type, and all its links as those to name.
func (s walkState) withType(random *rand.Rand, nics int) (walkState, []string) {
	kinds := []steady.NetworkType{
		steady.NetworkTypeLayer3, steady.NetworkTypeHybrid, steady.NetworkTypeHybridBonded, steady.NetworkTypeLayer2Bonded, steady.NetworkTypeLayer2Individual,
	}
	next := walkState{kind: kinds[random.IntN(len(kinds))], management: s.management}
	next.links = linksOf(next.kind, nics)
	if next.hasManagement() {
		next.links["bond0"] = cabled{next.links["bond0"].nics, []int{s.management}}
	}
	for _, name := range next.openLinks() {
		next.refill(random, name)
	}
	return next, slices.Sorted(maps.Keys(next.links))
}

// next returns another state, and the links that a request for it names. Most often only one link's VLANs differ.
func (s walkState) next(random *rand.Rand, nics int) (walkState, []string) {
	for {
		next, named := s.withType(random, nics)
		if open := s.openLinks(); len(open) > 0 && random.IntN(5) < 3 {
			next = walkState{s.kind, s.management, maps.Clone(s.links)}
			named = []string{open[random.IntN(len(open))]}
			next.refill(random, named[0])
		}
		if next.kind != s.kind || next.wiring().onWire(nics) != s.wiring().onWire(nics) {
			return next, named
		}
	}
}

// request names these links. It trusts the driver, because this version of it reports no subport that is added to a live link.
func (s walkState) request(named []string) ironic.ConvertOptions {
	o := ironic.ConvertOptions{VLANs: vlans{}, NativeVLANs: map[string]string{}, TrustDriver: true}
	for _, name := range named {
		listed := decimal(s.links[name].vlans)
		switch {
		case name == "bond0" && s.hasManagement():
			listed = listed[1:]
		case len(listed) > 1:
			o.NativeVLANs[name] = listed[0]
		}
		o.VLANs[name] = listed
	}
	return o
}

// kept returns the VLANs that keep their link, its members and its native VLAN in the next state. Those in
// whole are on links that do not change at all, and those in partly on links whose other tags do.
func (s walkState) kept(next walkState) (whole, partly []int) {
	for _, name := range slices.Sorted(maps.Keys(s.links)) {
		before, after := s.links[name], next.links[name]
		if !slices.Equal(before.nics, after.nics) || len(before.vlans) == 0 || len(after.vlans) == 0 || before.vlans[0] != after.vlans[0] {
			continue
		}
		both := slices.DeleteFunc(slices.Clone(before.vlans), func(vlan int) bool { return !slices.Contains(after.vlans, vlan) })
		if len(both) == len(before.vlans) && len(both) == len(after.vlans) {
			whole = append(whole, both...)
		} else {
			partly = append(partly, both...)
		}
	}
	return whole, partly
}
