package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/rest"
)

// Action is the kind of a [Request].
type Action int

// The kinds of request.
const (
	Convert    Action = iota // It has a Type, and may have VLANs, NativeVLANs and a BondMode.
	Sync                     // It has Links, and may have a Type.
	AttachVLAN               // It has a VLAN, and may have a Link.
	DetachVLAN               // It has the same.
	Release
)

// AnyAddress leaves the choice to Neutron, if it is a VLAN's only address.
const AnyAddress = "auto"

// VLAN is a network as a link should carry it. What is zero stays as it is.
type VLAN struct {
	Network   string
	Tag       int
	Addresses []string // They are sorted.
	Port      string   // It is a Neutron port that the caller brings.
}

// LinkLayout is what a link should be. What is nil or empty stays as it is, and a list that is not nil is exact.
type LinkLayout struct {
	Name     string
	Members  []string
	Mode     string
	Native   *VLAN
	NoNative bool
	Tagged   []VLAN
}

func (l LinkLayout) statesNative() bool { return l.Native != nil || l.NoNative }

// Request is what the caller asked for. Its links and networks are as the caller wrote them.
type Request struct {
	Action            Action
	Type              steady.NetworkType
	ManagementNetwork string
	VLANs             map[string][]string
	NativeVLANs       map[string]string
	BondMode          string
	Links             []LinkLayout
	Link              string
	VLAN              VLAN

	ChangeBonds   bool
	DetachVLANs   bool
	DropLinks     bool
	Rebind        bool
	TrunkNovaPort bool
	// TrustSubports says that a subport need not turn ACTIVE, because the caller trusts the driver or checks the result.
	TrustSubports bool
	// Matches holds, for each network as the caller wrote it, the segments that answer to that text.
	Matches map[string][]Network
	// PortMatches holds, for each Neutron port that the caller brings, the ids of those that answer to that text.
	PortMatches map[string][]string
}

// LaidOutVLANs returns the VLANs of Links, or else the one that is attached or detached.
func (r Request) LaidOutVLANs() []VLAN {
	if r.Action == AttachVLAN || r.Action == DetachVLAN {
		return []VLAN{r.VLAN}
	}
	var vlans []VLAN
	for _, link := range r.Links {
		if link.Native != nil {
			vlans = append(vlans, *link.Native)
		}
		vlans = append(vlans, link.Tagged...)
	}
	return vlans
}

// vlansField is the field of a refusal that is about the request's VLANs. Only a conversion has them in an option.
func (r Request) vlansField() string {
	if r.Action == Convert {
		return "VLANs"
	}
	return "VLAN"
}

// cause names the request in a refusal.
func (r Request) cause() string {
	switch r.Action {
	case Convert:
		return string(r.Type)
	case Sync:
		return "the layout"
	}
	return "the change"
}

// byLinkID replaces the names in a map of the request with the ids of the links.
func byLinkID[T any](field string, links []Link, byName map[string]T) (map[string]T, error) {
	byID := map[string]T{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		link, err := findLink(field, links, name)
		if err != nil {
			return nil, err
		}
		if _, twice := byID[link.ID]; twice {
			return nil, rest.Invalid(field, "%s is named twice", rest.Escape(link.Name))
		}
		byID[link.ID] = byName[name]
	}
	return byID, nil
}

func findLink(field string, links []Link, name string) (Link, error) {
	var all []string
	var found []Link
	for _, link := range links {
		all = append(all, rest.Escape(link.Name))
		if link.answersTo(strings.TrimSpace(name)) {
			found = append(found, link)
		}
	}
	switch len(found) {
	case 0:
		return Link{}, rest.Invalid(field, "the node has no port %q, only %s", name, strings.Join(all, ", "))
	case 1:
		return found[0], nil
	}
	return Link{}, rest.Invalid(field, "%q is the name of both %s and %s: use an id", name, found[0].ID, found[1].ID)
}

// pickNetwork chooses among the segments that answer to ref. A VLAN number can
// repeat on another physical network, so that of the link decides. An empty one fits all.
func pickNetwork(field, ref string, matches []Network, physicalNetwork string) (Network, error) {
	reachable := slices.DeleteFunc(slices.Clone(matches), func(n Network) bool { return !isReachable(n, physicalNetwork) })
	switch {
	case len(matches) == 0:
		return Network{}, rest.Invalid(field, "no network has the id, name or VLAN number %q", ref)
	case len(reachable) == 0:
		return Network{}, rest.Invalid(field, "%s is on the physical network %q, and the port is on %q",
			rest.Escape(matches[0].String()), matches[0].PhysicalNetwork, physicalNetwork)
	case len(reachable) > 1 && reachable[0].ID == reachable[len(reachable)-1].ID:
		return Network{}, rest.Invalid(field, "%q has %d segments, and the port has no physical_network that picks one: set that in Ironic", ref, len(reachable))
	case len(reachable) > 1:
		return Network{}, rest.Invalid(field, "%q fits %d networks, among them %s and %s: use an id", ref, len(reachable), reachable[0].ID, reachable[len(reachable)-1].ID)
	}
	return reachable[0], nil
}

func isReachable(n Network, physicalNetwork string) bool {
	return physicalNetwork == "" || n.PhysicalNetwork == "" || n.PhysicalNetwork == physicalNetwork
}

// ManagementNetworkOf returns the id of the management network that the request names or implies, or "".
func (r Request) ManagementNetworkOf(s *State) (string, error) {
	if r.ManagementNetwork != "" {
		network, err := r.namedManagementNetwork(s)
		return network.ID, err
	}
	guess := s.GuessManagementNetwork()
	port, _ := s.ManagementPort(guess)
	// An address alone does not outweigh the caller's word that the network is a VLAN.
	if !hasManagement(r.Type) && !port.has(s.managementClaim()) && r.listsVLAN(guess) {
		return "", nil
	}
	return guess, nil
}

func (r Request) namedManagementNetwork(s *State) (Network, error) {
	physicalNetwork := ""
	if ports := s.cabledPorts(); len(ports) > 0 {
		physicalNetwork = ports[0].PhysicalNetwork
	}
	return pickNetwork("ManagementNetwork", r.ManagementNetwork, r.Matches[r.ManagementNetwork], physicalNetwork)
}

func (r Request) listsVLAN(network string) bool {
	for _, refs := range r.VLANs {
		for _, ref := range refs {
			if slices.ContainsFunc(r.Matches[ref], func(n Network) bool { return n.ID == network }) {
				return true
			}
		}
	}
	return false
}

// mayDropLinks reports whether a live link may go down where the request does not itself say so.
func (r Request) mayDropLinks() bool { return r.DropLinks || r.ChangeBonds || r.Rebind }
