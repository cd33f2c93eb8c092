package steady

import (
	"cmp"
	"context"
	"errors"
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

// NICRef names a server's network interface.
type NICRef struct{ DatacenterID, ServerID, NICID string }

func (r NICRef) String() string { return "NIC " + rest.Printable(r.NICID) }

func (r NICRef) rulesPath() (ionos.Path, error) {
	return ionos.Path{"datacenters", r.DatacenterID, "servers", r.ServerID, "nics", r.NICID, nicRules},
		errors.Join(rest.CheckID("DatacenterID", r.DatacenterID), rest.CheckID("ServerID", r.ServerID), rest.CheckID("NICID", r.NICID))
}

// NICSpec is a new NIC, with the rules that it starts with.
type NICSpec struct {
	Name string         `json:"name,omitempty"`
	LAN  int            `json:"lan"`           // required
	IPs  []string       `json:"ips,omitempty"` // default: the API assigns one
	DHCP Optional[bool] `json:"dhcp,omitzero"` // default true
	// FirewallActive turns the rules on. Adding a rule does not.
	FirewallActive Optional[bool] `json:"firewallActive,omitzero"`
	// FirewallDirection says which traffic is filtered. Default ingress.
	FirewallDirection Direction `json:"firewallType,omitempty"`

	Rules     []FirewallRuleSpec `json:"-"`
	CreateKey string             `json:"-"` // as in [FirewallRuleSpec]
}

// Validate is [FirewallRuleSpec.Validate] for a NIC and its rules.
func (s NICSpec) Validate() error {
	var problems ruleset.Problems
	if s.LAN < 1 {
		problems.Add("lan", "it is required, and counts from 1")
	}
	for i, ip := range s.IPs {
		if _, err := netip.ParseAddr(ip); err != nil {
			problems.Add(fmt.Sprintf("ips[%d]", i), "%.64q is not an IP address", ip)
		}
	}
	if s.DHCP.IsNull() {
		problems.Add("dhcp", "it cannot be null; leave it absent for the default")
	}
	if s.FirewallActive.IsNull() {
		problems.Add("firewallActive", "it cannot be null; leave it absent for the default")
	}
	problems.CheckChoice("firewallType", string(s.FirewallDirection), string(DirectionIngress), string(DirectionEgress), string(DirectionBidirectional))
	return errors.Join(problems.Err(), ValidateRules(s.Rules))
}

// NIC is a server's network interface, with all its rules.
type NIC struct {
	NICRef            `json:"ref"`
	Name              string          `json:"name"`
	LAN               int             `json:"lan"`
	MAC               string          `json:"mac"`
	IPs               []string        `json:"ips"`
	DHCP              bool            `json:"dhcp"`
	FirewallActive    bool            `json:"firewallActive"`
	FirewallDirection Direction       `json:"firewallType"`
	State             string          `json:"state"`
	Rules             []*FirewallRule `json:"rules"`

	IPv6IPs []string `json:"ipv6Ips,omitempty"`
	// SecurityGroupIDs does not include the server's groups. It is nil if the API did not say.
	SecurityGroupIDs []string `json:"securityGroupIds"`
	// The names are set by listings and look-ups, and not by a read of one NIC.
	DatacenterName string `json:"datacenterName,omitempty"`
	ServerName     string `json:"serverName,omitempty"`
}

// CreateNIC adds a NIC to a server, with its rules inline, and waits until all of
// them read back as written. It handles a lost reply as [FirewallService.Create]
// does, and once the NIC has an id it comes back beside any error. Afterwards
// the rules are ordinary ones.
//
// Route: POST /datacenters/{datacenter}/servers/{server}/nics.
func (s *FirewallService) CreateNIC(ctx context.Context, datacenterID, serverID string, spec NICSpec) (*NIC, *Response, error) {
	server, err := s.locateMember(ServerRef{DatacenterID: datacenterID, ServerID: serverID}, nil)
	if err := errors.Join(err, spec.Validate()); err != nil {
		return nil, nil, err
	}
	nics := server.Child("nics")
	missing := func(nic *NIC) string { return missingRule(nic.Rules, spec.Rules) }
	w := s.nicKind().Create(nics, ownerBody(spec, nicRules, spec.Rules), missing)
	w.Key = spec.CreateKey
	nic, err := createOwner(ctx, s, nics, w)
	if nic == nil && w.ObjectID != "" {
		nic = &NIC{NICRef: NICRef{DatacenterID: datacenterID, ServerID: serverID, NICID: w.ObjectID}}
	}
	return nic, newResponse(w.Response), err
}

// GetNIC reads a NIC and its rules once.
//
// Route: GET /datacenters/{datacenter}/servers/{server}/nics/{nic}.
func (s *FirewallService) GetNIC(ctx context.Context, ref NICRef) (*NIC, *Response, error) {
	rules, err := s.locate(ref)
	if err != nil {
		return nil, nil, err
	}
	nic, resp, err := s.getNIC(ctx, rules.Parent())
	return nic, newResponse(resp), err
}

// DeleteNIC removes a NIC with its rules, and waits until it is gone. It is safe to repeat.
//
// Route: DELETE /datacenters/{datacenter}/servers/{server}/nics/{nic}.
func (s *FirewallService) DeleteNIC(ctx context.Context, nic NICRef) (*Response, error) {
	return deleteOwner(ctx, s, s.nicKind(), nic)
}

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
