package api

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// MaxVLAN is the highest VLAN number.
const MaxVLAN = 4094

var uuidPattern = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// MatchNetworks returns, for each ref, the segments that have it as id, name or VLAN number: GET /v2.0/networks.
func (c *Cloud) MatchNetworks(ctx context.Context, refs []string) (map[string][]plan.Network, error) {
	values := map[string][]string{}
	for _, ref := range refs {
		for field, value := range filtersFor(ref) {
			values[field] = append(values[field], value)
		}
	}
	found := map[[2]string][]plan.Network{}
	for _, field := range []string{"id", "name", "provider:segmentation_id"} {
		networks, err := listWhere[network](ctx, c.neutron, "networks", networkFields(), field, values[field]...)
		if err != nil {
			return nil, err
		}
		for _, n := range networks {
			if !n.showsSegments() {
				return nil, errNotOperator
			}
			for _, segment := range n.segments() {
				key := [2]string{field, fieldOf(segment, field)}
				found[key] = append(found[key], segment)
			}
		}
	}

	matches := map[string][]plan.Network{}
	for _, ref := range refs {
		var networks []plan.Network
		for field, value := range filtersFor(ref) {
			networks = append(networks, found[[2]string{field, value}]...)
		}
		slices.SortFunc(networks, func(a, b plan.Network) int {
			return cmp.Or(strings.Compare(a.ID, b.ID), strings.Compare(a.PhysicalNetwork, b.PhysicalNetwork), a.VLAN-b.VLAN)
		})
		matches[ref] = slices.Compact(networks)
	}
	return matches, nil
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
