package api

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/parallel"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

const (
	// minForListing is the number of nodes from which whole collections are listed, and not filtered.
	minForListing = 4
	// objectsPerNode is how many objects are worth listing for each node. In a larger collection, most would be of no use.
	objectsPerNode = 100
	// parallelReads is how many nodes' links are read at once, where they are not listed whole.
	parallelReads = 8
)

// listingLimit is the size of the largest collection that is listed whole for so many nodes.
func listingLimit(nodes int) int {
	if nodes < minForListing {
		return 0
	}
	return nodes * objectsPerNode
}

// survey is one reading of one node or of many. Ironic is read first, then
// the trunks, and then the ports. A hold depends on that order: see [Cloud.HoldInPlace].
type survey struct {
	*View
	snapshots []*Snapshot
	limit     int
	ports     *portIndex
	trunks    map[string]trunk
}

// survey reads the nodes, each in its scope. Its error never matches ErrNotFound.
func (v *View) survey(ctx context.Context, nodes []Node, scopes []Scope) ([]*Snapshot, error) {
	s := &survey{View: v, limit: listingLimit(len(nodes)), ports: newPortIndex(), trunks: map[string]trunk{}}
	for i, node := range nodes {
		s.snapshots = append(s.snapshots, &Snapshot{Node: node, scope: scopes[i], readAt: time.Now()})
	}
	for _, read := range []func(context.Context) error{s.readLinks, s.readTrunksOfVIFs, s.readPorts, s.readOtherTrunks} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	if err := v.readAllNetworks(ctx, s.limit); err != nil {
		return nil, err
	}
	return s.snapshots, v.finish(ctx, s.snapshots)
}

// readLinks is GET /v1/ports and GET /v1/portgroups.
func (s *survey) readLinks(ctx context.Context) error {
	ports, err := s.linksByNode(ctx, "ports")
	if err != nil {
		return err
	}
	groups, err := s.linksByNode(ctx, "portgroups")
	if err != nil {
		return err
	}
	for i, snapshot := range s.snapshots {
		snapshot.ports, snapshot.groups = ports[i], groups[i]
		for _, port := range snapshot.ports {
			if port.SmartNIC {
				snapshot.SmartNIC = port.MAC
			}
		}
	}
	return nil
}

// linksByNode returns the ports or the groups of each snapshot's node.
func (s *survey) linksByNode(ctx context.Context, collection string) ([][]link, error) {
	all, isWhole, err := listUpTo[link](ctx, s.ironic, collection, url.Values{"detail": {"true"}}, s.limit)
	if err != nil {
		return nil, err
	}
	byNode := map[string][]link{}
	for _, l := range all {
		byNode[l.NodeID] = append(byNode[l.NodeID], l)
	}
	links := make([][]link, len(s.snapshots))
	return links, parallel.ForEach(len(links), parallelReads, func(i int) (err error) {
		nodeID := s.snapshots[i].Node.ID
		links[i] = byNode[nodeID]
		if !isWhole {
			links[i], err = s.linksOf(ctx, nodeID, collection)
		}
		return err
	})
}

func (c *Cloud) linksOf(ctx context.Context, nodeID, collection string) ([]link, error) {
	var links []link
	for l, err := range list[link](ctx, c.ironic, collection, url.Values{"node": {nodeID}, "detail": {"true"}}) {
		switch {
		case err != nil:
			return nil, err
		case l.NodeID != nodeID:
			return nil, badReply("Ironic answered with the %s of another node, as a cache that ignores the query would", collection)
		case len(links) == plan.MaxLinks:
			return nil, rest.Invalid("node", "it has more than %d %s", plan.MaxLinks, collection)
		}
		links = append(links, l)
	}
	return links, nil
}

// readTrunksOfVIFs is GET /v2.0/trunks.
func (s *survey) readTrunksOfVIFs(ctx context.Context) error {
	var vifs []string
	for _, snapshot := range s.snapshots {
		if snapshot.scope.Trunks {
			vifs = append(vifs, snapshot.vifs()...)
		}
	}
	if len(vifs) == 0 {
		return nil
	}
	trunks, isWhole, err := listUpTo[trunk](ctx, s.neutron, "trunks", url.Values{"fields": trunkFields()}, s.limit)
	if err == nil && !isWhole {
		trunks, err = listWhere[trunk](ctx, s.neutron, "trunks", trunkFields(), "port_id", vifs...)
	}
	for _, t := range trunks {
		s.trunks[t.ID] = t
	}
	return err
}

// readOtherTrunks reads those of the detached ports, and gives each snapshot its own. A VIF's is
// not read now, since the reading would then pass for newer than it is.
func (s *survey) readOtherTrunks(ctx context.Context) error {
	var ids []string
	for _, snapshot := range s.snapshots {
		for _, p := range snapshot.neutronPorts {
			if snapshot.scope.Trunks && p.Trunk != nil && s.trunks[p.Trunk.ID].ID == "" && !snapshot.isVIF(p.ID) {
				ids = append(ids, p.Trunk.ID)
			}
		}
	}
	trunks, err := listWhere[trunk](ctx, s.neutron, "trunks", trunkFields(), "id", ids...)
	for _, t := range trunks {
		s.trunks[t.ID] = t
	}
	for _, snapshot := range s.snapshots {
		snapshot.trunks = map[string]trunk{}
		for _, p := range snapshot.neutronPorts {
			if t, isListed := s.trunks[p.trunk().ID]; isListed {
				snapshot.trunks[t.ID] = t
			}
		}
	}
	return err
}

// finish adds the networks to snapshots that have their ports, and works out their states.
func (v *View) finish(ctx context.Context, snapshots []*Snapshot) error {
	ids := map[string]bool{}
	for _, s := range snapshots {
		for _, p := range s.neutronPorts {
			ids[p.Network] = true
		}
	}
	networks, err := v.networksByID(ctx, slices.Collect(maps.Keys(ids)))
	if err != nil {
		return err
	}
	lack, err := v.lackOfRights(ctx)
	if err != nil {
		return err
	}
	for _, s := range snapshots {
		s.lack, s.networks = lack, map[string]network{}
		for _, p := range s.neutronPorts {
			if n, exists := networks[p.Network]; exists {
				s.networks[n.ID] = n
			}
			if s.lack == nil && p.hidesBinding() {
				s.lack = errNotOperator
			}
		}
		s.State = s.state()
	}
	return nil
}
