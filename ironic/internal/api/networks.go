package api

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
	"github.com/steady-sdk/steady/resilient"
)

// MaxVLAN is the highest VLAN number.
const MaxVLAN = 4094

var uuidPattern = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// ErrNotOperator is the refusal for a caller whom Neutron does not show VLAN numbers and bindings.
var ErrNotOperator = rest.Invalid("credentials", "Neutron hides VLAN numbers and bindings from them, so no result could be confirmed: log in with the admin role")

// MatchNetworks returns, for each ref, the networks that have it as id, name or VLAN number: GET /v2.0/networks.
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
				return nil, ErrNotOperator
			}
			model := n.model()
			key := [2]string{field, fieldOf(model, field)}
			found[key] = append(found[key], model)
		}
	}

	matches := map[string][]plan.Network{}
	for _, ref := range refs {
		var networks []plan.Network
		for field, value := range filtersFor(ref) {
			networks = append(networks, found[[2]string{field, value}]...)
		}
		slices.SortFunc(networks, func(a, b plan.Network) int { return strings.Compare(a.ID, b.ID) })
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

// CheckOperator returns [ErrNotOperator] if what Neutron shows of any one network says so.
func (c *Cloud) CheckOperator(ctx context.Context) error {
	page, err := readPage[network](ctx, c.neutron, "networks", url.Values{"limit": {"1"}, "fields": networkFields()})
	if err == nil && len(page.Items) > 0 && !page.Items[0].showsSegments() {
		return ErrNotOperator
	}
	return resilient.HideNotFound(err)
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
