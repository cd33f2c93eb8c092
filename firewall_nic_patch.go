package steady

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
)

// NICPatch changes some settings of a NIC. A field that is absent keeps its value, and none can be null.
type NICPatch struct {
	Name Optional[string] `json:"name,omitzero"`
	// IPs replaces the NIC's IPv4 addresses. The first is the primary one. An empty list lets the API assign one.
	IPs Optional[[]string] `json:"ips,omitzero"`
	// IPv6IPs replaces the NIC's IPv6 addresses: 1 to 50 of them, within the block that its LAN has given it.
	IPv6IPs           Optional[[]string]  `json:"ipv6Ips,omitzero"`
	DHCP              Optional[bool]      `json:"dhcp,omitzero"`
	FirewallActive    Optional[bool]      `json:"firewallActive,omitzero"`
	FirewallDirection Optional[Direction] `json:"firewallType,omitzero"`
}

// Validate returns one [ValidationError] for each fault, joined.
func (p NICPatch) Validate() error {
	var problems ruleset.Problems
	refuseNull := func(field string, isNull bool) {
		if isNull {
			problems.Add(field, "it cannot be null; leave it absent to keep it")
		}
	}
	refuseNull("name", p.Name.IsNull())
	refuseNull("ips", p.IPs.IsNull())
	refuseNull("ipv6Ips", p.IPv6IPs.IsNull())
	refuseNull("dhcp", p.DHCP.IsNull())
	refuseNull("firewallActive", p.FirewallActive.IsNull())
	refuseNull("firewallType", p.FirewallDirection.IsNull())
	directions := []Direction{DirectionIngress, DirectionEgress, DirectionBidirectional}
	if direction := p.FirewallDirection.Or(DirectionIngress); !slices.Contains(directions, direction) {
		problems.Add("firewallType", "%.64q is not one of %v", direction, directions)
	}
	checkAddresses(&problems, "ips", p.IPs.Or(nil), IPVersion4)
	checkAddresses(&problems, "ipv6Ips", p.IPv6IPs.Or(nil), IPVersion6)
	if ips, isSet := p.IPv6IPs.Get(); isSet && (len(ips) == 0 || len(ips) > maxIPv6Addresses) {
		problems.Add("ipv6Ips", "there are %d, and a NIC takes 1 to %d", len(ips), maxIPv6Addresses)
	}
	return problems.Err()
}

// maxIPv6Addresses is the vendor's limit for one NIC.
const maxIPv6Addresses = 50

func checkAddresses(problems *ruleset.Problems, field string, ips []string, version IPVersion) {
	isListed := map[netip.Addr]bool{}
	for i, ip := range ips {
		address, err := netip.ParseAddr(ip)
		isPlain := err == nil && address.Zone() == "" && !address.Is4In6()
		switch {
		case !isPlain || address.Is6() != (version == IPVersion6):
			problems.Add(fmt.Sprintf("%s[%d]", field, i), "%.64q is not an %s address", ip, version)
		case isListed[address]:
			problems.Add(fmt.Sprintf("%s[%d]", field, i), "%s is listed twice", ip)
		}
		isListed[address] = true
	}
}

// changes returns what the patch would change. Addresses are compared in any order,
// which the API may not keep, and an empty list is met by whatever it has assigned.
func (p NICPatch) changes(nic *NIC) []NICChange {
	var changes []NICChange
	add := func(field, old, wanted string) {
		if old != wanted {
			changes = append(changes, NICChange{Field: field, Old: old, New: wanted})
		}
	}
	add("name", nic.Name, p.Name.Or(nic.Name))
	if ips := p.IPs.Or(nil); len(ips) > 0 {
		add("ips", joinAddresses(nic.IPs), joinAddresses(ips))
	}
	add("ipv6Ips", joinAddresses(nic.IPv6IPs), joinAddresses(p.IPv6IPs.Or(nic.IPv6IPs)))
	add("dhcp", strconv.FormatBool(nic.DHCP), strconv.FormatBool(p.DHCP.Or(nic.DHCP)))
	add("firewallActive", strconv.FormatBool(nic.FirewallActive), strconv.FormatBool(p.FirewallActive.Or(nic.FirewallActive)))
	direction := nic.filter().direction
	add("firewallType", string(direction), string(p.FirewallDirection.Or(direction)))
	return changes
}

// joinAddresses gives one text for all the orders and spellings of some addresses.
func joinAddresses(ips []string) string {
	respelled := slices.Clone(ips)
	for i, ip := range ips {
		if address, err := netip.ParseAddr(ip); err == nil {
			respelled[i] = address.String()
		}
	}
	return joinSorted(respelled)
}

func joinSorted(items []string) string {
	return strings.Join(slices.Sorted(slices.Values(items)), ", ")
}

// UpdateNIC changes a NIC's settings, and waits until they read back. It writes nothing
// if they are as wanted already. A firewall that is turned on without rules blocks
// everything: [FirewallService.SyncNIC] writes the rules first, and warns.
//
// Route: PATCH /datacenters/{datacenter}/servers/{server}/nics/{nic}.
func (s *FirewallService) UpdateNIC(ctx context.Context, ref NICRef, patch NICPatch) (*NIC, *Response, error) {
	rules, unlock, err := s.lockOwner(ctx, ref, patch.Validate())
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	return s.patchNIC(ctx, rules.Parent(), patch)
}

func (s *FirewallService) patchNIC(ctx context.Context, path ionos.Path, patch NICPatch) (*NIC, *Response, error) {
	ips, setsIPs := patch.IPs.Get()
	isDone := func(nic *NIC) bool { return len(patch.changes(nic)) == 0 && (!setsIPs || slices.Equal(ips, nic.IPs)) }
	current, err := s.nicKind().ReadToChange(ctx, path, isDone)
	if err != nil {
		return nil, nil, err
	}
	if isDone(current) {
		return current, nil, nil
	}
	if setsIPs && ips == nil {
		patch.IPs = Some([]string{})
	}
	w := s.nicKind().Update(http.MethodPatch, path, patch, func(nic *NIC) string {
		if left := patch.changes(nic); len(left) > 0 {
			return left[0].Field + " " + left[0].Old
		}
		return ""
	})
	w.MayBeNoOp = !w.Changes(current) // The order of addresses is not compared.
	nic, err := w.Run(ctx)
	return nic, newResponse(w.Response), err
}

// NICChange is a change to one setting of a NIC.
type NICChange struct {
	Field string `json:"field"` // It is "firewallActive", "firewallType" or "securityGroups".
	Old   string `json:"old"`
	New   string `json:"new"`
	Done  bool   `json:"done"`
}

// String returns the change on one line, safe for a terminal.
func (c NICChange) String() string {
	return fmt.Sprintf("~ set %s: %s -> %s", c.Field, rest.Printable(cmp.Or(c.Old, "none")), rest.Printable(cmp.Or(c.New, "none")))
}

// describe says what the change does, as a step of a plan. It is safe for a terminal.
func (c NICChange) describe() string {
	state := map[string]string{"true": "on", "false": "off"}[c.New]
	switch c.Field {
	case "name":
		return fmt.Sprintf("rename it to %q", c.New)
	case "dhcp":
		return "turn DHCP " + state
	case "firewallActive":
		return "turn the firewall " + state
	case "firewallType":
		return fmt.Sprintf("filter %s traffic instead of %s", strings.ToLower(c.New), rest.Printable(strings.ToLower(c.Old)))
	}
	return fmt.Sprintf("change its addresses from [%s] to [%s]", rest.Escape(c.Old), c.New)
}
