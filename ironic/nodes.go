package ironic

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/api"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// NodeService reads nodes and changes their networks.
type NodeService struct {
	session *session
}

// GetOptions are for [NodeService.Get].
type GetOptions struct {
	// ManagementNetwork is as in [ConvertOptions]. It decides which port is the management port, and so the type.
	ManagementNetwork string
}

// Get reads a node by name or id, with its bonds, ports, VLANs and network type:
// GET /v1/nodes/{node}, then its ports and port groups, then their ports
// and networks in Neutron. It reports a wrong binding only if two readings agree on it.
//
// The error matches [steady.ErrNotFound] only if the login sees every node. To
// any other, a node that is gone looks like one that belongs to another project.
func (s *NodeService) Get(ctx context.Context, node string, o *GetOptions) (*Node, error) {
	node = strings.TrimSpace(node)
	var request plan.Request
	if o != nil {
		request.ManagementNetwork = o.ManagementNetwork
	}
	if err := cmp.Or(rest.CheckID("node", node), checkNetworks(request)); err != nil {
		return nil, err
	}
	cloud, err := s.session.connect(ctx)
	if err != nil {
		return nil, err
	}
	inventory := &inventory{InventoryOptions: InventoryOptions{ManagementNetwork: request.ManagementNetwork}, view: cloud.NewView()}
	snapshot, err := inventory.view.Observe(ctx, node, api.Scope{})
	if err != nil {
		return nil, err
	}
	management, err := inventory.managementNetwork(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	return newNode(snapshot, management), nil
}

// ListOptions are for [NodeService.All] and [NodeService.List].
type ListOptions struct {
	ProvisionState string `url:"provision_state,omitempty"` // An example is "active".
	ResourceClass  string `url:"resource_class,omitempty"`
	// PageSize is how many nodes one request asks for. The default is 500.
	PageSize int `url:"limit,omitempty"`
}

// All yields each node once, reading pages as it needs them: GET /v1/nodes. An error is the last thing yielded.
func (s *NodeService) All(ctx context.Context, o *ListOptions) iter.Seq2[*NodeSummary, error] {
	return func(yield func(*NodeSummary, error) bool) {
		for node, err := range s.listing(ctx, o) {
			if err != nil {
				yield(nil, err)
				return
			}
			summary := newSummary(node)
			if o.matches(node) && !yield(&summary, nil) {
				return
			}
		}
	}
}

// List returns all that [NodeService.All] yields: GET /v1/nodes.
func (s *NodeService) List(ctx context.Context, o *ListOptions) ([]*NodeSummary, error) {
	return rest.Collect(s.All(ctx, o))
}

func (s *NodeService) listing(ctx context.Context, o *ListOptions) iter.Seq2[api.Node, error] {
	query, err := rest.Query(o)
	if err := cmp.Or(o.validate(), err); err != nil {
		return func(yield func(api.Node, error) bool) { yield(api.Node{}, err) }
	}
	cloud, err := s.session.connect(ctx)
	if err != nil {
		return func(yield func(api.Node, error) bool) { yield(api.Node{}, err) }
	}
	return cloud.Nodes(ctx, query)
}

func (o *ListOptions) validate() error {
	if o != nil && o.PageSize < 0 {
		return rest.Invalid("PageSize", "it is negative")
	}
	return nil
}

// matches applies the filter again, because a cache that ignores the query can answer with the reply to another.
func (o *ListOptions) matches(node api.Node) bool {
	if o == nil {
		return true
	}
	return (o.ProvisionState == "" || o.ProvisionState == node.ProvisionState) && (o.ResourceClass == "" || o.ResourceClass == node.ResourceClass)
}
