package api

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// portIndex holds the Neutron ports that a survey has read.
type portIndex struct {
	byID map[string]neutronPort
	// byKey gives the ids of the ports that have a name, a tag or a host.
	byKey map[filter][]string
	// asked holds the ids that have been asked for, whether Neutron had them or not.
	asked   map[string]bool
	isWhole bool
}

func newPortIndex() *portIndex {
	return &portIndex{byID: map[string]neutronPort{}, byKey: map[filter][]string{}, asked: map[string]bool{}}
}

// These are the filters by which ports are tied to a node.
const (
	byName = "name"
	byTag  = "tags-any"
	byHost = "binding:host_id"
)

func (p neutronPort) keys() []filter {
	keys := []filter{{"id", p.ID}, {byName, p.Name}, {byHost, p.Host}}
	for _, tag := range p.Tags {
		keys = append(keys, filter{byTag, tag})
	}
	return keys
}

func (x *portIndex) add(ports []neutronPort) {
	for _, p := range ports {
		if _, isKnown := x.byID[p.ID]; isKnown {
			continue
		}
		x.byID[p.ID] = p
		for _, key := range p.keys() {
			x.byKey[key] = append(x.byKey[key], p.ID)
		}
	}
}

// keyOf returns the filter for a port that is given by id or name.
func keyOf(ref string) filter {
	ref = strings.TrimSpace(ref)
	if uuidPattern.MatchString(ref) {
		return filter{"id", strings.ToLower(ref)}
	}
	return filter{byName, ref}
}

// portKeys returns the filters for the ports that are made, marked, bound or attached for the node, or are in the scope.
func (s *Snapshot) portKeys() []filter {
	keys := []filter{{byName, nameFor(s.Node.ID)}, {byHost, s.Node.ID}, {byTag, plan.Claim{Owner: s.Node.ID, Role: plan.Management}.Tag()}}
	for _, l := range s.links() {
		keys = append(keys, filter{byTag, plan.Claim{Owner: l.ID, Role: plan.Native}.Tag()}, filter{byTag, plan.Claim{Owner: l.ID, Role: plan.Tagged}.Tag()})
	}
	for _, id := range s.vifs() {
		keys = append(keys, filter{"id", id})
	}
	for _, ref := range s.scope.Ports {
		keys = append(keys, keyOf(ref))
	}
	return keys
}

func (s *Snapshot) leaseKey() filter { return filter{byName, leaseNameFor(s.Node.ID)} }

// readPorts is GET /v2.0/ports. It gives each snapshot its own.
func (s *survey) readPorts(ctx context.Context) error {
	all, isWhole, err := listUpTo[neutronPort](ctx, s.neutron, "ports", url.Values{"fields": portFields()}, s.limit)
	if err != nil {
		return err
	}
	s.ports.add(all)
	s.ports.isWhole = isWhole
	if !isWhole {
		if err := s.readFilteredPorts(ctx); err != nil {
			return err
		}
	}
	for {
		var missing []string
		for _, snapshot := range s.snapshots {
			missing = append(missing, s.ports.fill(snapshot)...)
		}
		if len(missing) == 0 {
			return nil
		}
		for _, id := range missing {
			s.ports.asked[id] = true
		}
		if err := s.addPortsWhere(ctx, "id", missing); err != nil {
			return err
		}
	}
}

func (s *survey) readFilteredPorts(ctx context.Context) error {
	values := map[string][]string{}
	for _, snapshot := range s.snapshots {
		for _, key := range append(snapshot.portKeys(), snapshot.leaseKey()) {
			values[key.field] = append(values[key.field], key.value)
		}
	}
	for _, field := range []string{byName, byTag, byHost} {
		if err := s.addPortsWhere(ctx, field, values[field]); err != nil {
			return err
		}
	}
	return nil
}

// addPortsWhere applies the filter again, because a reply that ignores it may lack ports of the node.
func (s *survey) addPortsWhere(ctx context.Context, field string, values []string) error {
	slices.Sort(values)
	for chunk := range slices.Chunk(slices.Compact(values), valuesPerQuery) {
		query := chunk
		if field == byTag {
			query = []string{strings.Join(chunk, ",")}
		}
		ports, err := listWhere[neutronPort](ctx, s.neutron, "ports", portFields(), field, query...)
		if err != nil {
			return err
		}
		// A database may compare names without regard to case.
		isAsked := func(key filter) bool {
			return key.field == field && slices.ContainsFunc(chunk, func(value string) bool { return strings.EqualFold(value, key.value) })
		}
		for _, p := range ports {
			hidesHost := field == byHost && p.VIFType == nil
			if !hidesHost && !slices.ContainsFunc(p.keys(), isAsked) {
				return errIgnoredFilter(field)
			}
		}
		s.ports.add(ports)
	}
	return nil
}

func errIgnoredFilter(field string) error {
	return badReply("Neutron ignored the filter %s on its ports, as a cache that ignores the query would", field)
}

// fill gives the snapshot its ports, with their subports. It returns the ids of those that are yet to be read.
func (x *portIndex) fill(s *Snapshot) (missing []string) {
	s.neutronPorts, s.PortMatches = map[string]neutronPort{}, map[string][]string{}
	s.hasLeasePort = len(x.byKey[s.leaseKey()]) > 0
	isSubport := map[string]bool{}
	find := func(id string) neutronPort {
		p, isKnown := x.byID[id]
		if !isKnown && !x.isWhole && !x.asked[id] {
			missing = append(missing, id)
		}
		return p
	}
	add := func(p neutronPort) {
		s.neutronPorts[p.ID] = p
		for _, sub := range p.trunk().Subports {
			isSubport[sub.Port] = true
			s.neutronPorts[sub.Port] = find(sub.Port)
		}
	}

	for _, key := range s.portKeys() {
		if key.field == "id" {
			find(key.value)
		}
		for _, id := range x.byKey[key] {
			add(x.byID[id])
		}
	}
	// A subport of ours leads to a parent that Ironic has dropped.
	for _, id := range x.byKey[filter{byName, nameFor(s.Node.ID)}] {
		_, _, parentID := plan.ParseDescription(x.byID[id].Description)
		if isSubport[id] || !uuidPattern.MatchString(parentID) {
			continue
		}
		parent := find(parentID)
		if slices.ContainsFunc(parent.trunk().Subports, func(sub subport) bool { return sub.Port == id }) {
			add(parent)
		}
	}
	for id, p := range s.neutronPorts {
		if p.ID == "" {
			delete(s.neutronPorts, id)
		}
	}
	for _, ref := range s.scope.Ports {
		s.PortMatches[ref] = slices.Sorted(slices.Values(x.byKey[keyOf(ref)]))
	}
	return missing
}
