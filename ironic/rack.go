package ironic

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/steady-sdk/steady"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// Rack is the wanted links of many nodes. [NodeService.Export] returns one, and [NodeService.Sync] applies it.
//
// Throughout, what is nil or empty stays as it is, and a list that is not nil is exact.
type Rack struct {
	Nodes []NodeLayout
}

// NodeLayout is the wanted links of one node.
type NodeLayout struct {
	// Name or ID says which node it is. If both are set, they must agree.
	Name, ID string
	// Type gives the bonds their members, unless Links list them, and puts the management network on bond0 if the type has it there.
	Type steady.NetworkType
	// ManagementNetwork is as in [ConvertOptions].
	ManagementNetwork string
	// Links that are left out stay as they are, unless those that are listed take their ports.
	Links []LinkLayout
}

// LinkLayout is a bond, or a physical port that is in none, with its VLANs.
type LinkLayout struct {
	// Name is as in [ConvertOptions]. A bond whose members are listed may have any number.
	Name string
	// Members and Mode are a bond's. A change of either needs ChangeBonds.
	Members []string
	Mode    string
	// Native is the untagged VLAN. NoNative says that there is none, and so that the link carries nothing.
	Native   *VLANSpec
	NoNative bool
	Tagged   []VLANSpec
}

// ref returns what the node is asked for by.
func (n NodeLayout) ref() string { return cmp.Or(strings.TrimSpace(n.ID), strings.TrimSpace(n.Name)) }

// Validate checks what can be checked without a request.
func (r *Rack) Validate() error {
	if r == nil || len(r.Nodes) == 0 {
		return rest.Invalid("rack", "it has no nodes")
	}
	users := map[string]string{} // It gives the node that has each name, address or Neutron port.
	for _, node := range r.Nodes {
		if err := node.Validate(); err != nil {
			return fmt.Errorf("node %s: %w", rest.Printable(node.ref()), err)
		}
		for _, thing := range node.uniqueThings() {
			if other, isTaken := users[thing]; isTaken {
				return rest.Invalid("rack", "%s is listed twice: under %q and under %q", thing, other, node.ref())
			}
			users[thing] = node.ref()
		}
	}
	return nil
}

// uniqueThings names what can stand only once in a rack.
func (n NodeLayout) uniqueThings() []string {
	things := []string{fmt.Sprintf("the node %q", n.ref())}
	for _, vlan := range n.request(plan.Request{}).LaidOutVLANs() {
		if vlan.Port != "" {
			things = append(things, fmt.Sprintf("the Neutron port %q on %q", vlan.Port, vlan.Network))
		}
		for _, address := range vlan.Addresses {
			if address != AnyAddress {
				things = append(things, fmt.Sprintf("the address %s on %q", address, vlan.Network))
			}
		}
	}
	return things
}

// Validate checks what can be checked without a request.
func (n NodeLayout) Validate() error {
	if err := rest.CheckID("node", n.ref()); err != nil {
		return err
	}
	if n.Type != "" {
		if err := n.Type.Validate(); err != nil {
			return err
		}
	}
	if len(n.Links) > 2*plan.MaxLinks {
		return rest.Invalid("links", "there are more than %d", 2*plan.MaxLinks)
	}
	seen := map[string]bool{}
	for _, link := range n.Links {
		name := strings.ToLower(strings.TrimSpace(link.Name))
		if name == "" || seen[name] {
			return rest.Invalid("links", "each needs a name of its own, and %q is none", link.Name)
		}
		seen[name] = true
		if err := link.Validate(); err != nil {
			return fmt.Errorf("%s: %w", rest.Printable(link.Name), err)
		}
	}
	return checkNetworks(plan.Request{ManagementNetwork: n.ManagementNetwork})
}

// Validate checks what can be checked without a request.
func (l LinkLayout) Validate() error {
	switch {
	case len(l.Members) > plan.MaxLinks:
		return rest.Invalid("members", "there are more than %d", plan.MaxLinks)
	case len(l.Tagged) > api.MaxVLAN:
		return rest.Invalid("tagged", "there are more than %d", api.MaxVLAN)
	case l.NoNative && (l.Native != nil || len(l.Tagged) > 0):
		return rest.Invalid("native", "a link with none carries nothing: Neutron carries tagged VLANs only beside an untagged one")
	case l.Native != nil && l.Native.Tag != 0:
		return rest.Invalid("native", "it is untagged, so it has no tag")
	}
	for _, vlan := range l.Tagged {
		if err := vlan.Validate(); err != nil {
			return err
		}
	}
	if l.Native == nil {
		return nil
	}
	return l.Native.Validate()
}

// request adds the layout to a request that has the caller's options.
func (n NodeLayout) request(r plan.Request) plan.Request {
	r.Type, r.ManagementNetwork = n.Type, cmp.Or(n.ManagementNetwork, r.ManagementNetwork)
	for _, link := range n.Links {
		layout := plan.LinkLayout{Name: strings.TrimSpace(link.Name), Members: link.Members, Mode: strings.TrimSpace(link.Mode), NoNative: link.NoNative}
		if link.Native != nil {
			layout.Native = new(link.Native.planned())
		}
		if link.Tagged != nil {
			layout.Tagged = []plan.VLAN{}
		}
		for _, vlan := range link.Tagged {
			layout.Tagged = append(layout.Tagged, vlan.planned())
		}
		r.Links = append(r.Links, layout)
	}
	return r
}
