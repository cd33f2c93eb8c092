package ironic

import (
	"cmp"
	"context"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// Release removes all that this package has left on a node: its Neutron ports with their addresses, its
// trunks, marks and leases, its notes on Ironic's ports, and its bonds that have no members. With ChangeBonds
// it also takes apart the bonds that it has made. What another tool made stays, and so does a trunk that carries any of that.
//
// It is meant for a node that is available or manageable. On an active one, it takes tagged
// VLANs off the wire only with DetachVLANs, and takes a link down only if DropLinks is set too.
func (s *NodeService) Release(ctx context.Context, node string, o *ConvertOptions) (*Conversion, error) {
	request, invalid := o.releaseRequest()
	return s.change(ctx, node, request, o, invalid)
}

// ReleaseFleet is [NodeService.Release] for many nodes, which it treats as [NodeService.ConvertFleet] does.
func (s *NodeService) ReleaseFleet(ctx context.Context, nodes []string, o *FleetOptions) ([]FleetResult, error) {
	options := *cmp.Or(o, &FleetOptions{})
	request, invalid := options.releaseRequest()
	return s.changeFleet(ctx, nodes, request, options, invalid)
}

func (o *ConvertOptions) releaseRequest() (plan.Request, error) {
	request, err := o.requestWithoutGoal(plan.Release)
	if err == nil && request.Rebind {
		err = rest.Invalid("Rebind", "a release attaches nothing")
	}
	return request, err
}
