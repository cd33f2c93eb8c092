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
	IPs               Optional[[]string]  `json:"ips,omitzero"`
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
	refuseNull("dhcp", p.DHCP.IsNull())
	refuseNull("firewallActive", p.FirewallActive.IsNull())
	refuseNull("firewallType", p.FirewallDirection.IsNull())
	directions := []Direction{DirectionIngress, DirectionEgress, DirectionBidirectional}
	if direction := p.FirewallDirection.Or(DirectionIngress); !slices.Contains(directions, direction) {
		problems.Add("firewallType", "%.64q is not one of %v", direction, directions)
	}
	isListed := map[string]bool{}
	for i, ip := range p.IPs.Or(nil) {
		if address, err := netip.ParseAddr(ip); err != nil || !address.Is4() {
			problems.Add(fmt.Sprintf("ips[%d]", i), "%.64q is not an IPv4 address", ip)
		} else if isListed[ip] {
			problems.Add(fmt.Sprintf("ips[%d]", i), "%s is listed twice", ip)
		}
		isListed[ip] = true
	}
	return problems.Err()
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
		add("ips", joinSorted(nic.IPs), joinSorted(ips))
	}
	add("dhcp", strconv.FormatBool(nic.DHCP), strconv.FormatBool(p.DHCP.Or(nic.DHCP)))
	add("firewallActive", strconv.FormatBool(nic.FirewallActive), strconv.FormatBool(p.FirewallActive.Or(nic.FirewallActive)))
	direction := cmp.Or(nic.FirewallDirection, DirectionIngress)
	add("firewallType", string(direction), string(p.FirewallDirection.Or(direction)))
	return changes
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
