package api

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// MaxVLAN is the highest VLAN number.
const MaxVLAN = 4094

var uuidPattern = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// View reads for one call, or for one fleet. It reads networks, subnets and the login's rights only once.
// It is safe for concurrent use.
type View struct {
	*Cloud

	mu             sync.Mutex
	networks       map[string]network
	segments       map[filter][]plan.Network
	asked          map[filter]bool
	hasAllNetworks bool
	showsSegments  bool                // Some network has shown its segments, as all do that have any to an operator.
	subnets        map[string][]Subnet // They are by network.
}

// filter is a field of a network, and a value of it.
type filter struct{ field, value string }

var networkFilters = []string{"id", "name", "provider:segmentation_id"}

// NewView returns a View that has read nothing yet.
func (c *Cloud) NewView() *View {
	return &View{
		Cloud: c, networks: map[string]network{}, segments: map[filter][]plan.Network{}, asked: map[filter]bool{}, subnets: map[string][]Subnet{},
	}
}

func (v *View) addNetworks(networks []network) {
	for _, n := range networks {
		if _, isKnown := v.networks[n.ID]; isKnown {
			continue
		}
		v.networks[n.ID] = n
		v.showsSegments = v.showsSegments || n.showsSegments()
		for _, segment := range n.segments() {
			for _, field := range networkFilters {
				key := filter{field, fieldOf(segment, field)}
				v.segments[key] = append(v.segments[key], segment)
			}
		}
	}
}

// readAllNetworks spares the View all later look-ups, unless there are more than limit networks.
func (v *View) readAllNetworks(ctx context.Context, limit int) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.hasAllNetworks {
		return nil
	}
	networks, isWhole, err := listUpTo[network](ctx, v.neutron, "networks", url.Values{"fields": networkFields()}, limit)
	v.addNetworks(networks)
	v.hasAllNetworks = isWhole
	return err
}

// lookUp reads the networks that pass the filters, unless it has them: GET /v2.0/networks. The caller holds the mutex.
func (v *View) lookUp(ctx context.Context, filters []filter) error {
	values := map[string][]string{}
	for _, f := range filters {
		isKnown := v.hasAllNetworks
		if f.field == "id" {
			_, isKnown = v.networks[f.value]
		}
		if !isKnown && !v.asked[f] {
			values[f.field] = append(values[f.field], f.value)
		}
	}
	for _, field := range networkFilters {
		networks, err := listWhere[network](ctx, v.neutron, "networks", networkFields(), field, values[field]...)
		if err != nil {
			return err
		}
		v.addNetworks(networks)
		for _, value := range values[field] {
			v.asked[filter{field, value}] = true
		}
	}
	return nil
}

// networksByID returns those that exist.
func (v *View) networksByID(ctx context.Context, ids []string) (map[string]network, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var filters []filter
	for _, id := range ids {
		filters = append(filters, filter{"id", id})
	}
	err := v.lookUp(ctx, filters)
	networks := map[string]network{}
	for _, id := range ids {
		if n, exists := v.networks[id]; exists {
			networks[id] = n
		}
	}
	return networks, err
}

// MatchNetworks returns, for each ref, the segments that have it as id, name or VLAN number.
func (v *View) MatchNetworks(ctx context.Context, refs []string) (map[string][]plan.Network, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var filters []filter
	for _, ref := range refs {
		for field, value := range filtersFor(ref) {
			filters = append(filters, filter{field, value})
		}
	}
	if err := v.lookUp(ctx, filters); err != nil {
		return nil, err
	}

	matches := map[string][]plan.Network{}
	for _, ref := range refs {
		var networks []plan.Network
		for field, value := range filtersFor(ref) {
			networks = append(networks, v.segments[filter{field, value}]...)
		}
		slices.SortFunc(networks, func(a, b plan.Network) int {
			return cmp.Or(strings.Compare(a.ID, b.ID), strings.Compare(a.PhysicalNetwork, b.PhysicalNetwork), a.VLAN-b.VLAN)
		})
		matches[ref] = slices.Compact(networks)
	}
	return matches, nil
}

// SomeNetwork returns the id of one that the View has read. There is one once a snapshot shows that the login sees any.
func (v *View) SomeNetwork() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return cmp.Or(slices.Sorted(maps.Keys(v.networks))...)
}

// filtersFor returns the fields of a network that ref could be the value of, with the value as Neutron spells it.
func filtersFor(ref string) map[string]string {
	ref = strings.TrimSpace(ref)
	if uuidPattern.MatchString(ref) {
		return map[string]string{"id": strings.ToLower(ref)}
	}
	filters := map[string]string{"name": ref}
	if number, err := strconv.Atoi(ref); err == nil && number >= 1 && number <= MaxVLAN {
		filters["provider:segmentation_id"] = strconv.Itoa(number)
	}
	return filters
}

// Answers reports whether ref is the network's id, name or VLAN number.
func Answers(n plan.Network, ref string) bool {
	for field, value := range filtersFor(ref) {
		if value != "" && fieldOf(n, field) == value {
			return true
		}
	}
	return false
}

func fieldOf(n plan.Network, field string) string {
	switch field {
	case "id":
		return n.ID
	case "name":
		return n.Name
	}
	return strconv.Itoa(n.VLAN)
}
