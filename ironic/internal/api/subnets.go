package api

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/ironic/internal/plan"
)

// Subnet is a Neutron subnet.
type Subnet struct {
	ID          string       `json:"id"`
	Network     string       `json:"network_id"`
	Prefix      netip.Prefix `json:"cidr"`
	Gateway     netip.Addr   `json:"gateway_ip"`
	Nameservers []netip.Addr `json:"dns_nameservers"`
	Routes      []Route      `json:"host_routes"`
}

// Route is one of a subnet's host routes.
type Route struct {
	Destination netip.Prefix `json:"destination"`
	NextHop     netip.Addr   `json:"nexthop"`
}

func (s Subnet) id() string { return s.ID }

// Subnets returns those of each network, with the IPv4 ones first: GET /v2.0/subnets.
func (v *View) Subnets(ctx context.Context, networkIDs []string) (map[string][]Subnet, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	missing := slices.DeleteFunc(slices.Clone(networkIDs), func(id string) bool { return v.subnets[id] != nil })
	fields := []string{"id", "network_id", "cidr", "gateway_ip", "dns_nameservers", "host_routes"}
	listed, err := listWhere[Subnet](ctx, v.neutron, "subnets", fields, "network_id", missing...)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(listed, func(a, b Subnet) int {
		return cmp.Or(a.Prefix.Addr().Compare(b.Prefix.Addr()), cmp.Compare(a.ID, b.ID))
	})
	byNetwork := map[string][]Subnet{}
	for _, subnet := range listed {
		byNetwork[subnet.Network] = append(byNetwork[subnet.Network], subnet)
	}
	for _, id := range missing {
		v.subnets[id] = append([]Subnet{}, byNetwork[id]...)
	}

	subnets := map[string][]Subnet{}
	for _, id := range networkIDs {
		subnets[id] = v.subnets[id]
	}
	return subnets, nil
}

// SubnetOf returns the subnet that an address is in.
func SubnetOf(subnets []Subnet, address netip.Addr) (Subnet, bool) {
	i := slices.IndexFunc(subnets, func(s Subnet) bool { return s.Prefix.Contains(address) })
	if i < 0 {
		return Subnet{}, false
	}
	return subnets[i], true
}

// CheckAddresses refuses a plan that asks for an address which Neutron would refuse.
func (v *View) CheckAddresses(ctx context.Context, steps []plan.Step) error {
	for _, step := range steps {
		if step.Kind != plan.CreatePort && step.Kind != plan.SetAddresses {
			continue
		}
		for _, text := range plan.Chosen(step.Addresses) {
			address, err := netip.ParseAddr(text)
			if err != nil {
				continue // Neutron is to choose it.
			}
			if err := v.checkAddress(ctx, step, address); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *View) checkAddress(ctx context.Context, step plan.Step, address netip.Addr) error {
	network := rest.Escape(step.Network.String())
	subnets, err := v.Subnets(ctx, []string{step.Network.ID})
	if err != nil {
		return err
	}
	if _, exists := SubnetOf(subnets[step.Network.ID], address); !exists {
		return rest.Invalid("address", "%s is in no subnet of %s", address, network)
	}
	holders, err := listWhere[neutronPort](ctx, v.neutron, "ports", portFields(), "fixed_ips", "ip_address="+address.String())
	for _, port := range holders {
		if port.Network == step.Network.ID && port.ID != step.Port && slices.Contains(port.addresses(), address.String()) {
			return rest.Invalid("address", "%s is in use on %s, by the Neutron port %s", address, network, rest.Printable(port.ID))
		}
	}
	return err
}
