package provider

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/steady-sdk/steady/drift"
	"github.com/steady-sdk/steady/gce"
	"github.com/steady-sdk/steady/provider/steadytf"
)

var peerFields = steadytf.Fields{
	"name": {}, "interface": {API: "interfaceName"}, "peer_asn": {API: "peerAsn"},
	"ip_address": {API: "ipAddress"}, "peer_ip_address": {API: "peerIpAddress"},
	"ipv4_nexthop_address": {API: "ipv4NexthopAddress"}, "peer_ipv4_nexthop_address": {API: "peerIpv4NexthopAddress"},
	"ipv6_nexthop_address": {API: "ipv6NexthopAddress"}, "peer_ipv6_nexthop_address": {API: "peerIpv6NexthopAddress"},
	"advertise_mode":                {API: "advertiseMode", Default: string(gce.AdvertiseDefault)},
	"advertised_groups":             {API: "advertisedGroups"},
	"advertised_ip_ranges":          {API: "advertisedIpRanges", Fields: steadytf.Fields{"range": {}, "description": {}}},
	"advertised_route_priority":     {API: "advertisedRoutePriority"},
	"custom_learned_ip_ranges":      {API: "customLearnedIpRanges", Fields: steadytf.Fields{"range": {}}},
	"custom_learned_route_priority": {API: "customLearnedRoutePriority"},
	"enable": { // The API spells it "TRUE" or "FALSE".
		Default: true,
		ToAPI:   func(v any) any { return strings.ToUpper(fmt.Sprint(v)) },
		FromAPI: func(v any) any { return v != "FALSE" },
	},
	"enable_ipv4": {API: "enableIpv4"}, "enable_ipv6": {API: "enableIpv6"},
	"bfd": {Fields: steadytf.Fields{
		"session_initialization_mode": {API: "sessionInitializationMode", Default: "DISABLED"},
		"min_transmit_interval":       {API: "minTransmitInterval", Default: 1000},
		"min_receive_interval":        {API: "minReceiveInterval", Default: 1000},
		"multiplier":                  {Default: 5},
	}},
	"import_policies": {API: "importPolicies"}, "export_policies": {API: "exportPolicies"},
	"md5_authentication_key_name": {API: "md5AuthenticationKeyName"},
	"router_appliance_instance":   {API: "routerApplianceInstance"},
}

func peerSchema() schemas {
	const kept = " Unset, it stays as the server has it."
	block := text(required, "A CIDR block.")
	return schemas{
		"id":                            text(computed, "`projects/PROJECT/regions/REGION/routers/ROUTER/NAME`."),
		"project":                       address(required, "The project's id."),
		"region":                        address(required, "The router's region."),
		"router":                        address(required, "The router's name."),
		"name":                          address(required, "The peer's name."),
		"interface":                     text(optional, "The router's interface. Another one forces a replacement."),
		"peer_asn":                      number(required, "The peer's autonomous system number.", int64validator.Between(1, math.MaxUint32)),
		"ip_address":                    text(defaulted, "The router's address in the session."+kept),
		"peer_ip_address":               text(defaulted, "The peer's address in the session."+kept),
		"ipv4_nexthop_address":          text(defaulted, "The router's IPv4 next hop."+kept),
		"peer_ipv4_nexthop_address":     text(defaulted, "The peer's IPv4 next hop."+kept),
		"ipv6_nexthop_address":          text(defaulted, "The router's IPv6 next hop."+kept),
		"peer_ipv6_nexthop_address":     text(defaulted, "The peer's IPv6 next hop."+kept),
		"advertise_mode":                text(defaulted, "`DEFAULT`, the default, advertises what the router does. `CUSTOM` advertises the groups and ranges given here."),
		"advertised_groups":             textSet("Only `ALL_SUBNETS` exists."),
		"advertised_ip_ranges":          objectList(optional, "In any order.", schemas{"range": block, "description": text(optional, "Free text.")}),
		"advertised_route_priority":     number(defaulted, "0 is the most preferred. Unset acts as 100."),
		"custom_learned_ip_ranges":      objectList(optional, "Routes to treat as learned from the peer, in any order.", schemas{"range": block}),
		"custom_learned_route_priority": number(defaulted, "0 is the most preferred. Unset acts as 100."),
		"enable":                        flag(defaulted, "Default `true`."),
		"enable_ipv4":                   flag(defaulted, "Unset, IPv4 routes are exchanged if the peer's address is IPv4."),
		"enable_ipv6":                   flag(defaulted, "Unset, IPv6 routes are exchanged if the peer's address is IPv6."),
		"bfd": object(defaulted, "Failure detection."+kept, schemas{
			"session_initialization_mode": text(defaulted, "`DISABLED`, the default, `ACTIVE` or `PASSIVE`."),
			"min_transmit_interval":       number(defaulted, "1000, the default, to 30000 ms."),
			"min_receive_interval":        number(defaulted, "1000, the default, to 30000 ms."),
			"multiplier":                  number(defaulted, "5, the default, to 16."),
		}),
		"import_policies":             textList(optional, "Names of route policies, in order."),
		"export_policies":             textList(optional, "Names of route policies, in order."),
		"md5_authentication_key_name": text(optional, "The name of the session's MD5 key. Without `md5_authentication_key`, the router must have that key already."),
		// It is an object since a new sensitive attribute at the top level, even a null one, makes Terraform plan an update for older state.
		"md5_authentication_key": object(optional, "The key that `md5_authentication_key_name` names.", schemas{
			"value": secret(required, "At most 80 printable ASCII characters. The API never shows it, so a change made outside Terraform is not seen."),
		}),
		"router_appliance_instance": text(optional, "A link to the instance that acts as the peer."),
		"management_type":           text(computed, "`MANAGED_BY_USER` or `MANAGED_BY_ATTACHMENT`."),
	}
}

func routerBGPPeer() steadytf.Resource[*clients] {
	return steadytf.Resource[*clients]{
		Name: "router_bgp_peer",
		Schema: schema.Schema{
			MarkdownDescription: "A BGP peer of a Google Cloud Router. Everything but its name and interface updates in place, and the router's other peers stay as they are. " +
				"A peer that an interconnect attachment manages is adopted on create, and only forgotten on destroy. " +
				"A `moved` block takes over a `google_compute_router_peer`." +
				importedBy("its `id`, or by `PROJECT/REGION/ROUTER/NAME`"),
			Attributes: peerSchema(),
		},
		Ready:       needs(gceAPI),
		Poll:        pollPolicy,
		Fields:      always(peerFields),
		Rules:       fixedRules(gce.PeerRules()),
		ErrorFields: steadytf.Fields{"md5_authentication_key": {API: "md5AuthenticationKey"}},
		Validate:    validatePeer,
		Plan:        planPeer,
		Create:      createPeer,
		Read:        readPeer,
		Update:      updatePeer,
		Delete:      deletePeer,
		Import: func(id string) (steadytf.Attributes, error) {
			r, name, err := gce.ParsePeerID(id)
			return steadytf.Attributes{"project": r.Project, "region": r.Region, "router": r.Name, "name": name}, err
		},
		Movers: []resource.StateMover{steadytf.StateMover("google_compute_router_peer", fromGooglePeer)},
	}
}

// withKey adds the MD5 key if the router does not have it yet. Giving it always causes a write.
func withKey(c *steadytf.Call[*clients], p gce.Peer) gce.Peer {
	key := asObject(c.Attributes["md5_authentication_key"]).Text("value")
	priorKey := asObject(c.Prior["md5_authentication_key"]).Text("value")
	renamed := c.Text("md5_authentication_key_name") != c.Prior.Text("md5_authentication_key_name")
	if c.Prior == nil || renamed || key != priorKey {
		p.MD5AuthenticationKey = key
	}
	return p
}

// peerPlaceholders stand in for unknown values that the checks of other attributes depend on.
var peerPlaceholders = steadytf.Attributes{"name": "peer", "peer_asn": 1, "advertise_mode": string(gce.AdvertiseCustom), "md5_authentication_key_name": "key"}

func validatePeer(c *steadytf.Call[*clients]) error {
	for name, placeholder := range peerPlaceholders {
		if c.Attributes[name] == drift.Unknown {
			c.Attributes[name] = placeholder
		}
	}
	// Validate reports only the first fault, so an unknown range must not be one.
	for _, name := range []string{"advertised_ip_ranges", "custom_learned_ip_ranges"} {
		ranges, _ := c.Attributes[name].([]any)
		for i, item := range ranges {
			if item == drift.Unknown || asObject(item)["range"] == drift.Unknown {
				ranges[i] = map[string]any{"range": fmt.Sprintf("100::%x/128", i)} // a block reserved for discarding traffic
			}
		}
	}
	var p gce.Peer
	if err := c.Decode(&p); err != nil {
		return err
	}
	return withKey(c, p).Validate()
}

// planPeer refuses a replacement that would drop what the configuration leaves to the server.
func planPeer(_ context.Context, c *steadytf.Call[*clients]) error {
	if c.Prior == nil {
		return refuseLoss(c, "Add each to the configuration.")
	}
	var lost []string
	keyName := c.Prior.Text("md5_authentication_key_name")
	if keyName != "" && keyName == c.Text("md5_authentication_key_name") && c.Config["md5_authentication_key"] == nil {
		lost = append(lost, "md5_authentication_key") // A key is deleted with its peer.
	}
	mode := asObject(c.Prior["bfd"]).Text("session_initialization_mode")
	if mode != "" && mode != "DISABLED" && c.Config["bfd"] == nil {
		lost = append(lost, "bfd")
	}
	storeNotes(c, notes{Lost: lost})
	return nil
}

func router(c *steadytf.Call[*clients]) gce.RouterRef {
	return gce.RouterRef{Project: c.Text("project"), Region: c.Text("region"), Name: c.Text("router")}
}

func foundPeer(c *steadytf.Call[*clients], p *gce.Peer) *steadytf.Object {
	if p == nil {
		return nil
	}
	return &steadytf.Object{Document: p, Attributes: steadytf.Attributes{"id": router(c).PeerID(p.Name), "management_type": orNull(p.ManagementType)}}
}

func createPeer(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var want gce.Peer
	if err := c.Decode(&want); err != nil {
		return nil, err
	}
	p, err := c.Client.gce.Peers.Create(ctx, router(c), withKey(c, want))
	return foundPeer(c, p), orImport(err, router(c).PeerID(c.Text("name")))
}

func readPeer(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	p, err := c.Client.gce.Peers.Get(ctx, router(c), c.Text("name"))
	return foundPeer(c, p), err
}

func updatePeer(ctx context.Context, c *steadytf.Call[*clients]) (*steadytf.Object, error) {
	var want gce.Peer
	if err := c.Decode(&want); err != nil {
		return nil, err
	}
	p, err := c.Client.gce.Peers.Update(ctx, router(c), withKey(c, want))
	return foundPeer(c, p), err
}

func deletePeer(ctx context.Context, c *steadytf.Call[*clients]) error {
	err := c.Client.gce.Peers.Delete(ctx, router(c), c.Text("name"))
	if errors.Is(err, gce.ErrManaged) {
		c.Diagnostics.AddWarning("The peer was only removed from the state", err.Error())
		return nil
	}
	return err
}
