package steady

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/steady-sdk/steady/internal/ionos"
	"github.com/steady-sdk/steady/internal/rest"
	"github.com/steady-sdk/steady/internal/ruleset"
	"github.com/steady-sdk/steady/resilient"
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

// Path returns the names from the data center down, such as "frankfurt/web-1/public". An id stands in for a name that is not known.
func (n *NIC) Path() string { return n.serverPath() + "/" + cmp.Or(n.Name, n.NICID) }

func (n *NIC) serverPath() string {
	return cmp.Or(n.DatacenterName, n.DatacenterID) + "/" + cmp.Or(n.ServerName, n.ServerID)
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

// ListNICs returns the NICs of a server, or of all if the name or id is empty. Its routes are those of [FirewallService.ListServers].
func (s *FirewallService) ListNICs(ctx context.Context, datacenter, server string) ([]*NIC, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readServers)
	if err != nil {
		return nil, err
	}
	if server == "" {
		return inventory.NICs(), nil
	}
	found, err := inventory.FindServer(datacenter, server)
	if err != nil {
		return nil, err
	}
	return found.NICs, nil
}

// FindNIC is [Inventory.FindNIC] on the live account. Its routes are those of [FirewallService.ListServers].
func (s *FirewallService) FindNIC(ctx context.Context, datacenter, server, nic string) (*NIC, error) {
	inventory, err := s.readInventory(ctx, datacenter, s.readServers)
	if err != nil {
		return nil, err
	}
	return inventory.FindNIC(datacenter, server, nic)
}

// nicReply is a NIC on the wire.
type nicReply struct {
	ionos.Envelope[NIC]
	Entities struct {
		FirewallRules  *ionos.Collection[ruleReply]
		SecurityGroups *ionos.Collection[ionos.Reference]
	}
}

func (s *FirewallService) getNIC(ctx context.Context, path ionos.Path) (*NIC, *rest.Response, error) {
	reply, resp, err := ionos.Get[nicReply](ctx, s.api, path, ionos.Depth(2))
	if err != nil {
		return nil, resp, err
	}
	nic, err := s.nicOf(ctx, path, *reply)
	return nic, resp, err
}

func (s *FirewallService) nicOf(ctx context.Context, path ionos.Path, reply nicReply) (*NIC, error) {
	rules, err := s.inlineRules(ctx, reply.Entities.FirewallRules, path.Child(nicRules))
	if err != nil {
		return nil, err
	}
	nic := reply.Properties
	nic.NICRef = NICRef{DatacenterID: path[1], ServerID: path[3], NICID: path[5]}
	nic.State, nic.Rules = reply.Metadata.State, rules
	nic.SecurityGroupIDs = ionos.IDs(reply.Entities.SecurityGroups)
	return nic, nil
}

func (s *FirewallService) listNICs(ctx context.Context, collection ionos.Path) ([]*NIC, error) {
	replies, err := ionos.ListDeep[nicReply](ctx, s.api, collection, ownerListDepth)
	if err != nil {
		return nil, err
	}
	return s.nicsOf(ctx, collection, replies)
}

func (s *FirewallService) nicsOf(ctx context.Context, collection ionos.Path, replies []nicReply) ([]*NIC, error) {
	nics := make([]*NIC, len(replies))
	for i, reply := range replies {
		nic, err := s.nicOf(ctx, collection.Child(reply.ID), reply)
		if err != nil {
			return nil, resilient.HideNotFound(err)
		}
		nics[i] = nic
	}
	return nics, nil
}

func (s *FirewallService) nicKind() ionos.Kind[NIC] {
	return ionos.Kind[NIC]{
		Client: s.api, Type: "nic", List: s.listNICs,
		Read: func(ctx context.Context, path ionos.Path) (*NIC, error) {
			nic, _, err := s.getNIC(ctx, path)
			return nic, err
		},
		ID:    func(n *NIC) string { return n.NICID },
		State: func(n *NIC) string { return n.State },
		Summary: func(n *NIC) string {
			return fmt.Sprintf("%q %d %q %q %t %t %q", n.Name, n.LAN, joinAddresses(n.IPs), joinAddresses(n.IPv6IPs), n.DHCP, n.FirewallActive, n.FirewallDirection)
		},
	}
}
