package api

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// maxLinks bounds the ports and groups of a node, and with them the reads that one node can cause.
const maxLinks = 64

// Snapshot is one reading of a node from both services.
type Snapshot struct {
	Node  Node
	State *plan.State
	// HasLease is set if another call holds the node, or held it and has died.
	HasLease bool
	// SmartNIC is the MAC of a port that is a smart NIC, if the node has one.
	SmartNIC string

	hidesBindings bool
	ports, groups []link
	neutronPorts  map[string]neutronPort
	trunks        []trunk
	networks      []network
}

// Nodes lists nodes: GET /v1/nodes.
func (c *Cloud) Nodes(ctx context.Context, filter url.Values) iter.Seq2[Node, error] {
	query := url.Values{"fields": {nodeFields}}
	maps.Copy(query, filter)
	return list[Node](ctx, c.ironic, "nodes", query)
}

func (c *Cloud) readNode(ctx context.Context, nameOrID string) (Node, error) {
	return get[Node](ctx, c.ironic, url.Values{"fields": {nodeFields}}, "nodes", nameOrID)
}

// FindNode reads a node by name or id. It believes a 404 only if that persists, and the login sees every node.
func (c *Cloud) FindNode(ctx context.Context, nameOrID string) (Node, error) {
	read := func(ctx context.Context) (Node, error) { return c.readNode(ctx, nameOrID) }
	policy := c.poll
	policy.Confirmations = 1
	node, err := resilient.ReadConsistent(ctx, policy, read, nil)
	return node, c.explainNotFound(ctx, nameOrID, err)
}

// Observe reads a node until the readings agree, and none of its parts is older than this client's writes.
func (c *Cloud) Observe(ctx context.Context, nameOrID string) (*Snapshot, error) {
	return c.observe(ctx, nameOrID, nil, func(*Snapshot) bool { return true })
}

// ObserveIdle is [Cloud.Observe] that also waits for the node's lock. While Ironic
// holds that, it may have recorded a VIF and not yet bound it. The snapshot includes
// the Neutron ports with the given ids, even if nothing ties them to the node any more.
func (c *Cloud) ObserveIdle(ctx context.Context, nodeID string, portIDs ...string) (*Snapshot, error) {
	// A busy state can last for hours, and a conversion refuses it anyway.
	isIdle := func(s *Snapshot) bool {
		return !s.Node.isLocked() || (s.Node.ProvisionState != "active" && !s.Node.IsUndeployed())
	}
	return c.observe(ctx, nodeID, portIDs, isIdle)
}

func (c *Cloud) observe(ctx context.Context, nameOrID string, portIDs []string, isIdle func(*Snapshot) bool) (*Snapshot, error) {
	read := func(ctx context.Context) (*Snapshot, error) { return c.snapshot(ctx, nameOrID, portIDs) }
	same := func(a, b *Snapshot) bool { return reflect.DeepEqual(a.State, b.State) }
	s, err := resilient.ReadConsistent(ctx, c.poll, read, same)
	if err != nil {
		return nil, c.explainNotFound(ctx, nameOrID, err)
	}
	if isIdle(s) && !c.isStale(s) {
		c.noteRead(s)
		return s, nil
	}
	s, err = c.waitFor(ctx, s.Node.ID, portIDs, isIdle)
	if err != nil && s != nil && !isIdle(s) {
		return nil, rest.DescribeTimeout(err, "the node's lock", "it is held by "+rest.Printable(s.Node.Reservation))
	}
	if err != nil {
		return nil, rest.DescribeTimeout(err, "a reading that is as new as this client's writes", "")
	}
	return s, nil
}

// WaitFor reads a node until done holds for it. Beside an error it returns the last reading, if there is one.
func (c *Cloud) WaitFor(ctx context.Context, nodeID string, done func(*Snapshot) bool) (*Snapshot, error) {
	return c.waitFor(ctx, nodeID, nil, done)
}

func (c *Cloud) waitFor(ctx context.Context, nodeID string, portIDs []string, done func(*Snapshot) bool) (*Snapshot, error) {
	read := func(ctx context.Context) (*Snapshot, error) { return c.snapshot(ctx, nodeID, portIDs) }
	s, err := resilient.ReadUntil(ctx, c.poll, read, func(s *Snapshot) bool { return !c.isStale(s) && done(s) })
	if err == nil {
		c.noteRead(s)
	}
	return s, err
}

func (c *Cloud) isStale(s *Snapshot) bool {
	staleLink := func(l link) bool { return c.linkHistory(l.ID).IsStale(l) }
	stalePort := func(p neutronPort) bool { return c.portHistory(p.ID).IsStale(p) }
	staleTrunk := func(t trunk) bool { return c.trunkHistory(t.ID).IsStale(t) }
	return c.nodeHistory(s.Node.ID).IsStale(s.Node) ||
		slices.ContainsFunc(slices.Concat(s.ports, s.groups), staleLink) ||
		slices.ContainsFunc(slices.Collect(maps.Values(s.neutronPorts)), stalePort) ||
		slices.ContainsFunc(s.trunks, staleTrunk)
}

func (c *Cloud) noteRead(s *Snapshot) {
	c.nodeHistory(s.Node.ID).NoteRead(s.Node)
	for _, l := range slices.Concat(s.ports, s.groups) {
		c.linkHistory(l.ID).NoteRead(l)
	}
	for _, p := range s.neutronPorts {
		c.portHistory(p.ID).NoteRead(p)
	}
	for _, t := range s.trunks {
		c.trunkHistory(t.ID).NoteRead(t)
	}
}

// snapshot reads a node once. Only the 404 of the node itself matches ErrNotFound.
func (c *Cloud) snapshot(ctx context.Context, nameOrID string, portIDs []string) (*Snapshot, error) {
	node, err := c.readNode(ctx, nameOrID)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Node: node, neutronPorts: map[string]neutronPort{}}
	s.ports, err = c.readLinks(ctx, node.ID, "ports")
	if err != nil {
		return nil, err
	}
	s.groups, err = c.readLinks(ctx, node.ID, "portgroups")
	if err != nil {
		return nil, err
	}
	for _, port := range s.ports {
		if port.SmartNIC {
			s.SmartNIC = port.MAC
		}
	}
	if err := c.readNeutronPorts(ctx, s, portIDs); err != nil {
		return nil, err
	}
	if err := c.readTrunks(ctx, s); err != nil {
		return nil, err
	}
	if err := c.readNetworks(ctx, s); err != nil {
		return nil, err
	}
	s.State = s.state()
	return s, nil
}

// readLinks lists a node's ports or groups: GET /v1/ports?node=, GET /v1/portgroups?node=.
func (c *Cloud) readLinks(ctx context.Context, nodeID, collection string) ([]link, error) {
	var links []link
	for l, err := range list[link](ctx, c.ironic, collection, url.Values{"node": {nodeID}, "detail": {"true"}}) {
		switch {
		case err != nil:
			return nil, err
		case l.NodeID != nodeID:
			return nil, badReply("Ironic answered with the %s of another node, as a cache that ignores the query would", collection)
		case len(links) == maxLinks:
			return nil, rest.Invalid("node", "it has more than %d %s", maxLinks, collection)
		}
		links = append(links, l)
	}
	return links, nil
}

// readNeutronPorts finds the ports that are made, marked, bound or attached for the node.
// Each filter is applied again, because acting on another node's ports would take them away from it.
func (c *Cloud) readNeutronPorts(ctx context.Context, s *Snapshot, portIDs []string) error {
	vifs := slices.Clone(portIDs)
	marks := []string{plan.Claim{Owner: s.Node.ID, Role: plan.Management}.Tag()}
	for _, l := range slices.Concat(s.ports, s.groups) {
		vifs = append(vifs, l.InternalInfo.VIF)
		marks = append(marks, plan.Claim{Owner: l.ID, Role: plan.Native}.Tag(), plan.Claim{Owner: l.ID, Role: plan.Tagged}.Tag())
	}
	slices.Sort(marks)
	for chunk := range slices.Chunk(marks, valuesPerQuery) {
		isMarked := func(p neutronPort) bool {
			return slices.ContainsFunc(p.Tags, func(tag string) bool { return slices.Contains(chunk, tag) })
		}
		if err := c.addPorts(ctx, s, isMarked, "tags-any", strings.Join(chunk, ",")); err != nil {
			return err
		}
	}
	names := []string{nameFor(s.Node.ID), leaseNameFor(s.Node.ID)}
	if err := c.addPorts(ctx, s, func(p neutronPort) bool { return slices.Contains(names, p.Name) }, "name", names...); err != nil {
		return err
	}
	isBound := func(p neutronPort) bool { return p.Host == s.Node.ID || p.VIFType == nil }
	if err := c.addPorts(ctx, s, isBound, "binding:host_id", s.Node.ID); err != nil {
		return err
	}
	return c.addPortsByID(ctx, s, vifs)
}

func (c *Cloud) addPorts(ctx context.Context, s *Snapshot, matches func(neutronPort) bool, field string, values ...string) error {
	ports, err := listWhere[neutronPort](ctx, c.neutron, "ports", portFields(), field, values...)
	for _, p := range ports {
		if !matches(p) {
			return badReply("Neutron ignored the filter %s on its ports, as a cache that ignores the query would", field)
		}
		if p.Name == leaseNameFor(s.Node.ID) {
			s.HasLease = true
			continue
		}
		s.neutronPorts[p.ID] = p
	}
	return err
}

// addPortsByID reads those of the ports that the snapshot lacks. One that no longer exists stays missing.
func (c *Cloud) addPortsByID(ctx context.Context, s *Snapshot, ids []string) error {
	missing := map[string]bool{}
	for _, id := range ids {
		if _, known := s.neutronPorts[id]; id != "" && !known {
			missing[id] = true
		}
	}
	return c.addPorts(ctx, s, func(p neutronPort) bool { return missing[p.ID] }, "id", slices.Collect(maps.Keys(missing))...)
}

func (c *Cloud) readTrunks(ctx context.Context, s *Snapshot) (err error) {
	var ids, subports []string
	for _, p := range s.neutronPorts {
		if p.Trunk != nil {
			ids = append(ids, p.Trunk.ID)
		}
	}
	s.trunks, err = listWhere[trunk](ctx, c.neutron, "trunks", trunkFields(), "id", ids...)
	if err != nil {
		return err
	}
	s.trunks = slices.DeleteFunc(s.trunks, func(t trunk) bool { return !slices.Contains(ids, t.ID) })
	if len(s.trunks) != len(ids) {
		return badReply("Neutron's ports name a trunk that it does not list")
	}
	for _, t := range s.trunks {
		for _, sub := range t.Subports {
			subports = append(subports, sub.Port)
		}
	}
	if err := c.addPortsByID(ctx, s, subports); err != nil {
		return err
	}
	if slices.ContainsFunc(subports, func(id string) bool { return s.neutronPorts[id].ID == "" }) {
		return badReply("a trunk has a subport that Neutron does not list")
	}
	return nil
}

func (c *Cloud) readNetworks(ctx context.Context, s *Snapshot) (err error) {
	var ids []string
	for _, p := range s.neutronPorts {
		ids = append(ids, p.Network)
		s.hidesBindings = s.hidesBindings || p.hidesBinding()
	}
	s.networks, err = listWhere[network](ctx, c.neutron, "networks", networkFields(), "id", ids...)
	return err
}
