package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
)

// BondModes are the modes of Linux's bonding driver, in the order of their numbers. Ironic accepts any text.
var BondModes = []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}

// BondMode returns the name of a mode that is given by name or by number, or "" if there is no such mode.
func BondMode(text string) string {
	for number, name := range BondModes {
		if strings.EqualFold(text, name) || text == string(rune('0'+number)) {
			return name
		}
	}
	return ""
}

// numberedBond matches the names that bonds get from their position.
var numberedBond = regexp.MustCompile(`^(?i)bond\d+$`)

// arrangeBonds works out the members and modes of a [Sync], and returns its layouts by the ids of their links.
func (g *goal) arrangeBonds() (map[string]LinkLayout, error) {
	if err := g.checkNumbers(); err != nil {
		return nil, err
	}
	if g.Type != "" && !g.listsMembers() {
		g.groups = g.state.plainGroups(g.Type)
	}
	layouts, err := g.placeSpeltBonds()
	if err != nil {
		return nil, err
	}
	for _, layout := range g.Links {
		if layout.Members != nil {
			continue
		}
		link, err := findLink("links", g.links, layout.Name)
		if err != nil {
			return nil, err
		}
		if _, twice := layouts[link.ID]; twice {
			return nil, refuse("links", "%s is named twice", link.Name)
		}
		layouts[link.ID] = layout
		if err := g.placeLink(link, layouts); err != nil {
			return nil, err
		}
	}
	for _, link := range g.links {
		if err := g.changeMode(link, layouts[link.ID].Mode); err != nil {
			return nil, err
		}
	}
	return layouts, g.checkShape()
}

func (r Request) listsMembers() bool {
	return slices.ContainsFunc(r.Links, func(l LinkLayout) bool { return len(l.Members) > 0 })
}

// checkNumbers refuses a bond that is known only by its number, where new members may give that number to another.
func (r Request) checkNumbers() error {
	hasBond0 := false
	for _, layout := range r.Links {
		hasBond0 = hasBond0 || strings.EqualFold(layout.Name, "bond0")
		if r.listsMembers() && numberedBond.MatchString(layout.Name) && len(layout.Members) == 0 {
			return refuse("members", "another bond's are listed, so list those of %s too, or leave it out", layout.Name)
		}
	}
	if r.listsMembers() && hasManagement(r.Type) && !hasBond0 {
		return refuse("members", "%s has the management network on bond0, so list the members of that too", r.Type)
	}
	return nil
}

// plainGroups is [groupsUnder] for a layout. A node that is too small for two bonds gets one, whatever groups it has.
func (s *State) plainGroups(t steady.NetworkType) map[string]string {
	links := s.Links()
	if cabled := s.cabledPorts(); len(cabled) < portsForTwoBonds {
		links = []Link{{ID: links[0].ID, Home: cabled}}
	}
	return groupsUnder(t, links)
}

// placeLink takes a port that is listed as a link out of its bond, unless the type or that bond's layout wants it there.
func (g *goal) placeLink(link Link, layouts map[string]LinkLayout) error {
	group := g.groups[link.ID]
	switch {
	case link.IsBond || group == "":
		return nil
	case layouts[group].Members != nil:
		return refuse("links", "%s is listed as a link, and as a member of %s", link.Name, layouts[group].Name)
	case g.Type != "" && !g.listsMembers():
		return refuse("links", "%s is in a bond under %s, so put the VLANs on the bond", link.Name, g.Type)
	}
	g.groups[link.ID] = ""
	return nil
}

// speltBond is a bond whose members a layout lists.
type speltBond struct {
	LinkLayout
	ports []Port
	group string
}

// placeSpeltBonds finds a group for each bond whose members are listed. A bond's number
// changes with its members, so they decide which group is meant, unless it has a name of its own.
func (g *goal) placeSpeltBonds() (map[string]LinkLayout, error) {
	bonds, err := g.speltBonds()
	if err != nil {
		return nil, err
	}
	isTaken := func(id string) bool {
		return slices.ContainsFunc(bonds, func(b *speltBond) bool { return b.group == id })
	}
	for range bonds {
		var best *speltBond
		bestGroup, bestFit := "", 0
		for _, bond := range bonds {
			for _, link := range g.links {
				fit := bond.fit(link)
				if bond.group == "" && fit > bestFit && !isTaken(link.ID) {
					best, bestGroup, bestFit = bond, link.ID, fit
				}
			}
		}
		if best != nil {
			best.group = bestGroup
		}
	}

	layouts := map[string]LinkLayout{}
	for _, bond := range bonds {
		if bond.group == "" {
			link := g.state.newBond(g.links)
			bond.group = link.ID
			g.links = slices.Insert(g.links, len(g.links)-len(g.state.Ports), link)
		}
		layouts[bond.group] = bond.LinkLayout
	}
	for _, port := range g.state.Ports {
		if _, isSpelt := layouts[g.groups[port.ID]]; isSpelt {
			g.groups[port.ID] = ""
		}
	}
	for _, bond := range bonds {
		g.rename(bond.group, strings.ToLower(bond.Name))
		for _, port := range bond.ports {
			g.groups[port.ID] = bond.group
		}
	}
	return layouts, nil
}

func (g *goal) speltBonds() ([]*speltBond, error) {
	var bonds []*speltBond
	bondOf := map[string]string{}
	for _, layout := range g.Links {
		if layout.Members == nil {
			continue
		}
		bond := &speltBond{LinkLayout: layout}
		if !numberedBond.MatchString(layout.Name) || len(layout.Members) == 0 {
			link, err := findLink("links", g.links, layout.Name)
			if err != nil {
				return nil, err
			}
			if !link.IsBond {
				return nil, refuse("members", "%s is a port, and only a bond has members", link.Name)
			}
			bond.group = link.ID
		}
		for _, name := range layout.Members {
			port, err := g.findMember(name)
			if err != nil {
				return nil, err
			}
			if other, twice := bondOf[port.ID]; twice {
				return nil, refuse("members", "%s is listed in %s, and again in %s", port.Name, other, layout.Name)
			}
			bondOf[port.ID] = layout.Name
			bond.ports = append(bond.ports, port)
		}
		bonds = append(bonds, bond)
	}
	return bonds, nil
}

func (g *goal) findMember(name string) (Port, error) {
	ports := slices.DeleteFunc(slices.Clone(g.links), func(l Link) bool { return l.IsBond })
	link, err := findLink("members", ports, name)
	if err != nil {
		return Port{}, err
	}
	port := g.state.Ports[slices.IndexFunc(g.state.Ports, func(p Port) bool { return p.ID == link.ID })]
	if port.isUncabled() {
		return Port{}, refuse("members", "%s has no local_link_connection, so it can be in no bond", port.Name)
	}
	return port, nil
}

// fit says how well a link suits the bond. It is 0 for one that must not be taken.
func (b *speltBond) fit(link Link) int {
	if !link.IsBond {
		return 0
	}
	shared, hasOurMAC := 0, link.Group.MAC == ""
	for _, port := range b.ports {
		hasOurMAC = hasOurMAC || port.MAC == link.Group.MAC
		if port.Group == link.ID {
			shared++
		}
	}
	isSpare := len(link.Ports) == 0 && hasOurMAC
	if shared == 0 && !isSpare {
		return 0
	}
	// Each of these outweighs all that follow it.
	fit := 1 + 16*shared
	if link.Exists {
		fit += 8
	}
	if slices.ContainsFunc(b.ports, func(p Port) bool { return hasPort(link.Home, p.ID) }) {
		fit += 4
	}
	if link.answersTo(b.Name) {
		fit += 2
	}
	return fit
}

// rename gives a bond the number that the layout calls it by. The bond that had the number gets the other's.
func (g *goal) rename(id, name string) {
	if !numberedBond.MatchString(name) {
		return
	}
	bond := &g.links[slices.IndexFunc(g.links, func(l Link) bool { return l.ID == id })]
	for i := range g.links {
		if g.links[i].IsBond && g.links[i].Name == name {
			g.links[i].Name = cmp.Or(bond.Name, g.links[i].ID)
		}
	}
	bond.Name = name
}

// changeMode takes another spelling of the bond's mode for no change.
func (g *goal) changeMode(link Link, mode string) error {
	name := BondMode(mode)
	switch {
	case mode == "":
	case !link.IsBond:
		return refuse("mode", "%s is a port, and only a bond has a mode", link.Name)
	case mode == link.Group.Mode || (name != "" && name == BondMode(link.Group.Mode)):
	case name == "":
		return refuse("mode", "%q is not one of %s", mode, strings.Join(BondModes, ", "))
	case !link.Exists && len(g.portsAtEnd(link)) == 0:
		return refuse("mode", "%s has no members: list them, or name a type", link.Name)
	default:
		g.setMode(link.ID, name)
	}
	return nil
}

// setMode makes a bond end with a mode, so that its binding has to show that.
func (g *goal) setMode(id, mode string) {
	for i, link := range g.links {
		if link.ID == id && link.Group.Mode != mode {
			g.modes[id], g.links[i].Group.Mode = mode, mode
		}
	}
}

// checkShape refuses members that contradict the type. They may pair the ports in any way.
func (g *goal) checkShape() error {
	cabled := g.state.cabledPorts()
	bonded := len(slices.DeleteFunc(slices.Clone(cabled), func(p Port) bool { return g.groups[p.ID] == "" }))
	fits := bonded == len(cabled)
	switch g.Type {
	case "":
		fits = true
	case steady.NetworkTypeLayer2Individual:
		fits = bonded == 0
	case steady.NetworkTypeHybrid:
		fits = bonded > 0 && bonded < len(cabled)
	}
	if !fits {
		return refuse("members", "%d of %d ports would be in a bond, which is not %s: change the members, or leave out the type", bonded, len(cabled), g.Type)
	}
	return nil
}
