package api

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// maxAge is how long a snapshot may wait for its node's turn. A hold shows what other calls have done meanwhile, but not other tools.
const maxAge = 5 * time.Minute

// Scope says what a reading includes besides the node's own links, ports and networks.
type Scope struct {
	// Trunks adds what only a plan needs: their names, statuses and revisions.
	Trunks bool
	// Ports are Neutron ports, by id or name, that nothing may tie to the node.
	Ports []string
}

// Snapshot is one reading of a node from both services.
type Snapshot struct {
	Node  Node
	State *plan.State
	// SmartNIC is the MAC of a port that is a smart NIC, if the node has one.
	SmartNIC string
	// PortMatches holds the ids of the ports that answer to each of [Scope.Ports].
	PortMatches map[string][]string

	scope         Scope
	readAt        time.Time
	lack          error // See [Snapshot.Rights].
	hasLeasePort  bool
	ports, groups []link
	neutronPorts  map[string]neutronPort
	trunks        map[string]trunk
	networks      map[string]network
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
	node, err := resilient.ReadConsistent(ctx, c.poll, read, nil)
	return node, c.explainNotFound(ctx, nameOrID, err)
}

// Observe reads a node, until none of its parts is older than this client's writes. It believes
// a 404 only if that persists and the login sees every node, and a wrong binding only if two readings agree.
func (v *View) Observe(ctx context.Context, nameOrID string, scope Scope) (*Snapshot, error) {
	return v.observe(ctx, nameOrID, scope, func(*Snapshot) bool { return true })
}

// ObserveIdle is [View.Observe] that also waits for the node's lock. While Ironic
// holds that, it may have recorded a VIF and not yet bound it.
func (v *View) ObserveIdle(ctx context.Context, nameOrID string, scope Scope) (*Snapshot, error) {
	return v.observe(ctx, nameOrID, scope, (*Snapshot).isIdle)
}

// isIdle holds in a busy state too, since that can last for hours, and a conversion refuses it anyway.
func (s *Snapshot) isIdle() bool {
	return !s.Node.isLocked() || (s.Node.ProvisionState != "active" && !s.Node.IsUndeployed())
}

// IsUsable reports whether a plan for this scope can be made from a snapshot that was read earlier. s may be nil.
func (v *View) IsUsable(s *Snapshot, scope Scope) bool {
	if s == nil || (scope.Trunks && !s.scope.Trunks) || time.Since(s.readAt) > maxAge {
		return false
	}
	isUnread := func(port string) bool { return !slices.Contains(s.scope.Ports, port) }
	return !slices.ContainsFunc(scope.Ports, isUnread) && s.isIdle() && v.IsSettled(s)
}

func (v *View) observe(ctx context.Context, nameOrID string, scope Scope, isIdle func(*Snapshot) bool) (*Snapshot, error) {
	read := func(ctx context.Context) (*Snapshot, error) { return v.snapshot(ctx, nameOrID, scope) }
	same := func(a, b *Snapshot) bool { return reflect.DeepEqual(a.State, b.State) }
	policy := v.poll
	s, err := resilient.ReadConsistent(ctx, policy, read, same)
	if err == nil && policy.Confirmations == 1 && s.lack == nil && !s.State.IsSound() {
		policy.Confirmations = 2 // The two services may have been read on either side of a change.
		s, err = resilient.ReadConsistent(ctx, policy, read, same)
	}
	if err != nil {
		return nil, v.explainNotFound(ctx, nameOrID, err)
	}
	if isIdle(s) && v.IsSettled(s) {
		v.noteRead(s)
		return s, nil
	}
	s, err = v.WaitFor(ctx, s.Node.ID, scope, isIdle)
	switch {
	case err == nil:
		return s, nil
	case s != nil && !isIdle(s):
		return nil, rest.DescribeTimeout(err, "the node's lock", "it is held by "+rest.Printable(s.Node.Reservation))
	case s != nil && s.isTorn():
		return nil, rest.DescribeTimeout(err, "Neutron's ports and trunks to agree", "")
	}
	return nil, rest.DescribeTimeout(err, "a reading that is as new as this client's writes", "")
}

// WaitFor reads a node until done holds for it. Beside an error it returns the last reading, if there is one.
func (v *View) WaitFor(ctx context.Context, nodeID string, scope Scope, done func(*Snapshot) bool) (*Snapshot, error) {
	read := func(ctx context.Context) (*Snapshot, error) { return v.snapshot(ctx, nodeID, scope) }
	s, err := resilient.ReadUntil(ctx, v.poll, read, func(s *Snapshot) bool { return v.IsSettled(s) && done(s) })
	if err == nil {
		v.noteRead(s)
	}
	return s, err
}

// snapshot reads a node once. Only the 404 of the node itself matches ErrNotFound.
func (v *View) snapshot(ctx context.Context, nameOrID string, scope Scope) (*Snapshot, error) {
	node, err := v.readNode(ctx, nameOrID)
	if err != nil {
		return nil, err
	}
	snapshots, err := v.survey(ctx, []Node{node}, []Scope{scope})
	if err != nil {
		return nil, err
	}
	return snapshots[0], nil
}

// ObserveMany reads nodes that have been listed, each in its scope. Some snapshots may not be settled: see [View.IsSettled].
func (v *View) ObserveMany(ctx context.Context, nodes []Node, scopes []Scope) ([]*Snapshot, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	read := func(ctx context.Context) ([]*Snapshot, error) { return v.survey(ctx, nodes, scopes) }
	snapshots, err := resilient.ReadConsistent(ctx, v.poll, read, nil)
	for _, s := range snapshots {
		if v.IsSettled(s) {
			v.noteRead(s)
		}
	}
	return snapshots, err
}

// ListFor lists the nodes, if that is the cheaper way to find so many of them. Otherwise it returns none.
func (c *Cloud) ListFor(ctx context.Context, wanted int) ([]Node, error) {
	nodes, _, err := listUpTo[Node](ctx, c.ironic, "nodes", url.Values{"fields": {nodeFields}}, listingLimit(wanted))
	return nodes, err
}

// IsSettled reports whether the snapshot's parts agree, and none is older than this client's writes.
func (v *View) IsSettled(s *Snapshot) bool { return !s.isTorn() && !v.isStale(s) }

// isTorn reports whether a trunk has changed between two requests of the reading.
func (s *Snapshot) isTorn() bool {
	for _, parent := range s.neutronPorts {
		shown := parent.trunk()
		listed, isListed := s.trunks[shown.ID]
		isMissing := func(sub subport) bool { return s.neutronPorts[sub.Port].ID == "" }
		switch {
		case isListed && !slices.Equal(listed.subports(), shown.subports()):
			return true
		case s.lack != nil || shown.ID == "": // What a tenant misses may be another project's.
		case s.scope.Trunks && !isListed, slices.ContainsFunc(shown.Subports, isMissing):
			return true
		}
	}
	return false
}

func (c *Cloud) isStale(s *Snapshot) bool {
	for _, p := range s.neutronPorts {
		if c.portHistory(p.ID).IsStale(p) || (p.Trunk != nil && c.trunkHistory(p.Trunk.ID).IsStale(p.trunk())) {
			return true
		}
	}
	return c.nodeHistory(s.Node.ID).IsStale(s.Node) || slices.ContainsFunc(s.links(), func(l link) bool { return c.linkHistory(l.ID).IsStale(l) })
}

func (c *Cloud) noteRead(s *Snapshot) {
	c.nodeHistory(s.Node.ID).NoteRead(s.Node)
	for _, l := range s.links() {
		c.linkHistory(l.ID).NoteRead(l)
	}
	for _, p := range s.neutronPorts {
		c.portHistory(p.ID).NoteRead(p)
		if p.Trunk != nil {
			c.trunkHistory(p.Trunk.ID).NoteRead(p.trunk())
		}
	}
}

func (s *Snapshot) links() []link { return slices.Concat(s.ports, s.groups) }

// vifs returns the ids of the Neutron ports that Ironic lists on the node.
func (s *Snapshot) vifs() []string {
	var ids []string
	for _, l := range s.links() {
		if l.InternalInfo.VIF != "" {
			ids = append(ids, l.InternalInfo.VIF)
		}
	}
	return ids
}

func (s *Snapshot) isVIF(port string) bool { return slices.Contains(s.vifs(), port) }
