package ironic

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// InventoryOptions pick the nodes of [NodeService.Inventory] and [NodeService.Export]. A node must pass all that are set.
type InventoryOptions struct {
	ListOptions
	// Nodes are names or ids. One that does not exist is an error.
	Nodes []string
	// VLAN is a network that the node is on, by id, name or VLAN number. A number also matches a tag.
	VLAN string
	// ManagementNetwork is as in [GetOptions].
	ManagementNetwork string
}

// Inventory returns every node with its type, bonds and VLANs, as [NodeService.Get] does for one. It lists the
// nodes, ports and port groups of Ironic, and the ports and networks of Neutron, so its requests grow only with
// their pages. It reads each list once, so a node that is being converted can show as mixed.
func (s *NodeService) Inventory(ctx context.Context, o *InventoryOptions) ([]*Node, error) {
	inventory, err := s.readInventory(ctx, o, api.Scope{})
	if err != nil {
		return nil, err
	}
	nodes := []*Node{}
	for _, snapshot := range inventory.snapshots {
		management, err := inventory.managementNetwork(ctx, snapshot)
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", snapshot.Node.ID, err)
		}
		nodes = append(nodes, newNode(snapshot, management))
	}
	return nodes, nil
}

// inventory is one reading of some nodes.
type inventory struct {
	InventoryOptions
	view      *api.View
	snapshots []*api.Snapshot
}

func (s *NodeService) readInventory(ctx context.Context, o *InventoryOptions, scope api.Scope) (*inventory, error) {
	v := &inventory{InventoryOptions: *cmp.Or(o, &InventoryOptions{})}
	if err := v.validate(); err != nil {
		return nil, err
	}
	cloud, err := s.session.connect(ctx)
	if err != nil {
		return nil, err
	}
	v.view = cloud.NewView()
	nodes, err := v.pickNodes(ctx, s)
	if err != nil {
		return nil, err
	}
	v.snapshots, err = v.view.ObserveMany(ctx, nodes, slices.Repeat([]api.Scope{scope}, len(nodes)))
	if err != nil {
		return nil, err
	}
	for i, snapshot := range v.snapshots {
		if v.view.IsSettled(snapshot) {
			continue
		}
		v.snapshots[i], err = v.view.Observe(ctx, snapshot.Node.ID, scope)
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", snapshot.Node.ID, resilient.HideNotFound(err))
		}
	}
	return v, v.keepThoseOnVLAN(ctx)
}

func (o InventoryOptions) validate() error {
	for _, node := range o.Nodes {
		if err := rest.CheckID("node", strings.TrimSpace(node)); err != nil {
			return err
		}
	}
	if o.VLAN != "" {
		if err := checkNetwork(o.VLAN); err != nil {
			return err
		}
	}
	return cmp.Or(o.ListOptions.validate(), checkNetworks(plan.Request{ManagementNetwork: o.ManagementNetwork}))
}

func (v *inventory) pickNodes(ctx context.Context, s *NodeService) (nodes []api.Node, err error) {
	if len(v.Nodes) > 0 {
		nodes, err = v.findNodes(ctx)
	} else {
		nodes, err = rest.Collect(s.listing(ctx, &v.ListOptions))
	}
	return slices.DeleteFunc(nodes, func(node api.Node) bool { return !v.matches(node) }), err
}

func (v *inventory) findNodes(ctx context.Context) ([]api.Node, error) {
	listed, err := v.view.ListFor(ctx, len(v.Nodes))
	if err != nil {
		return nil, err
	}
	index, seen := newNodeIndex(listed), map[string]bool{}
	var nodes []api.Node
	for _, ref := range v.Nodes {
		node, isListed := index.find(ref)
		if !isListed {
			node, err = v.view.FindNode(ctx, strings.TrimSpace(ref))
		}
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", rest.Printable(ref), err)
		}
		if !seen[node.ID] {
			seen[node.ID] = true
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}

// keepThoseOnVLAN refuses a VLAN that nothing answers to, since a slip would otherwise read as a VLAN that nobody is on.
func (v *inventory) keepThoseOnVLAN(ctx context.Context) error {
	if v.VLAN == "" || len(v.snapshots) == 0 {
		return nil
	}
	matches, err := v.view.MatchNetworks(ctx, []string{v.VLAN})
	if err != nil {
		return err
	}
	some := v.snapshots[0]
	tag, _ := strconv.Atoi(strings.TrimSpace(v.VLAN)) // A name is no tag.
	v.snapshots = slices.DeleteFunc(v.snapshots, func(s *api.Snapshot) bool { return !s.State.Carries(matches[v.VLAN], tag) })
	switch {
	case some.Rights() != nil && !some.IsTenants():
		return some.Rights()
	case len(matches[v.VLAN]) == 0 && (some.IsTenants() || len(v.snapshots) == 0):
		return some.State.NoSuchNetwork(v.VLAN)
	}
	return nil
}

// managementNetwork returns the id of the node's, or "". It looks one up by name only if none of the node's own answers to that.
func (v *inventory) managementNetwork(ctx context.Context, snapshot *api.Snapshot) (string, error) {
	if v.ManagementNetwork == "" || snapshot.Rights() != nil {
		return snapshot.State.GuessManagementNetwork(), nil
	}
	var own []string
	for id := range snapshot.State.Networks {
		if api.Answers(snapshot.State.Network(id), v.ManagementNetwork) {
			own = append(own, id)
		}
	}
	if len(own) == 1 {
		return own[0], nil
	}
	matches, err := v.view.MatchNetworks(ctx, []string{v.ManagementNetwork})
	if err != nil {
		return "", err
	}
	return plan.Request{ManagementNetwork: v.ManagementNetwork, Matches: matches}.ManagementNetworkOf(snapshot.State)
}

// nodeIndex has listed nodes by id and by name.
type nodeIndex map[string]api.Node

func newNodeIndex(nodes []api.Node) nodeIndex {
	index := nodeIndex{}
	for _, node := range nodes {
		index[node.ID], index[cmp.Or(node.Name, node.ID)] = node, node
	}
	return index
}

func (x nodeIndex) find(nameOrID string) (api.Node, bool) {
	node, isListed := x[strings.TrimSpace(nameOrID)]
	return node, isListed
}
