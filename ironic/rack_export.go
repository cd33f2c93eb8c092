package ironic

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// SkippedNode is a node that [NodeService.Export] cannot describe.
type SkippedNode struct {
	NodeSummary
	Reason string `json:"reason"`
}

// Export returns the links of the nodes that [NodeService.Inventory] would return, in order of name. Syncing the
// rack later puts their bonds and VLANs back, with the same tags and addresses, and with other tools' Neutron ports.
// Of a node that is not deployed it has only the bonds. It leaves out a node that could not be synced, and says why.
func (s *NodeService) Export(ctx context.Context, o *InventoryOptions) (*Rack, []SkippedNode, error) {
	inventory, err := s.readInventory(ctx, o, api.Scope{Trunks: true})
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(inventory.snapshots, func(a, b *api.Snapshot) int {
		return cmp.Or(strings.Compare(a.Node.Name, b.Node.Name), strings.Compare(a.Node.ID, b.Node.ID))
	})
	refs, err := inventory.networkRefs(ctx)
	if err != nil {
		return nil, nil, err
	}
	rack := &Rack{}
	var skipped []SkippedNode
	for _, snapshot := range inventory.snapshots {
		request, err := inventory.export(ctx, snapshot)
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if err != nil {
			reason := strings.TrimPrefix(err.Error(), "invalid node: ")
			skipped = append(skipped, SkippedNode{newSummary(snapshot.Node), rest.Escape(reason)})
			continue
		}
		rack.Nodes = append(rack.Nodes, newNodeLayout(snapshot.Node, request, refs))
	}
	return rack, skipped, nil
}

func (v *inventory) export(ctx context.Context, snapshot *api.Snapshot) (plan.Request, error) {
	if err := checkSupported(snapshot); err != nil {
		return plan.Request{}, err
	}
	if snapshot.Rights() != nil && (!snapshot.IsTenants() || snapshot.State.HidesPorts()) {
		return plan.Request{}, snapshot.Rights()
	}
	management, err := v.managementNetwork(ctx, snapshot)
	if err != nil {
		return plan.Request{}, err
	}
	return snapshot.State.Export(management)
}

// networkRefs returns, by id, the name of each of the nodes' networks that no other network answers to.
func (v *inventory) networkRefs(ctx context.Context) (map[string]string, error) {
	ids := map[string]string{}
	for _, snapshot := range v.snapshots {
		for id, segments := range snapshot.State.Networks {
			if name := segments[0].Name; name != "" && name == strings.TrimSpace(name) {
				ids[name] = id
			}
		}
	}
	matches, err := v.view.MatchNetworks(ctx, slices.Collect(maps.Keys(ids)))
	refs := map[string]string{}
	for name, id := range ids {
		isOther := func(n plan.Network) bool { return n.ID != id }
		if len(matches[name]) > 0 && !slices.ContainsFunc(matches[name], isOther) {
			refs[id] = name
		}
	}
	return refs, err
}

func newNodeLayout(node api.Node, r plan.Request, refs map[string]string) NodeLayout {
	layout := NodeLayout{Name: node.Name, Type: r.Type, ManagementNetwork: cmp.Or(refs[r.ManagementNetwork], r.ManagementNetwork)}
	if node.Name == "" {
		layout.ID = node.ID
	}
	spec := func(v plan.VLAN) VLANSpec {
		return VLANSpec{Network: cmp.Or(refs[v.Network], v.Network), Tag: v.Tag, Addresses: v.Addresses, NeutronPort: v.Port}
	}
	for _, planned := range r.Links {
		link := LinkLayout{Name: planned.Name, Members: planned.Members, Mode: planned.Mode, NoNative: planned.NoNative}
		if planned.Native != nil {
			link.Native = new(spec(*planned.Native))
		}
		if planned.Tagged != nil {
			link.Tagged = []VLANSpec{}
		}
		for _, vlan := range planned.Tagged {
			link.Tagged = append(link.Tagged, spec(vlan))
		}
		layout.Links = append(layout.Links, link)
	}
	return layout
}
